"""How far people agree on one question, by the measures that fit its type. It decides nothing."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from heapq import nsmallest
from math import inf
from typing import Any

from secondread import stats
from secondread.app.labels.case_state import mean_similarity
from secondread.app.questions import Question
from secondread.app.wording import percent

MOST_CATEGORIES = 25
MOST_CONTESTED = 10
FINE_SCALE_BINS = 5
# Krippendorff's floor for tentative conclusions.
LOW_ALPHA = 0.667
DOMINANT = 0.8
# On fewer shared cases a pair's kappa or correlation is mostly noise, and leans towards 0.
FEW_CASES = 10

MEASURE_NAMES = {
    "agreement": "Share of equal labels",
    "cohen_kappa": "Cohen's kappa",
    "fleiss_kappa": "Fleiss' kappa",
    "gwet_ac1": "Gwet's AC1",
    "linear_kappa": "Linear weighted kappa",
    "quadratic_kappa": "Quadratic weighted kappa",
    "spearman": "Spearman",
    "pearson": "Pearson",
    "mean_absolute_difference": "Mean absolute difference",
    "icc": "ICC(1,1)",
    "jaccard": "Mean Jaccard",
    "token_kappa": "Kappa over tokens",
    "exact_f1": "Exact F1",
    "partial_f1": "Partial F1",
}
# By level of measurement. The first is the one that the heat map of reviewer pairs shows.
_FITTING = {
    "nominal": ("cohen_kappa", "fleiss_kappa", "gwet_ac1"),
    "ordinal": ("quadratic_kappa", "linear_kappa", "spearman"),
    "interval": ("pearson", "mean_absolute_difference", "icc"),
    "ratio": ("pearson", "mean_absolute_difference", "icc"),
    "masi": ("jaccard",),
    "characters": ("partial_f1", "exact_f1", "token_kappa"),
}
_NEED_MANY_CASES = {"cohen_kappa", "quadratic_kappa", "linear_kappa", "spearman", "pearson"}


@dataclass
class Rated:
    """Parallel lists, a row a label that says something."""

    question: Question
    level: str
    cases: list[Any] = field(default_factory=list)
    raters: list[str] = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)
    # For spans: the text of each case.
    texts: Mapping[Any, str] = field(default_factory=dict)

    def add(self, case: Hashable, rater: str, answer: Any) -> None:
        if self.question.is_answer(answer):
            self.cases.append(case)
            self.raters.append(rater)
            self.answers.append(answer)

    @cached_property
    def values(self) -> list[Any]:
        return list(map(self.question.category, self.answers))

    @cached_property
    def agreement(self) -> stats.Agreement:
        columns = (self.cases, self.raters, self.values)
        if self.level == "characters":
            return stats.span_agreement(*columns, self.texts)
        if self.level == "masi":
            return stats.set_agreement(*columns)
        if self.level == "nominal":
            offered = len(self.question.options) ** len(self.question.parts)
            return stats.category_agreement(*columns, categories=max(2, offered))
        return stats.score_agreement(*columns)


def headline_figures(rated: Rated) -> dict[str, Any]:
    if rated.level == "characters":
        found = rated.agreement.measures["character_alpha"]
        reason = found.reason or "no interval, as the characters of one text are not independent"
        alpha = stats.Interval(found.value, None, None, 0.95, "character_alpha", reason)
    else:
        level: Any = rated.level
        alpha = stats.krippendorff_alpha(rated.cases, rated.values, level=level)
    sizes = Counter(rated.cases)
    return {
        "question": rated.question.name,
        "type": rated.question.type,
        "level": rated.level,
        "cases": len(sizes),
        "shared_cases": sum(size > 1 for size in sizes.values()),
        "labels": len(rated.cases),
        "alpha": asdict(alpha),
        "pair_agreement": asdict(stats.pair_agreement(rated.cases, rated.values)),
    }


def full_figures(rated: Rated) -> dict[str, Any]:
    figures = headline_figures(rated)
    fitting = _FITTING[rated.level]
    found = rated.agreement
    prevalence = _prevalence(rated)
    measures = {name: asdict(found.measures[name]) for name in fitting}
    few_values = rated.level in ("nominal", "ordinal")
    pair_measure = fitting[0]
    if _pairs_are_thin(found):
        pair_measure = "agreement" if few_values else pair_measure
        for name in _NEED_MANY_CASES.intersection(fitting):
            caution = f"unreliable: pairs mostly share fewer than {FEW_CASES} cases"
            measures[name]["reason"] = measures[name]["reason"] or caution
    return {
        **figures,
        "reviewers": _with_the_others(rated, pair_measure),
        "measures": measures,
        "note": _dominance(figures, prevalence) if few_values else None,
        "prevalence": prevalence,
        "confusion": _confusion(rated),
        "pair_measure": pair_measure,
        "pairs": [
            {
                "first": pair.first,
                "second": pair.second,
                "cases": pair.cases,
                **{k: v.value for k, v in pair.measures.items() if k in (*fitting, "agreement")},
            }
            for pair in found.pairs
        ],
        "contested": _contested(rated),
    }


def _pairs_are_thin(found: stats.Agreement) -> bool:
    shared = [pair.cases for pair in found.pairs]
    return 2 * sum(cases for cases in shared if cases < FEW_CASES) > sum(shared)


def _with_the_others(rated: Rated, measure: str) -> list[dict[str, Any]]:
    """Each reviewer's mean over their pairs, weighted by the cases shared. The lowest is first."""
    totals: defaultdict[str, float] = defaultdict(float)
    shared: Counter[str] = Counter()
    for pair in rated.agreement.pairs:
        if (value := pair.measures[measure].value) is not None:
            for name in (str(pair.first), str(pair.second)):
                totals[name] += value * pair.cases
                shared[name] += pair.cases
    means = {name: totals[name] / cases for name, cases in shared.items()}
    names = sorted(set(rated.raters), key=lambda name: (means.get(name, inf), name))
    return [{"name": name, "value": means.get(name), "comparisons": shared[name]} for name in names]


def _name(category: Any) -> str:
    if isinstance(category, frozenset):
        return "; ".join(sorted(category)) or "none"
    return f"{category:.10g}" if isinstance(category, float) else str(category)


def _prevalence(rated: Rated) -> dict[str, float]:
    """The share of labels that are each value, or that use each name of a set or of spans.

    Like alpha, which it explains, it reads only the cases that have two or more labels.
    """
    sizes = Counter(rated.cases)
    values = [one for case, one in zip(rated.cases, rated.values, strict=True) if sizes[case] > 1]
    if rated.level == "characters":
        used = Counter(name for spans in values for name in {span[2] for span in spans})
    elif rated.level == "masi":
        used = Counter(name for names in values for name in names)
    else:
        used = Counter(values)
    if rated.level in ("interval", "ratio") and len(used) > MOST_CATEGORIES:
        return {}
    commonest = sorted(used.most_common(MOST_CATEGORIES))
    return {_name(value): count / len(values) for value, count in commonest}


def _dominance(figures: dict[str, Any], prevalence: dict[str, float]) -> str | None:
    alpha = figures["alpha"]["estimate"]
    agreed = figures["pair_agreement"]["estimate"]
    if alpha is None or alpha >= LOW_ALPHA or agreed < DOMINANT:
        return None
    label, share = max(prevalence.items(), key=lambda item: item[1])
    if share < DOMINANT:
        return None
    return (
        f"Alpha is low only because “{label}” makes up {percent(share)} of the labels: "
        f"{percent(agreed)} of pairs agree, but so would most by chance, "
        "and alpha turns on the few cases with another label."
    )


def _confusion(rated: Rated) -> dict[str, Any] | None:
    """A fine scale is cut into equal bins. Spans, and answers too varied to tabulate, have none."""
    values = rated.values
    distinct = set(rated.values)
    name = _name
    if rated.level == "characters" or not values:
        return None
    if len(distinct) > MOST_CATEGORIES:
        if rated.level in ("nominal", "masi"):
            return None
        is_open = getattr(rated.question, "is_open_ended", False)
        low, high = (min(distinct), max(distinct)) if is_open else rated.question.bounds
        step = (high - low) / FINE_SCALE_BINS
        values = [min(int((value - low) / step), FINE_SCALE_BINS - 1) for value in values]

        def name(category: Any) -> str:
            return f"{low + category * step:.4g} to {low + (category + 1) * step:.4g}"

    table = stats.confusion(rated.cases, values)
    return {"labels": list(map(name, table.categories)), "counts": list(map(list, table.counts))}


def _contested(rated: Rated) -> list[dict[str, Any]]:
    rows_of: defaultdict[Any, list[int]] = defaultdict(list)
    for row, case in enumerate(rated.cases):
        rows_of[case].append(row)
    by_pattern: dict[tuple[Any, ...], float | None] = {}
    disagreeing = []
    for case, rows in rows_of.items():
        pattern = tuple(rated.values[row] for row in rows)
        if len(set(pattern)) > 1:
            if pattern not in by_pattern:
                answers = [rated.answers[row] for row in rows]
                by_pattern[pattern] = mean_similarity(rated.question, answers)
            disagreeing.append((by_pattern[pattern], case))
    describe = rated.question.describe
    return [
        {
            "case": case,
            "agreement": agreement,
            "labels": dict(
                sorted((rated.raters[row], describe(rated.answers[row])) for row in rows_of[case])
            ),
        }
        for agreement, case in nsmallest(MOST_CONTESTED, disagreeing)
    ]
