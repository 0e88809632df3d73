"""Reading samples and scores from the database, as facts."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from statistics import median
from typing import Any, Literal, NamedTuple

from sqlalchemy import Text, bindparam, exists, func, literal_column, null, or_, select
from sqlalchemy.orm import Session

from secondread.app.labels.stranded_samples import stranding_of
from secondread.app.models import (
    CaseState,
    Criterion,
    Draw,
    Item,
    ItemValue,
    Label,
    Project,
    Queue,
    Run,
    Sample,
    Score,
    Source,
)
from secondread.app.models.runs import bounds_of
from secondread.app.queues.known_cases import strata_by_case
from secondread.app.queues.queries import samples_on
from secondread.app.queues.schedule import later_sizes
from secondread.app.queues.settings import QueueSettings, question_of, settings_of
from secondread.app.queues.strata import CARRIED_ROUND, judge_bands, strata_of, stratum_index
from secondread.app.results.evidence.facts import Bounds, CheckFacts, JudgeFacts, SampleFacts, Tally
from secondread.app.results.evidence.group_scores import group_scores
from secondread.app.results.evidence.run_summaries import of_finished_runs
from secondread.app.runs.suite import BaselineScore, Suite, draws_of, select_any_draws

# All that the statistics read of a drawn case.
ALIKE = (
    Draw.stratum,
    Draw.round,
    func.coalesce(ItemValue.state, literal_column("'open'")).label("state"),
    ItemValue.value,
    func.coalesce(ItemValue.filled, literal_column("0")).label("filled"),
    func.coalesce(ItemValue.wanted, Item.wanted).label("wanted"),
    Draw.group_size,
)
_TALLIES = select_any_draws(*ALIKE, null(), func.count()).group_by(*ALIKE).order_by(*ALIKE)
PACE_LABELS = 200
_QUESTION = bindparam("question", type_=Text)
_LATEST_QUEUES = (
    select(Queue.id)
    .where(Queue.project_id == bindparam("project_id"), Queue.label_count > 0)
    .where(
        or_(
            Queue.question_type == _QUESTION,
            exists().where(Sample.queue_id == Queue.id, Sample.question_type == _QUESTION),
        )
    )
    .order_by(Queue.id.desc())
    .limit(5)
)
_LATEST_SECONDS = (
    select(Label.seconds)
    .where(Label.queue_id == bindparam("queue_id"))
    .order_by(Label.id.desc())
    .limit(PACE_LABELS)
)


class Alike(NamedTuple):
    """A row of `ALIKE`."""

    stratum: int
    round: int
    state: str
    value: float | None
    filled: int
    wanted: int
    group_size: int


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


def counting_order(sample: Sample) -> tuple[Any, ...]:
    shown_at = sample.queue.shown_at
    return shown_at is None, shown_at, sample.id


def samples_in_order(
    session: Session, suite: Suite, question: str, *, with_local: bool
) -> list[Sample]:
    """Local samples and the workspace's take their places in one sequence."""
    on = (suite.run, suite.baseline, suite.criterion or "", question)
    local = samples_on(session, *on, local=True) if with_local else []
    return sorted([*samples_on(session, *on), *local], key=counting_order)


def counts_in(project: Project, settings: QueueSettings) -> bool:
    """Whether a sample has as many reviewers per case as the deciding project requires."""
    return (settings.due if settings.majority else settings.needed) >= project.reviewers_per_case


def numbered_samples(
    session: Session, suite: Suite, question: str, *, with_local: bool
) -> list[tuple[Sample, int]]:
    """Those that count. The others keep their places, because their results have been seen."""
    samples = samples_in_order(session, suite, question, with_local=with_local)
    return [
        (sample, number)
        for number, sample in enumerate(samples, 1)
        if counts_in(suite.run.project, settings_of(sample.queue))
    ]


def sign_of(queue: Queue, suite: Suite) -> Literal[1, -1]:
    """What turns a queue's differences into the suite's.

    A queue may have had the same two runs the other way round.
    """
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
        # A carried case is read as it stands: this sample asks for no label on it.
        wanted=0 if round_number == CARRIED_ROUND else wanted,
        judged=judged,
        count=count,
        group_size=group_size,
    )


def sample_facts(
    session: Session, sample: Sample, number: int, suite: Suite, *, judged: bool = False
) -> SampleFacts:
    """The sample as evidence on this suite, which has the same answers as its queue's own."""
    queue = sample.queue
    if judged:
        query = suite.select_sample(sample, *ALIKE, suite.judged, func.count())
        rows = session.execute(query.group_by(*ALIKE, suite.judged).order_by(*ALIKE, suite.judged))
    else:
        rows = session.execute(_TALLIES, draws_of(sample))
    sign = sign_of(queue, suite)
    return SampleFacts(
        id=sample.id,
        queue_id=queue.id,
        name=queue.name,
        local=queue.source == Source.LOCAL,
        number=number,
        is_open=queue.is_open,
        question=sample.question_type,
        bounds=question_of(sample).bounds,
        strata=strata_of(sample),
        tallies=[tally_of(row, sign) for row in rows],
        round=sample.round,
        later_sizes=later_sizes(sample),
        until_decided=sample.until_decided,
        checks_judge=queue.check_judge or not sample.until_decided,
        stopped=queue.stopped is not None,
        labels_per_case=settings_of(queue).due,
        thinned=sample.thinned,
        stranding=stranding_of(session, queue),
    )


def check_facts(
    session: Session, sample: Sample, number: int, suite: Suite, bounds: Bounds
) -> CheckFacts:
    facts = sample_facts(session, sample, number, suite, judged=True)
    cells: Counter[tuple[int, float]] = Counter()
    counts: Counter[float | None] = Counter()
    for stratum, value, count in _scores_by_stratum(session, sample, suite):
        counts[value] += count
        if value is not None:
            cells[stratum, value] += count
    flat = [(stratum, value, count) for (stratum, value), count in sorted(cells.items())]
    bands = judge_bands(suite, counts)
    return CheckFacts(sample=facts, run=suite.run.name, bounds=bounds, cells=flat, bands=bands)


def _scores_by_stratum(session: Session, sample: Sample, suite: Suite) -> list[Any]:
    """[stratum of the draw, this suite's score, cases]."""
    strata = strata_of(sample)
    drawn_from = Suite(sample.queue.run, sample.queue.baseline, sample.criterion)

    def case_by_case() -> list[Any]:
        scores = suite.scores(session)
        pairs = Counter((at, scores[key]) for key, at in strata_by_case(session, sample).items())
        return [[*pair, count] for pair, count in pairs.items()]

    if suite.is_grouped or any(band.is_known for band in strata):
        name = f"strata {sample.id}"
        return list(of_finished_runs(session, name, [drawn_from, suite], case_by_case))
    if sample.draw == "uniform" or drawn_from == suite:
        guides = [(value, value, count) for value, count in judged_counts(session, suite).items()]
    else:
        guides = of_finished_runs(
            session, "cells", [drawn_from, suite], lambda: _side_by_side(session, drawn_from, suite)
        )
    return [(stratum_index(strata, guide), value, n) for guide, value, n in guides if n]


def _side_by_side(
    session: Session, guide: Suite, suite: Suite
) -> list[tuple[float | None, float | None, int]]:
    """How the scores that guided a draw and another judge's scores fall together."""
    guided = {case.key: case.judged for case in guide.cases(session)}
    pairs = Counter((guided[case.key], case.judged) for case in suite.cases(session))
    return [(one, other, count) for (one, other), count in pairs.items()]


class ScoredRun(NamedTuple):
    """A run that a judge scored, as a plain row: there may be hundreds."""

    id: int
    uid: str
    name: str
    digest: str | None
    status: str
    created_at: datetime
    numeric: bool
    scale: list[float] | None

    @property
    def bounds(self) -> Bounds | None:
        return bounds_of(self.numeric, self.scale)


def same_judge(session: Session, criterion: Criterion) -> list[ScoredRun]:
    """The project's runs that this judge scored, oldest first.

    With no name or no version, nothing says that it is the same judge on another run.
    """
    of_run = (Run.id, Run.uid, Run.name, Run.digest, Run.status, Run.created_at)
    query = select(*of_run, Criterion.numeric, Criterion.scale).join_from(Criterion, Run)
    if criterion.judge and criterion.judge_version:
        alike = (Criterion.name, Criterion.judge, Criterion.judge_version, Criterion.numeric)
        query = query.where(
            *(column == getattr(criterion, column.key) for column in alike),
            ~Criterion.deterministic,
            Run.project_id == criterion.run.project_id,
            ~Run.staged,
        )
    else:
        query = query.where(Criterion.id == criterion.id)
    return list(map(ScoredRun._make, session.execute(query.order_by(Run.id)).all()))


def judge_facts(session: Session, criterion: Criterion) -> JudgeFacts:
    suite = Suite(criterion.run, None, criterion.name)
    sizes = [band.size for band in judge_bands(suite, independent_counts(session, suite))]
    return JudgeFacts(criterion.run.name, criterion.question_type, sizes)


def pace(session: Session, project_id: int, question: str) -> float | None:
    """The median seconds that a label took, in the project's latest queue that has timed any."""
    asked = {"project_id": project_id, "question": question}
    for queue_id in session.scalars(_LATEST_QUEUES, asked).all():
        timed = list(filter(None, session.scalars(_LATEST_SECONDS, {"queue_id": queue_id}).all()))
        if timed:
            return median(timed)
    return None
