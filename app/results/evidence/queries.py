"""Reading samples and scores from the database, as facts."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Any, Literal

from sqlalchemy import func, null, select
from sqlalchemy.orm import Session

from secondread.app.labels.stranded_samples import stranding_of
from secondread.app.models import (
    CaseState,
    Criterion,
    Item,
    Label,
    Project,
    Queue,
    Run,
    Score,
    Source,
)
from secondread.app.queues.queries import samples_on
from secondread.app.queues.settings import settings_of
from secondread.app.queues.strata import judge_bands, strata_of, stratum_index
from secondread.app.results.evidence.facts import Bounds, CheckFacts, JudgeFacts, SampleFacts, Tally
from secondread.app.results.evidence.group_scores import group_scores, picked_scores
from secondread.app.results.evidence.run_summaries import of_finished_runs
from secondread.app.review.rounds import later_rounds, round_size
from secondread.app.runs.suite import BaselineScore, Suite

# All that the statistics read of a drawn case.
ALIKE = (
    *(Item.stratum, Item.round, Item.state, Item.value),
    *(Item.filled, Item.wanted, Item.group_size),
)
# The others were drawn by case before their run had groups, and are not their group's pick.
IS_PICKED = Item.group_size > 0
PACE_LABELS = 200


def suite_total(session: Session, suite: Suite) -> int:
    bare = Suite(suite.run, suite.baseline)
    return int(of_finished_runs(session, "total", [bare], lambda: bare.total(session)))


def independent_total(session: Session, suite: Suite) -> int:
    """The suite's cases, or its groups if it has any."""
    return group_scores(session, suite).groups if suite.is_grouped else suite_total(session, suite)


def independent_counts(session: Session, suite: Suite) -> dict[float | None, int]:
    """`judged_counts`, where each group counts once."""
    if suite.is_grouped:
        return group_scores(session, suite).typical
    return judged_counts(session, suite)


def judged_counts(session: Session, suite: Suite) -> dict[float | None, int]:
    """Answered cases by the judge's score, or its difference. None is not scored."""
    if suite.baseline is None:
        criterion = suite.run.criterion(suite.criterion)
        histogram = criterion.histogram if criterion else []
        scored: dict[float | None, int] = {value: int(count) for value, count in histogram}
        return {**scored, None: max(0, suite.run.answered_count - sum(scored.values()))}

    counts: Counter[float | None] = Counter()
    for before, after, count in _score_pairs(session, suite):
        counts[None if before is None or after is None else after - before] += count
    return counts


def paired_totals(session: Session, suite: Suite, *, both_scored: bool) -> tuple[float, float]:
    """The sums of the baseline's and the candidate's scores, over the cases that both answered."""
    pairs = [pair for pair in _score_pairs(session, suite) if not (both_scored and None in pair)]
    baseline, candidate = (sum((pair[side] or 0.0) * pair[2] for pair in pairs) for side in (0, 1))
    return baseline, candidate


def _score_pairs(session: Session, suite: Suite) -> list[Any]:
    """[baseline's score, candidate's score, cases], over the cases that both runs answered."""
    scores = (BaselineScore.value, Score.value)

    def count() -> list[Any]:
        if not suite.is_judged:
            return [[None, None, session.scalar(suite.select(func.count()))]]
        return list(
            map(list, session.execute(suite.select(*scores, func.count()).group_by(*scores)))
        )

    return list(of_finished_runs(session, "scores", [suite], count))


def counting_order(queue: Queue) -> tuple[Any, ...]:
    return queue.shown_at is None, queue.shown_at, queue.id


def samples_in_order(
    session: Session, suite: Suite, question: str, *, with_local: bool
) -> list[Queue]:
    """Local samples and the workspace's take their places in one sequence."""
    on = (suite.run, suite.baseline, suite.criterion or "", question)
    local = samples_on(session, *on, local=True) if with_local else []
    return sorted([*samples_on(session, *on), *local], key=counting_order)


def counts_in(project: Project, queue: Queue) -> bool:
    """Whether a sample has as many reviewers per case as the deciding project requires."""
    settings = settings_of(queue)
    return (settings.due if settings.majority else settings.needed) >= project.reviewers_per_case


def numbered_samples(
    session: Session, suite: Suite, question: str, *, with_local: bool
) -> list[tuple[Queue, int]]:
    """Those that count. The others keep their places, because their results have been seen."""
    queues = samples_in_order(session, suite, question, with_local=with_local)
    project = suite.run.project
    return [(queue, number) for number, queue in enumerate(queues, 1) if counts_in(project, queue)]


def sign_of(queue: Queue, suite: Suite) -> Literal[1, -1]:
    """A queue may have had the same two runs the other way round."""
    return 1 if queue.run.digest == suite.run.digest else -1


def tally_of(row: Sequence[Any], sign: int) -> Tally:
    """From the columns of `ALIKE`, the judge's score and a count."""
    stratum, round_number, state, value, filled, wanted, group_size, judged, count = row
    return Tally(
        stratum=stratum,
        round=round_number,
        split=state == CaseState.SPLIT,
        value=value and sign * value,
        filled=filled,
        wanted=wanted,
        judged=judged,
        count=count,
        group_size=group_size,
    )


def sample_facts(
    session: Session, queue: Queue, number: int, suite: Suite, *, judged: bool = False
) -> SampleFacts:
    """The sample as evidence on this suite, which has the same answers as the queue's own."""
    settings = settings_of(queue)
    if judged:
        query = suite.select_drawn(queue, *ALIKE, suite.judged, func.count())
        query = query.group_by(*ALIKE, suite.judged)
    else:
        query = select(*ALIKE, null(), func.count()).filter_by(queue_id=queue.id).group_by(*ALIKE)
    sign = sign_of(queue, suite)
    tallies = [tally_of(row, sign) for row in session.execute(query.where(IS_PICKED))]
    return SampleFacts(
        queue_id=queue.id,
        name=queue.name,
        local=queue.source == Source.LOCAL,
        number=number,
        is_open=queue.is_open,
        question=settings.question.type,
        bounds=settings.question.bounds,
        strata=strata_of(queue),
        tallies=tallies,
        round=queue.round,
        later_sizes=[round_size(queue, later) for later in later_rounds(queue)],
        labels_per_case=settings.due,
        thinned=queue.thinned,
        stranding=stranding_of(session, queue),
    )


def check_facts(
    session: Session,
    queue: Queue,
    number: int,
    suite: Suite,
    bounds: Bounds,
    *,
    fresh: bool = True,
) -> CheckFacts:
    sample = sample_facts(session, queue, number, suite, judged=True)
    drawn_from = Suite(queue.run, queue.baseline, queue.criterion)
    if suite.is_grouped:
        guides = picked_scores(session, queue, suite)
    elif queue.draw == "uniform" or drawn_from == suite:
        guides = [(value, value, count) for value, count in judged_counts(session, suite).items()]
    else:
        guides = of_finished_runs(
            session, "cells", [drawn_from, suite], lambda: _side_by_side(session, drawn_from, suite)
        )
    cells: Counter[tuple[int, float]] = Counter()
    counts: Counter[float | None] = Counter()
    for guide, value, count in guides:
        counts[value] += count
        if value is not None:
            cells[stratum_index(sample.strata, guide), value] += count
    flat = [(stratum, value, count) for (stratum, value), count in sorted(cells.items())]
    bands = judge_bands(suite, counts)
    return CheckFacts(sample, suite.run.name, bounds, flat, bands, fresh)


def _side_by_side(
    session: Session, guide: Suite, suite: Suite
) -> list[tuple[float | None, float | None, int]]:
    """How the scores that guided a draw and another judge's scores fall together."""
    guided = {case.key: case.judged for case in guide.cases(session)}
    pairs = Counter((guided[case.key], case.judged) for case in suite.cases(session))
    return [(one, other, count) for (one, other), count in pairs.items()]


def same_judge(session: Session, criterion: Criterion) -> list[Criterion]:
    """This judge's scores in the project's runs, oldest first.

    With no name or no version, nothing says that it is the same judge on another run.
    """
    if not (criterion.judge and criterion.judge_version):
        return [criterion]
    alike = ("name", "judge", "judge_version", "numeric")
    query = (
        select(Criterion)
        .filter_by(deterministic=False, **{key: getattr(criterion, key) for key in alike})
        .join(Run)
        .where(Run.project_id == criterion.run.project_id, ~Run.staged)
        .order_by(Run.id)
    )
    return list(session.scalars(query))


def judge_facts(session: Session, criterion: Criterion) -> JudgeFacts:
    suite = Suite(criterion.run, None, criterion.name)
    sizes = [band.size for band in judge_bands(suite, independent_counts(session, suite))]
    return JudgeFacts(criterion.run.name, "score" if criterion.numeric else "verdict", sizes)


def pace(session: Session, project_id: int, question: str) -> float | None:
    """The median seconds that a label took, in the project's latest queue that has timed any."""
    alike = select(Queue.id).filter_by(project_id=project_id, question_type=question)
    for queue_id in session.scalars(
        alike.where(Queue.label_count > 0).order_by(Queue.id.desc()).limit(5)
    ).all():
        recent = select(Label.seconds).where(Label.queue_id == queue_id).order_by(Label.id.desc())
        timed = [seconds for seconds in session.scalars(recent.limit(PACE_LABELS)) if seconds]
        if timed:
            return median(timed)
    return None
