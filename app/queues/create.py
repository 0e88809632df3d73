"""Opening a queue: everything is checked and drawn first, and only then stored."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from secrets import token_hex

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Refusal
from secondread.app.models import (
    Account,
    Case,
    Draw,
    Item,
    Project,
    Queue,
    QueueKind,
    QueueStatus,
    Reviewer,
    Run,
    Sample,
    Source,
)
from secondread.app.models.bulk import in_chunks, tell_planner
from secondread.app.names import clean_name
from secondread.app.progress import report_progress
from secondread.app.questions import Question
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.carried_labels import Terms, carried_items, terms_of
from secondread.app.queues.coverage import (
    boost_notices,
    check_capacity,
    draw_overlap,
    quotas_could_strand,
)
from secondread.app.queues.group_picks import picked_cases
from secondread.app.queues.history import log_event
from secondread.app.queues.item_rows import BATCH, add_draws, add_items
from secondread.app.queues.known_cases import Known, add_carried, notices_of, set_apart
from secondread.app.queues.queries import samples_on
from secondread.app.queues.reserve import as_reserve, last_reserved
from secondread.app.queues.resolvers import resolver_notices
from secondread.app.queues.reviewers import (
    NoResolver,
    announce,
    check_resolver,
    coverage_notices,
    lacks_resolver,
    name_reviewers,
    settle_rules,
)
from secondread.app.queues.sampling import (
    Drawn,
    SamplePlan,
    criterion_notices,
    draw_rounds,
    in_serving_order,
    pick_cases,
    plan_sample,
)
from secondread.app.queues.settings import QueueSettings, settings_of
from secondread.app.queues.shown_fields import check_shown_fields
from secondread.app.queues.spec import QueueSpec
from secondread.app.queues.strata import as_stored
from secondread.app.runs.identity import digest_of
from secondread.app.runs.queries import find_run
from secondread.app.runs.segments import Segment, members
from secondread.app.runs.suite import Suite, SuiteCase
from secondread.app.wording import counted


@dataclass(frozen=True)
class DraftSample:
    question: Question
    plan: SamplePlan
    draws: list[Drawn]
    # What the draw was from: the suite's cases, or its groups if it has any.
    total: int
    # The later steps of a sample that runs until decided.
    ahead: list[Drawn]
    known: Known
    # Both are None for a sample of the whole suite.
    segment: Segment | None
    segment_digest: str | None


@dataclass(frozen=True)
class Draft:
    """A queue that could be opened. Its seed is new each time, so a draft predicts no draw."""

    spec: QueueSpec
    suite: Suite
    source: Source
    settings: QueueSettings
    reviewers: list[Reviewer]
    seed: str
    samples: list[DraftSample]
    cases: list[SuiteCase]
    overlap: set[str]
    notices: list[str]

    @property
    def cases_by_due(self) -> Counter[int]:
        plain = Counter({self.settings.due: len(self.cases) - len(self.overlap)})
        return plain + Counter({self.settings.most_due: len(self.overlap)})

    @property
    def labels_due(self) -> int:
        return sum(due * count for due, count in self.cases_by_due.items())


def draft_queue(
    session: Session,
    project: Project,
    spec: QueueSpec,
    *,
    blindfold: Blindfold | None = None,
    local: bool = False,
    seed: str | None = None,
    segments: Mapping[tuple[str, str], Sequence[Segment]] | None = None,
) -> Draft:
    """Check a queue's settings and draw its cases, storing nothing.

    No user can give the `seed`, which would let them choose the sample. The demo does.
    `segments` are those that get a sample of their own, by criterion and type of question.
    """
    source = Source.LOCAL if local else Source.VENDOR if spec.vendor_annotators else Source.MEMBERS
    suite = suite_of(session, project, spec)
    reviewers = name_reviewers(session, spec, source)
    settings = settle_rules(spec, project, source, len(reviewers))
    check_shown_fields(session, suite.run, settings.show)
    notices = coverage_notices(spec, settings, reviewers)
    if not settings.can_split and lacks_resolver(session, settings, reviewers):
        notices.append(
            "Everyone who may adjudicate is a reviewer, and nobody resolves a case that they "
            "labelled. Some routed cases may have to wait for another admin."
        )
    seed = seed or token_hex(16)
    total = suite.total(session)
    samples = []
    if spec.kind == QueueKind.MEASUREMENT:
        _check_size(spec, total)
        for question in settings.questions:
            scored = replace(suite, criterion=question.name)
            _check_reading(session, scored, settings.apart[question.name], local)
            notices += criterion_notices(scored)
            terms = terms_of(session, spec, scored, source, settings, reviewers)
            named = (segments or {}).get((question.name, question.type), [])
            samples += _draft_samples(session, spec, scored, terms, seed, named)
        notices += known_notices(samples)
        if suite.is_grouped:
            notices.append(
                f"The cases form {counted(samples[0].total, 'group')}, and a sample takes at most "
                "one case from each."
            )
        cases = in_serving_order(seed, (drawn for sample in samples for drawn in sample.draws))
    else:
        visible = (blindfold or Blindfold()).shows_case()
        if spec.filter and blindfold and blindfold.hides_figures(suite.run):
            notices.append("The filter left out the cases that you are still blind to.")
        cases = _some(pick_cases(session, spec, suite, visible, seed))
    if spec.budget and spec.budget < len(cases):
        raise Refusal(f"budget: the first step alone has {counted(len(cases), 'case')}.")
    if not cases:
        notices.append("No case is left to read.")
    elif spec.size and len(cases) < spec.size:
        notices.append(f"Only {len(cases):,} cases can be labelled, so the queue holds them all.")
    overlap = overlap_of(session, spec, suite.run, [case.key for case in cases], seed)
    draft = Draft(spec, suite, source, settings, reviewers, seed, samples, cases, overlap, notices)
    if not local:
        notices += resolver_notices(session, settings, reviewers, [c.fingerprint for c in cases])
        quotas = [reviewer.quota for reviewer in reviewers]
        check_capacity(draft.cases_by_due, quotas)
        notices.extend(boost_notices(settings.coverage, draft.cases_by_due, quotas))
        if overlap and quotas_could_strand(settings.most_due, draft.labels_due, quotas):
            settings.overlap_first = True
            cases.sort(key=lambda case: case.key not in overlap)
            if spec.num_annotators_per_item.min:
                notices.append("With quotas this tight, the overlap sample goes before `min`.")
    return draft


def known_notices(samples: list[DraftSample]) -> list[str]:
    return notices_of({one.question.name: one.known for one in samples if one.segment is None})


def _draft_samples(
    session: Session,
    spec: QueueSpec,
    suite: Suite,
    terms: Terms,
    seed: str,
    segments: Sequence[Segment],
) -> list[DraftSample]:
    """The whole suite's sample on one criterion, and then each segment's."""
    picks = {one: picked_cases(session, suite, seed, one) for one in [None, *segments]}
    _some(picks[None][0])
    every = [case for answered, _ in picks.values() for case in answered]
    carried = carried_items(session, suite, every, terms) if spec.carry else {}
    # No judge may have scored a segment, so only the whole suite can insist on being guided.
    unbound = spec if spec.draw == "uniform" else spec.model_copy(update={"draw": None})
    samples = []
    for segment, (answered, total) in picks.items():
        rest, known = set_apart(answered, carried)
        plan = plan_sample(unbound if segment else spec, suite, rest, total, known.strata)
        last = last_reserved(plan.schedule, spec.budget) if spec.budget else 1
        draws = draw_rounds(seed, plan, rest, 1, last)
        samples.append(
            DraftSample(
                question=terms.settings.question,
                plan=plan,
                draws=[drawn for drawn in draws if drawn.round == 1],
                total=total,
                ahead=[drawn for drawn in draws if drawn.round > 1],
                known=known,
                segment=segment,
                segment_digest=digest_of(members(session, suite, segment)) if segment else None,
            )
        )
    return samples


def open_queue(session: Session, draft: Draft, by: Account | None) -> Queue:
    """Store the draft, and commit."""
    spec = draft.spec
    suite = draft.suite
    settings = draft.settings
    if draft.source != Source.LOCAL:
        try:
            check_resolver(session, settings, draft.reviewers)
        except NoResolver:
            if not spec.open_without_resolver:
                raise
    usual_name = f"{spec.kind.capitalize()}: {spec.criterion or _several(settings)}"
    if suite.baseline and len(settings.questions) == 1:
        usual_name += f" ({settings.question.type.replace('_', ' ')})"
    queue = Queue(
        project_id=suite.run.project_id,
        # Reviewers see the name, so it says nothing of the runs.
        name=clean_name(spec.name or usual_name[:120], "queue"),
        kind=spec.kind,
        source=draft.source,
        status=QueueStatus.OPENING,
        run=suite.run,
        baseline=suite.baseline,
        criterion=spec.criterion,
        question_type=settings.question.type if len(settings.questions) == 1 else None,
        settings=settings.model_dump_json(),
        rubric=spec.rubric,
        deadline=spec.deadline,
        budget=spec.budget,
        policy=spec.policy,
        check_judge=spec.check_judge,
        seed=draft.seed,
        samples=list(map(_sample_row, draft.samples)),
        created_by_id=by.id if by else None,
    )
    session.add(queue)
    session.flush()
    for start in range(0, len(draft.cases), BATCH):
        if start:
            session.commit()
            report_progress("cases put in the queue", start, len(draft.cases))
        add_items(session, queue, draft.cases[start : start + BATCH], draft.overlap)
    for sample, drafted in zip(queue.samples, draft.samples, strict=True):
        for number, draws in enumerate(in_chunks(drafted.draws, BATCH)):
            if number:
                session.commit()
                report_progress("cases noted in the sample", number * BATCH, len(drafted.draws))
            add_draws(session, sample, draws)
        for number, carried in enumerate(in_chunks(drafted.known.carried, BATCH)):
            if number:
                session.commit()
            add_carried(session, sample, carried)
    tell_planner(session, queue.item_count, Item, Draw)
    _check_not_deleted(session, suite)
    queue.status = QueueStatus.OPEN
    queue.reviewers = draft.reviewers
    # Which cases are known depends on the pick from each group, so voiding would be a second try.
    if not draft.cases or (suite.is_grouped and any(one.known for one in draft.samples)):
        queue.shown_at = clock.now()
    session.flush()
    log_event(session, queue, by, "opened", cases=queue.item_count, rubric=queue.rubric)
    if draft.cases:
        announce(session, queue.reviewers, "opened")
    session.commit()
    return queue


def _check_not_deleted(session: Session, suite: Suite) -> None:
    """The lock makes a deletion wait for this queue, and then take it too."""
    times = select(Run.deleted_at).where(Run.id.in_(run.id for run in suite.runs))
    if any(session.scalars(times.with_for_update(read=True)).all()):
        raise Refusal("The run was deleted while this queue was being opened.")


def _several(settings: QueueSettings) -> str:
    if settings.kind == QueueKind.MEASUREMENT:
        return ", ".join(question.name for question in settings.questions)
    return "several questions"


def _sample_row(drafted: DraftSample) -> Sample:
    return Sample(
        criterion=drafted.question.name,
        question_type=drafted.question.type,
        segment=drafted.segment and drafted.segment.as_json(),
        segment_digest=drafted.segment_digest,
        draw=drafted.plan.draw,
        strata=as_stored(drafted.plan.strata),
        first_round_size=drafted.plan.size,
        round=1,
        reserve=as_reserve(drafted.ahead) or None,
    )


def suite_of(session: Session, project: Project, spec: QueueSpec) -> Suite:
    run = find_run(session, project, spec.run)
    baseline = find_run(session, project, spec.baseline) if spec.baseline else None
    if baseline is run:
        raise Refusal("baseline: a run cannot be compared with itself.")
    suite = Suite(run, baseline, spec.criterion)
    check_complete(suite)
    return suite


def check_complete(suite: Suite) -> None:
    if one := suite.unfinished:
        raise Refusal(f"Run '{one.name}' is {one.state}. Only a complete run can be reviewed.")


def _check_size(spec: QueueSpec, total: int) -> None:
    if spec.size and spec.size > total:
        raise Refusal(f"sample: {spec.size:,} is more than the suite's {counted(total, 'case')}.")


def _some(cases: list[SuiteCase]) -> list[SuiteCase]:
    if not cases:
        raise Refusal("There is no case with an answer to put in this queue.")
    return cases


def _check_reading(session: Session, suite: Suite, settings: QueueSettings, local: bool) -> None:
    if not settings.can_split:
        return
    for other in samples_on(
        session, suite.run, None, settings.question.name, "verdict", local=local
    ):
        if settings_of(other.queue).majority != settings.majority:
            reading = "unanimous" if settings.majority else "majority"
            raise Refusal(
                f"reading: queue '{other.queue.name}' reads these answers as {reading}, and all "
                "of a run's pass/fail measurement queues on one criterion are read the same way."
            )


def overlap_of(session: Session, spec: QueueSpec, run: Run, keys: list[str], seed: str) -> set[str]:
    sample = spec.num_annotators_per_item.overlap_sample
    if sample is None:
        return set()
    values = {}
    if sample.stratify_by:
        rows = session.execute(select(Case.key, Case.fields).where(Case.run_id == run.id))
        values = {key: fields.get(sample.stratify_by) for key, fields in rows}
    fallback = seed if spec.random_seed is None else spec.random_seed
    return draw_overlap(sample, ((key, values.get(key)) for key in keys), fallback)
