"""What people said of other answers: a judge's checks, and samples of runs much like this one."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import datetime
from functools import partial

from sqlalchemy import func, select
from sqlalchemy.orm import Session, contains_eager, joinedload

from secondread.app.labels.stranded_samples import stranding_of
from secondread.app.memory import remembered
from secondread.app.models import (
    Criterion,
    Draw,
    Label,
    Project,
    Queue,
    QueueStatus,
    Resolution,
    Run,
    RunState,
    Sample,
    Source,
)
from secondread.app.queues.strata import CARRIED_ROUND
from secondread.app.results.evidence import queries
from secondread.app.results.evidence.facts import AlikeFacts, Bounds, CheckFacts, SampleFacts
from secondread.app.results.evidence.history_version import of_history
from secondread.app.results.evidence.shared_answers import sharing_most
from secondread.app.runs.suite import Suite


def judge_checks(session: Session, criterion: Criterion, *, with_local: bool) -> list[CheckFacts]:
    """Every sample on answers that this judge scored, in the order in which they count."""
    suite = Suite(criterion.run, None, criterion.name)
    read = partial(_checks, session, [criterion], None, with_local)
    return list(of_history(session, ("checks", with_local), suite, read))


def precedents_of(
    session: Session, suite: Suite, question: str, *, with_local: bool
) -> tuple[list[CheckFacts], list[AlikeFacts]]:
    """The checks of the suite's judge and, if it has any, the samples of runs much like it."""

    def read() -> tuple[list[CheckFacts], list[AlikeFacts]]:
        checks = checks_for(session, suite, with_local=with_local)
        return checks, alike_runs(session, suite, question, with_local=with_local) if checks else []

    checks, alike = of_history(session, ("precedents", question, with_local), suite, read)
    return list(checks), list(alike)


def checks_for(session: Session, suite: Suite, *, with_local: bool) -> list[CheckFacts]:
    """The checks of the suite's one judge, each with its rounds that came before these answers."""
    # Importing the same answers again does not bring them a newer check.
    first_stored = select(func.min(Run.created_at))
    stored = max(
        session.scalar(first_stored.where(Run.answers_digest == run.answers_digest))
        or run.created_at
        for run in suite.runs
    )
    return _checks(session, suite.criteria, stored, with_local)


def _checks(
    session: Session, criteria: list[Criterion], stored: datetime | None, with_local: bool
) -> list[CheckFacts]:
    """An unversioned judge's check on either run of a comparison covers both."""
    name = criteria[0].name
    bounds = criteria[0].bounds
    project = criteria[0].run.project
    if bounds is None:
        return []
    scored: dict[str | None, list[tuple[Run, datetime]]] = defaultdict(list)
    for criterion in criteria:
        uses = queries.same_judge(session, criterion)
        for use in uses:
            if use.bounds == bounds and use.run.status == RunState.COMPLETE:
                scored[use.run.digest].append((use.run, uses[0].run.created_at))
    question = criteria[0].question_type
    checks = []
    samples = _samples(session, project, name, question, with_local)
    samples = [(sample, number) for sample, number in samples if sample.queue.run.digest in scored]
    for sample, number in samples:
        queue = sample.queue
        runs = scored[queue.run.digest]
        run, born = next((one for one in runs if one[0] is queue.run), runs[0])
        facts, last_labels = _as_check(session, sample, number, Suite(run, None, name), bounds)
        # Deactivating a reviewer is no change to the queue, and matters where advice may name it.
        if queue.wanted or sample is samples[-1][0]:
            stranded = replace(facts.sample, stranding=stranding_of(session, queue))
            facts = replace(facts, sample=stranded)
        rounds_before = 0
        if stored and queue.created_at < stored:
            later = [at for at, time in last_labels if time >= stored]
            rounds_before = min(later, default=sample.round + 1) - 1
        checks.append(replace(facts, fresh=queue.created_at >= born, rounds_before=rounds_before))
    return checks


def _as_check(
    session: Session, sample: Sample, number: int, suite: Suite, bounds: Bounds
) -> tuple[CheckFacts, list[tuple[int, datetime]]]:
    """With when each round last had a label or a resolution. Read again only after a change."""

    def read() -> tuple[CheckFacts, list[tuple[int, datetime]]]:
        times = [
            (round_number, time)
            for said in (Label, Resolution)
            for round_number, time in session.execute(
                select(Draw.round, func.max(said.created_at))
                .join(said, said.item_id == Draw.item_id)
                .where(Draw.sample_id == sample.id, Draw.round != CARRIED_ROUND)
                .group_by(Draw.round)
            )
        ]
        return queries.check_facts(session, sample, number, suite, bounds), times

    queue = sample.queue
    state = (sample.id, queue.coin_secret, queue.version, queue.status, queue.name)
    return remembered(("check", state, number, suite.run.uid, suite.run.name), read)


def _samples(
    session: Session, project: Project, criterion: str, question: str, with_local: bool
) -> list[tuple[Sample, int]]:
    """The samples of any answers that count in this project, numbered on their own answers."""
    query = (
        select(Sample)
        .filter_by(criterion=criterion, question_type=question, segment_digest=None)
        .join(Queue)
        .where(Queue.status.in_([QueueStatus.OPEN, QueueStatus.CLOSED]))
        .options(
            contains_eager(Sample.queue).options(joinedload(Queue.run), joinedload(Queue.baseline))
        )
        .execution_options(populate_existing=True)
    )
    if not with_local:
        query = query.where(Queue.source != Source.LOCAL)
    taken: Counter[frozenset[str | None]] = Counter()
    numbered = []
    for sample in sorted(session.scalars(query), key=queries.counting_order):
        queue = sample.queue
        answers = frozenset(run.digest for run in Suite(queue.run, queue.baseline).runs)
        taken[answers] += 1
        if queries.counts_in(project, queue):
            numbered.append((sample, taken[answers]))
    return numbered


def alike_runs(
    session: Session, suite: Suite, question: str, *, with_local: bool
) -> list[AlikeFacts]:
    """The sampled runs that have over half of this run's answers, and so for their baselines."""
    samples = _samples(session, suite.run.project, suite.criterion or "", question, with_local)
    sampled = [(sample, number, in_place_of(suite, sample.queue)) for sample, number in samples]
    for side, run in enumerate(suite.runs):
        sharing = sharing_most(session, run, {other.runs[side] for *_, other in sampled})
        sampled = [one for one in sampled if one[2].runs[side] in sharing]
    names: dict[tuple[str | None, ...], str] = {}
    found: dict[tuple[str | None, ...], list[SampleFacts]] = defaultdict(list)
    for sample, number, other in sampled:
        digests = tuple(run.digest for run in other.runs)
        names.setdefault(digests, other.run.name)
        found[digests].append(queries.sample_facts(session, sample, number, other))
    return [AlikeFacts(names[digests], facts) for digests, facts in found.items()]


def in_place_of(suite: Suite, queue: Queue) -> Suite:
    """The queue's runs, turned so that the suite's baseline is their baseline."""
    if suite.baseline and queue.baseline and queue.run.digest == suite.baseline.digest:
        return Suite(queue.baseline, queue.run, suite.criterion)
    return Suite(queue.run, queue.baseline, suite.criterion)
