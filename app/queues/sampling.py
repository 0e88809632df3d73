"""Which cases a queue holds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.errors import Refusal
from secondread.app.models import Case, QueueKind
from secondread.app.queues.schedule import Schedule
from secondread.app.queues.spec import QueueSpec
from secondread.app.queues.strata import (
    Band,
    drawable_sizes,
    judge_bands,
    plan_strata,
    stratum_index,
)
from secondread.app.runs.suite import Suite, SuiteCase
from secondread.app.wording import examples


@dataclass(frozen=True)
class SamplePlan:
    """All that is fixed before a sample is drawn."""

    draw: str
    strata: list[Band]
    # Of the first round. None if the sample runs until decided.
    size: int | None

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.strata, self.size)


class Drawn(NamedTuple):
    case: SuiteCase
    stratum: int
    round: int


def plan_sample(
    spec: QueueSpec, suite: Suite, cases: Sequence[SuiteCase], total: int, known: Sequence[Band]
) -> SamplePlan:
    """`cases` are those that can be drawn, and `known` the strata of those that need not be."""
    size = min(spec.size or len(cases), len(cases))
    judged = Counter(case.judged for case in cases)
    if spec.draw == "guided" and set(judged) == {None} and not (known and suite.is_judged):
        raise Refusal(f"draw: no judge scored '{suite.criterion}', so the draw must be uniform.")
    guided = plan_strata(suite, judged, total, guided=True, known=known)
    fits = len(drawable_sizes(guided)) <= size
    if spec.draw == "guided" and not fits:
        raise Refusal(f"sample: a guided draw here needs {len(drawable_sizes(guided))} or more.")
    first = None if spec.until_decided else size
    if spec.draw != "uniform" and fits and set(judged) - {None}:
        return SamplePlan("guided", guided, first)
    return SamplePlan(
        "uniform", plan_strata(suite, judged, total, guided=False, known=known), first
    )


def criterion_notices(suite: Suite) -> list[str]:
    """People may judge what no judge scored, but a slip in the name would waste their labels."""
    scored = {one.name.casefold(): one.name for one in suite.run.criteria}
    close = get_close_matches((suite.criterion or "").casefold(), scored, n=1, cutoff=0.8)
    if not close or suite.run.criterion(suite.criterion):
        return []
    return [
        f"The run has no criterion '{suite.criterion}', so these labels will not count for its "
        f"'{scored[close[0]]}'. Check the name before anyone starts."
    ]


def ids_by_stratum(strata: Sequence[Band], cases: Sequence[SuiteCase]) -> list[list[str]]:
    keys: list[list[str]] = [[] for _ in drawable_sizes(strata)]
    stratum_of = cache(lambda judged: stratum_index(strata, judged))
    for case in cases:
        keys[stratum_of(case.judged)].append(case.key)
    return keys


def draw_rounds(
    seed: str,
    sample: SamplePlan,
    cases: Sequence[SuiteCase],
    first: int,
    last: int,
    kept: stats.KeptLots | None = None,
) -> list[Drawn]:
    """The cases that the rounds from `first` to `last` add."""
    counts = {number: sample.schedule.counts(number) for number in range(first - 1, last + 1)}
    drawn: dict[str, tuple[int, int]] = {}
    for stratum, keys in enumerate(ids_by_stratum(sample.strata, cases)):
        ranked = stats.draw(seed, keys, counts[last][stratum], kept)
        for number in range(first, last + 1):
            of_round = ranked[counts[number - 1][stratum] : counts[number][stratum]]
            drawn |= dict.fromkeys(of_round, (stratum, number))
    return [Drawn(case, *drawn[case.key]) for case in cases if case.key in drawn]


def in_serving_order(seed: str, draws: Iterable[Drawn]) -> list[SuiteCase]:
    """Each case once, in an order that hides its stratum and which samples drew it."""
    cases = {drawn.case.key: drawn.case for drawn in draws}
    return [cases[key] for key in stats.serving_order(seed, cases)]


def pick_cases(
    session: Session, spec: QueueSpec, suite: Suite, visible: ColumnElement[bool], seed: str
) -> list[SuiteCase]:
    """The cases of a flagged or annotation queue, in the run's order."""
    # A plain data set has no answers, and its inputs are what is labelled.
    answered = spec.kind != QueueKind.ANNOTATION or suite.run.answered_count > 0
    conditions = []
    if spec.filter:
        wanted = spec.filter.model_copy(
            update={"criterion": spec.filter.criterion or suite.criterion}
        )
        # What a filter matches would tell a blind reviewer the judge's verdicts.
        conditions = [*wanted.conditions(suite.run), visible]
    cases = suite.cases(session, Case.error.is_(None), *conditions, answered=answered)
    if spec.cases is not None:
        cases = _named(spec.cases, cases)
    elif spec.kind == QueueKind.FLAGGED and not spec.filter:
        cases = _flagged(suite, cases)
        if not cases:
            raise Refusal(
                f"The judge flagged no case on '{suite.criterion}'. "
                "Pick the cases with `cases` or `filter`."
            )
    if spec.size:
        kept = set(stats.draw(seed, [case.key for case in cases], min(spec.size, len(cases))))
        cases = [case for case in cases if case.key in kept]
    return cases


def _named(keys: Sequence[str], cases: Sequence[SuiteCase]) -> list[SuiteCase]:
    wanted = set(keys)
    found = [case for case in cases if case.key in wanted]
    if absent := sorted(wanted - {case.key for case in found}):
        raise Refusal(f"cases: there is no answer to label for {examples(absent)}.")
    return found


def _flagged(suite: Suite, cases: Sequence[SuiteCase]) -> list[SuiteCase]:
    """What the judge failed, ranked lowest or could not score; for two runs, told apart."""
    criterion = suite.run.criterion(suite.criterion)
    if criterion is None or not suite.is_judged:
        raise Refusal(
            f"No judge scored '{suite.criterion}', so nothing is flagged. "
            "Pick the cases with `cases` or `filter`."
        )
    if suite.baseline:
        return [case for case in cases if case.judged != 0]
    bands = judge_bands(suite, Counter(case.judged for case in cases))
    if criterion.numeric and len(bands) > 1:
        return [case for case in cases if case.judged is None or bands[0].holds(case.judged)]
    return [case for case in cases if not case.judged]
