"""How far people agree on labelled stretches of text."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from secondread.stats.gaffke import Floats
from secondread.stats.labels import NO_OVERLAP, NO_VARIATION, Column, Labels
from secondread.stats.raters import Agreement, Measure, Paired, by_rater_pair, ratio
from secondread.stats.similarity import Span, exact_f1, partial_f1

# Punctuation, and the characters of Chinese and Japanese, are a token each.
_ALONE = r"!-/:-@\[-`{-~¡«»¿،؛؟।\u2010-\u205e\u3001-\u30ff\u3400-\u9fff\uff01-\uff0f"
TOKEN = re.compile(rf"[^\s{_ALONE}]+|[{_ALONE}]")


@dataclass(frozen=True)
class _Marking:
    """One label: its spans, the tag of each token that is not O, and a bit per marked character."""

    spans: Collection[Span]
    tokens: int
    tags: dict[int, str]
    marked: int


def span_agreement(
    cases: Column,
    raters: Column,
    values: Sequence[Collection[Span] | None],
    texts: Mapping[Any, str],
) -> Agreement:
    """`token_kappa`, `exact_f1` and `partial_f1`, also by pair; and `character_alpha`.

    A value is one rater's spans on `texts[case]`: empty for none, None for missing. An F1 is the
    mean over pairs of answers.
    """
    labels = Labels.of(cases, [None if spans is None else row for row, spans in enumerate(values)])
    rows_of = defaultdict(list)
    for row in labels.distinct.tolist():
        rows_of[cases[row]].append(row)
    by_case = {
        case: _markings(texts[case], [values[row] or () for row in rows])
        for case, rows in rows_of.items()
        if len(rows) > 1
    }
    of_row = {
        row: marking
        for case, markings in by_case.items()
        for row, marking in zip(rows_of[case], markings, strict=True)
    }

    def measure(paired: Paired) -> tuple[Floats, ...]:
        rows = (labels.distinct[side].tolist() for side in (paired.first, paired.second))
        answers = [(of_row[a], of_row[b]) for a, b in zip(*rows, strict=True)]
        exact, partial = (
            paired.mean(np.array([f1(a.spans, b.spans) for a, b in answers]))
            for f1 in (exact_f1, partial_f1)
        )
        return _token_kappa(paired, answers), exact, partial

    found = by_rater_pair(labels, raters, ("token_kappa", "exact_f1", "partial_f1"), measure)
    alpha = _character_alpha([(len(texts[case]), found) for case, found in by_case.items()])
    return replace(found, measures={**found.measures, "character_alpha": alpha})


def _markings(text: str, answers: list[Collection[Span]]) -> list[_Marking]:
    tokens = [token.span() for token in TOKEN.finditer(text)]
    starts, ends = [start for start, _ in tokens], [end for _, end in tokens]
    markings = []
    for spans in answers:
        tags: dict[int, str] = {}
        marked = 0
        # A token has one tag: where spans overlap, the earliest and then the longest keeps it.
        for start, end, label in sorted(spans, key=lambda span: (span[0], -span[1], span[2])):
            if not 0 <= start <= end <= len(text):
                raise ValueError(f"span {start} to {end} is not within {len(text)} characters")
            marked |= (1 << end) - (1 << start)
            first = bisect_right(ends, start)
            for token in range(first, bisect_left(starts, end) if start < end else first):
                tags.setdefault(token, f"{'B' if token == first else 'I'}-{label}")
        markings.append(_Marking(spans, len(tokens), tags, marked))
    return markings


def _token_kappa(paired: Paired, answers: list[tuple[_Marking, _Marking]]) -> Floats:
    """Cohen's kappa of each pair over all the tokens of the cases that they share."""
    tokens = [0] * len(paired.cases)
    differing = [0] * len(paired.cases)
    tags: list[tuple[list[str], list[str]]] = [([], []) for _ in paired.cases]
    for pair, (a, b) in zip(paired.pair.tolist(), answers, strict=True):
        tokens[pair] += a.tokens
        differing[pair] += len(a.tags | b.tags) - len(a.tags.items() & b.tags.items())
        tags[pair][0].extend(a.tags.values())
        tags[pair][1].extend(b.tags.values())
    by_chance = []
    for count, (ours, theirs) in zip(tokens, tags, strict=True):
        their_counts = Counter(theirs)
        alike = sum(times * their_counts[tag] for tag, times in Counter(ours).items())
        by_chance.append(count**2 - alike - (count - len(ours)) * (count - len(theirs)))
    return 1 - ratio(np.array(differing, dtype=float) * tokens, np.array(by_chance, dtype=float))


def _character_alpha(cases: list[tuple[int, list[_Marking]]]) -> Measure:
    """Nominal alpha with each character a case, marked or not."""
    if not cases:
        return Measure(None, NO_OVERLAP)
    characters = sum(length * len(markings) for length, markings in cases)
    marked = sum(one.marked.bit_count() for _, markings in cases for one in markings)
    if marked in (0, characters):
        return Measure(None, NO_VARIATION)
    observed = sum(
        sum((a.marked ^ b.marked).bit_count() for a in markings for b in markings)
        / (len(markings) - 1)
        for _, markings in cases
    )
    return Measure(1 - (characters - 1) * observed / (2 * marked * (characters - marked)))
