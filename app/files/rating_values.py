"""What the words in a file of ratings stand for, judged by its values as a whole."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from secondread.app.files.cells import is_missing, parse_number, parse_verdict, quoted
from secondread.app.files.rating_records import RatingOptions
from secondread.app.names import folded

CANT_TELL = "cant_tell"
# Among numbers, statistics programs write these for a rating that was not given.
_NOT_GIVEN = {".", "·", "*"}
_NUMERIC = re.compile(r"[-+−]?[\d.,' ]*\d([eE][-+]?\d+)?")
_MOSTLY = 0.8
_PASS_AND_FAIL = {"pass", "passed", "fail", "failed"}
_YES_AND_NO = {"yes", "y", "no", "n"}
_OWN_MEANING = {"p", "f", "c", "unsure"}


@dataclass(frozen=True)
class Spellings:
    # One spelling for each word that is a rating, or why the word cannot be read.
    values: dict[str, str | ValueError]
    notes: list[str]


def number_in(text: str) -> float | None:
    with suppress(ValueError):
        return parse_number(text)
    return None


def verdict_in(text: str) -> str | None:
    with suppress(ValueError):
        return parse_verdict(text)
    return None


def read_spellings(counts: Counter[str], options: RatingOptions) -> Spellings:
    kept = set(map(folded, options.labels))
    dropped = set(map(folded, options.missing))
    given = [text for text in counts if folded(text) not in dropped]
    written = [text for text in given if not is_missing(text) or folded(text) in kept]
    numeric = {text for text in written if _NUMERIC.fullmatch(text)}
    if numeric:
        written = [text for text in written if text not in _NOT_GIVEN or text in kept]
    verdicts = _verdicts([text for text in written if folded(text) not in kept])
    are_verdicts = len(verdicts) == len(written) and any(
        verdicts[text] != CANT_TELL for text in set(written) - numeric
    )
    are_numbers = _total(counts, numeric) > _MOSTLY * _total(counts, written)
    values: dict[str, str | ValueError]
    doubtful = []
    if are_numbers and not are_verdicts and not kept.intersection(map(folded, written)):
        values = {text: _number(text) for text in written}
    else:
        if not set(verdicts) >= set(written):
            doubtful = [text for text in given if text not in written and _fits(text, written)]
        values = dict(_labels([*written, *doubtful], verdicts, are_verdicts, counts))
        doubtful += [text for text in written if _bare(text) == "unsure" and text not in verdicts]
    doubtful = [text for text in doubtful if folded(text) not in kept]
    return Spellings(values, _notes(counts, values, doubtful, dropped))


def _bare(text: str) -> str:
    """A label whatever its case, and with or without a full stop."""
    return folded(text).removesuffix(".")


def _total(counts: Counter[str], texts: Iterable[str]) -> int:
    return sum(counts[text] for text in texts)


def _verdicts(written: list[str]) -> dict[str, str]:
    """The words that mean pass, fail or can't tell here."""
    verdicts = {text: verdict for text in written if (verdict := verdict_in(text))}
    words = set(map(_bare, written))
    if words & _PASS_AND_FAIL:
        return verdicts
    # Beside Y and N, P may be "partly", and Unsure is a third answer that the raters were offered.
    if words & _YES_AND_NO:
        return {text: one for text, one in verdicts.items() if _bare(text) not in _OWN_MEANING}
    if len(verdicts) == len(written) and "unsure" not in words:
        return verdicts
    return {text: one for text, one in verdicts.items() if "tell" in folded(text)}


def _fits(word: str, labels: list[str]) -> bool:
    """Whether a word for "missing" reads like one more label, as NA does beside EU and APAC."""
    if folded(word) == "none":
        return not all(map(verdict_in, labels))
    codes = {folded(label) for label in labels if label.isupper() and not verdict_in(label)}
    return folded(word) == "na" and 2 * len(codes) >= len(set(map(folded, labels))) > 0


def _labels(
    written: list[str], verdicts: dict[str, str], are_verdicts: bool, counts: Counter[str]
) -> dict[str, str]:
    """Spellings of one label all take the commonest, unless they are our own pass and fail."""
    names = {CANT_TELL: CANT_TELL}
    if are_verdicts and {*_PASS_AND_FAIL, "p", "f"}.intersection(map(_bare, written)):
        names |= {"pass": "pass", "fail": "fail"}
    commonest_first = sorted(written, key=lambda text: (-counts[text], -len(text)))
    return {
        text: names.setdefault(verdicts.get(text) or f"label {_bare(text)}", text)
        for text in commonest_first
    }


def _number(text: str) -> str | ValueError:
    try:
        return CANT_TELL if verdict_in(text) == CANT_TELL else f"{parse_number(text):.15g}"
    except ValueError as error:
        return error


def _notes(
    counts: Counter[str],
    values: dict[str, str | ValueError],
    doubtful: list[str],
    dropped: set[str],
) -> list[str]:
    def tally(texts: list[str]) -> str:
        return ", ".join(f"{quoted(text)} ({counts[text]:,})" for text in texts)

    keep = "To count a word as a label, add --label WORD."
    notes = []
    if skipped := [text for text in counts if text not in values]:
        were_asked_for = dropped.issuperset(map(folded, skipped))
        notes.append(f"Read as no rating: {tally(skipped)}.{'' if were_asked_for else ' ' + keep}")
    unsure = [text for text, value in values.items() if value == CANT_TELL]
    if unsure := [text for text in unsure if "tell" not in folded(text)]:
        notes.append(f"Read as can't tell: {tally(unsure)}. {keep}")
    if doubtful:
        notes.append(
            f"Read as a label: {tally(doubtful)}. If a word means no rating, add --missing WORD."
        )
    merged = [
        f"{quoted(text)} as {quoted(value)}"
        for text, value in values.items()
        if isinstance(value, str)
        and value != CANT_TELL
        and number_in(value) is None
        and folded(text) != folded(value)
    ]
    if merged:
        notes.append(f"Read {', '.join(merged)}.")
    if any(text.startswith(("[", "{")) for text in values):
        notes.append("Ratings that are lists or JSON agree only where they are equal as a whole.")
    return notes
