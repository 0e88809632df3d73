"""Two runs set against each other on each criterion: what the judge says, and what people say."""

from dataclasses import dataclass

from sqlalchemy import and_, or_
from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.models import Queue, QueueKind, QueueStatus, Run
from secondread.app.queues.queries import QueueBaseline, QueueRun, workspace_queues
from secondread.app.queues.settings import criteria_of
from secondread.app.results.evidence import queries
from secondread.app.results.evidence.facts import Bounds, SampleFacts, Unit
from secondread.app.results.evidence.for_rules import UNIT_OF, score_facts
from secondread.app.results.evidence.looks import (
    Look,
    look_at_scores,
    looks_at,
    tallies_up_to,
    width,
)
from secondread.app.runs.suite import Suite


@dataclass(frozen=True)
class Tilt:
    """Cases by the version that they favour, unweighted, and the sum of their differences."""

    candidate: int
    neither: int
    baseline: int
    net: float

    @property
    def cases(self) -> int:
        return self.candidate + self.neither + self.baseline


@dataclass(frozen=True)
class JudgeFinding:
    judge: str
    deterministic: bool
    numeric: bool
    tilt: Tilt
    # Cases that both runs answered, and that lack a score in either.
    unscored: int
    # Each run's passes, or its sum of numeric scores over the cases that have both.
    baseline_total: float
    candidate_total: float
    # None for a score with no declared scale.
    interval: stats.Interval | None
    bounds: Bounds | None
    unit: Unit


@dataclass(frozen=True)
class PeopleFinding:
    sample: SampleFacts
    look: Look
    tilt: Tilt
    unit: Unit

    @property
    def interval(self) -> stats.Interval:
        return self.look.interval

    @property
    def bounds(self) -> Bounds:
        return self.sample.bounds


@dataclass(frozen=True)
class Contrast:
    criterion: str
    judge: JudgeFinding | None
    # From samples that show both answers, one for each question.
    paired: list[PeopleFinding]
    # From samples of one run's answers.
    alone: list[tuple[Run, PeopleFinding]]


def queues_on_either(session: Session, suite: Suite) -> list[Queue]:
    """Measurement and flagged queues on either run's answers, or on both, under any name."""
    own = QueueRun
    other = QueueBaseline
    digests = [run.digest for run in suite.runs]
    both = or_(
        *(and_(own.digest == one, other.digest == two) for one, two in (digests, digests[::-1]))
    )
    query = (
        workspace_queues()
        .join(own, own.id == Queue.run_id)
        .outerjoin(other, other.id == Queue.baseline_id)
        .where(or_(both, and_(own.digest.in_(digests), Queue.baseline_id.is_(None))))
        .where(Queue.kind != QueueKind.ANNOTATION)
        .where(
            Queue.status != QueueStatus.VOID,
            or_(Queue.question_type.in_(UNIT_OF), Queue.samples.any()),
        )
    )
    return list(session.scalars(query))[::-1]


def contrasts(session: Session, runs: Suite, confidence: float) -> list[Contrast]:
    scored = [criterion.name for run in runs.runs for criterion in run.criteria]
    asked = [name for queue in queues_on_either(session, runs) for name in criteria_of(queue)]
    return [
        _contrast(session, Suite(runs.run, runs.baseline, name), confidence)
        for name in dict.fromkeys([*scored, *asked])
    ]


def scored_alike(suite: Suite) -> bool:
    """Whether one run's scores can be taken from the other's."""
    return suite.is_judged and len({(one.numeric, one.bounds) for one in suite.criteria}) == 1


def _contrast(session: Session, suite: Suite, confidence: float) -> Contrast:
    paired = [
        found
        for question in ("paired_verdict", "preference")
        if (found := _people(session, suite, question, confidence))
    ]
    alone = [
        (run, found)
        for question in ("verdict", "score")
        for run in reversed(suite.runs)
        if (found := _people(session, Suite(run, None, suite.criterion), question, confidence))
    ]
    return Contrast(suite.criterion or "", _judge(session, suite, confidence), paired, alone)


def _judge(session: Session, suite: Suite, confidence: float) -> JudgeFinding | None:
    if not scored_alike(suite):
        return None
    criteria = suite.criteria
    scores = score_facts(session, suite)
    interval = None
    if scores:
        total = queries.independent_total(session, suite)
        interval = look_at_scores(scores, total, confidence).interval
    counts = queries.judged_counts(session, suite)
    numeric = criteria[0].numeric
    baseline_total, candidate_total = queries.paired_totals(session, suite, both_scored=numeric)
    return JudgeFinding(
        judge=" and ".join(dict.fromkeys(criterion.judge_label for criterion in criteria)),
        deterministic=all(criterion.deterministic for criterion in criteria),
        numeric=numeric,
        tilt=_tilt(list(counts.items())),
        unscored=counts.get(None, 0),
        baseline_total=baseline_total,
        candidate_total=candidate_total,
        interval=interval,
        bounds=scores.bounds if scores else None,
        unit="signed" if numeric else "points",
    )


def _people(
    session: Session, suite: Suite, question: str, confidence: float
) -> PeopleFinding | None:
    """The narrowest look, as a rule that no look decides would report."""
    samples = [
        queries.sample_facts(session, *numbered, suite)
        for numbered in queries.numbered_samples(session, suite, question, with_local=False)
    ]
    looks = [(one, look) for one in samples for look in looks_at([one], one.bounds, confidence)]
    if not looks:
        return None
    sample, look = min(looks, key=lambda pair: width(pair[1].interval))
    values = [(tally.value, tally.count) for tally in tallies_up_to(sample, look.round)]
    return PeopleFinding(sample, look, _tilt(values), UNIT_OF[question])


def _tilt(counts: list[tuple[float | None, int]]) -> Tilt:
    known = [(value, count) for value, count in counts if value is not None]
    return Tilt(
        sum(count for value, count in known if value > 0),
        sum(count for value, count in known if value == 0),
        sum(count for value, count in known if value < 0),
        sum(value * count for value, count in known),
    )
