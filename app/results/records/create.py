"""Writing down a decision and all that it was read from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from importlib.metadata import version

from sqlalchemy import func
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Conflict
from secondread.app.labels.leases import mark_shown
from secondread.app.models import (
    Account,
    Case,
    Draw,
    Item,
    Label,
    Queue,
    Resolution,
    Reviewer,
    Run,
    Sample,
)
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.group_picks import groups_in, segment_of
from secondread.app.queues.known_cases import drawable_cases, origins_of
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.sampling import ids_by_stratum
from secondread.app.queues.schedule import later_sizes
from secondread.app.queues.settings import settings_of
from secondread.app.results.evidence.facts import AlikeFacts, CheckFacts, RuleFacts, SampleFacts
from secondread.app.results.evidence.precedents import in_place_of
from secondread.app.results.evidence.queries import ALIKE, sign_of
from secondread.app.results.gate.run_decision import gather_all, purpose_of
from secondread.app.results.gate.weak_segments import weak_segments
from secondread.app.results.policy.schema import Rule
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.records import queue_settings, schema
from secondread.app.results.records.replay import replay_decision
from secondread.app.runs.queries import checked_run
from secondread.app.runs.suite import Suite, select_draws
from secondread.app.wording import timestamp
from secondread.stats import Decision


def make_record(
    session: Session,
    policy_text: PolicyText,
    run: Run,
    baseline: Run | None = None,
    *,
    with_local: bool = False,
    blindfold: Blindfold | None = None,
) -> schema.Record:
    """Commits, because the record shows its samples' cases, which can then not be voided."""
    policy = policy_text.parse(purpose_of(baseline))
    suite = Suite(run, baseline)
    if one := suite.unfinished:
        raise Conflict(f"Run '{one.name}' is {one.state}, so there is no decision to record.")
    while True:
        gathered = gather_all(session, policy, policy_text.source, suite, with_local=with_local)
        samples = samples_in(session, gathered)
        queues = list(dict.fromkeys(sample.queue for sample in samples))
        if blindfold and hides_record(blindfold, suite, samples):
            raise blindfold.refusal()
        # Being shown fixes a sample's place in the count, so the facts are read again after it.
        if not _show(session, queues):
            break
    read = {one.id: one for _, facts in gathered for one in facts.samples_read}
    record = schema.Record(
        format=schema.FORMAT,
        version=schema.VERSION,
        secondread=version("secondread"),
        created_at=timestamp(clock.now()),
        project=run.project.name,
        run=_named(run),
        baseline=_named(baseline) if baseline else None,
        policy=schema.RecordedPolicy(source=policy_text.source, text=policy_text.text),
        result={},
        evidence=[_evidence(session, suite, rule.id, facts) for rule, facts in gathered],
        samples=[_sample(session, sample, read[sample.id]) for sample in samples],
        digest="",
    )
    # Decided from the labels as written down, so one that arrives meanwhile cannot set them apart.
    record.result = replay_decision(record)
    if record.result["decision"] == Decision.PASS:
        record.notices = weak_segments(session, policy, suite, gathered)
        record.result["notices"] = list(map(asdict, record.notices))
    record.digest = schema.digest_of(record.as_json())
    return record


def samples_in(session: Session, gathered: Sequence[tuple[Rule, RuleFacts]]) -> list[Sample]:
    read = {one.id for _, facts in gathered for one in facts.samples_read}
    return [session.get_one(Sample, sample_id) for sample_id in sorted(read)]


def hides_record(blindfold: Blindfold, suite: Suite, samples: Sequence[Sample]) -> bool:
    """A record lists every label that it rests on, those in a judge's checks among them."""
    queues = {sample.queue for sample in samples}
    return blindfold.hides_figures(*suite.runs) or any(map(blindfold.hides_queue, queues))


def _show(session: Session, queues: list[Queue]) -> bool:
    unseen = [queue for queue in queues if queue.shown_at is None]
    for queue in unseen:
        lock_queue(session, queue.id)
        mark_shown(queue)
        session.commit()
    return bool(unseen)


def _named(run: Run) -> schema.RunName:
    return schema.RunName(name=run.name, digest=run.digest or "")


def _evidence(session: Session, runs: Suite, rule: str, facts: RuleFacts) -> schema.Evidence:
    def use(sample: SampleFacts, suite: Suite) -> schema.Use:
        sign = sign_of(session.get_one(Queue, sample.queue_id), suite)
        part = sample.part
        within = schema.Within(strata=sample.strata, cases=part.cases) if part else None
        return schema.Use(sample=sample.id, number=sample.number, sign=sign, within=within)

    def check(one: CheckFacts, baseline: Run | None) -> schema.CheckUse:
        suite = Suite(checked_run(session, runs.run.project, one.run), baseline, facts.criterion)
        sample = session.get_one(Sample, one.sample.id)
        drawn = suite.select_sample(sample, Case.key, suite.judged).where(suite.judged.is_not(None))
        return schema.CheckUse(
            **use(one.sample, suite).model_dump(),
            run=one.run,
            fresh=one.fresh,
            rounds_before=one.rounds_before,
            bounds=one.bounds,
            cells=one.cells,
            bands=one.bands,
            judged=dict(session.execute(drawn.order_by(Item.id)).all()),
        )

    def counted_use(sample: SampleFacts) -> schema.CountedUse:
        read = use(sample, in_place_of(runs, session.get_one(Queue, sample.queue_id)))
        return schema.CountedUse(**read.model_dump(), cases=sorted(sample.values))

    def alike(one: AlikeFacts) -> schema.AlikeRun:
        queues = (session.get_one(Queue, sample.queue_id) for sample in one.samples)
        uses = [
            use(sample, in_place_of(runs, queue))
            for sample, queue in zip(one.samples, queues, strict=True)
        ]
        return schema.AlikeRun(run=one.run, samples=uses)

    own = Counter({sample.queue_id: sample.splits for sample in facts.samples})
    return schema.Evidence(
        rule=rule,
        criterion=facts.criterion,
        question=facts.question,
        bounds=facts.bounds,
        unit=facts.unit,
        total=facts.total,
        answered=facts.answered,
        reads_scores=facts.reads_scores,
        scores=facts.scores,
        samples=[use(sample, runs) for sample in facts.samples],
        checks=[[check(one, None) for one in of_judge] for of_judge in facts.checks],
        judges=facts.judges,
        bias_checks=[check(one, runs.baseline) for one in facts.bias_checks],
        other_splits=sorted((Counter(dict(facts.splits)) - own).items()),
        seconds_per_label=facts.seconds_per_label,
        labels_per_case=facts.labels_per_case,
        alike=list(map(alike, facts.alike)),
        uncounted=facts.uncounted,
        superseded=facts.superseded,
        grouping=facts.grouping,
        segment=facts.segment,
        counted=list(map(counted_use, facts.counted)),
    )


def _sample(session: Session, sample: Sample, facts: SampleFacts) -> schema.Sample:
    queue = sample.queue
    alone = settings_of(queue).apart[sample.criterion]
    seed = case_ids = groups = None
    # A queue's samples share its seed, so one that is all drawn would give the others away.
    if not (facts.later_sizes or any(map(later_sizes, queue.samples))):
        suite = Suite(queue.run, queue.baseline, sample.criterion)
        groups = groups_in(session, suite, segment_of(sample)) if suite.is_grouped else None
        seed = queue.seed
        case_ids = ids_by_stratum(facts.whole_strata, drawable_cases(session, sample))
    return schema.Sample(
        id=sample.id,
        queue=queue.id,
        name=queue.name,
        local=facts.local,
        open=facts.is_open,
        draw=sample.draw,
        question=queue_settings.question_of(alone),
        reading=queue_settings.reading_of(alone),
        cases=_cases(session, sample, facts.round),
        reviewers=[reviewer.name for reviewer in queue.reviewers],
        strata=facts.whole_strata,
        first_round_size=sample.first_round_size,
        round=facts.round,
        seed=seed,
        case_ids=case_ids,
        groups=groups,
        thinned=sample.thinned,
        kept_lots=(queue.kept_lots or {}) if seed else {},
        origins=[_origin(origin, sample.criterion) for origin, _ in origins_of(session, sample)],
        checks_judge=facts.checks_judge,
        stopped=facts.stopped,
        segment=sample.segment,
        segment_digest=sample.segment_digest,
        seed_sha256=schema.text_digest(queue.seed),
    )


def _origin(queue: Queue, criterion: str) -> schema.Origin:
    return schema.Origin(
        queue=queue.id,
        name=queue.name,
        run=queue.run.name,
        reading=queue_settings.reading_of(settings_of(queue).apart[criterion]),
        reviewers=[reviewer.name for reviewer in queue.reviewers],
    )


def _cases(session: Session, sample: Sample, last_round: int) -> list[schema.DrawnCase]:
    """The drawn cases, read in one statement so that each value goes with its labels."""
    rows = session.execute(
        select_draws(
            sample,
            *ALIKE,
            Item.case_key,
            Item.queue_id,
            Item.required_annotations,
            Reviewer.name.label("labelled_by"),
            Label.created_at.label("labelled_at"),
            Label.answers.label("label"),
            func.coalesce(Account.name, Resolution.local_name).label("resolved_by"),
            Resolution.created_at.label("resolved_at"),
            Resolution.answers.label("resolution"),
        )
        .outerjoin(Label, (Label.item_id == Item.id) & Label.standing)
        .outerjoin(Reviewer, Reviewer.id == Label.reviewer_id)
        .outerjoin(Resolution, Resolution.id == Item.resolution_id)
        .outerjoin(Account, Account.id == Resolution.account_id)
        .where(Draw.round <= last_round)
        .order_by(Item.id, Label.id)
    )
    session.expire(sample.queue, ["reviewers"])

    def said(by: str, at: datetime, answers: dict[str, object]) -> schema.Said:
        return schema.Said(by=by, at=timestamp(at), answer=answers[sample.criterion])

    cases: dict[str, schema.DrawnCase] = {}
    for row in rows.all():
        if row.case_key not in cases:
            resolution = None
            if sample.criterion in (row.resolution or {}):
                resolution = said(row.resolved_by, row.resolved_at, row.resolution)
            cases[row.case_key] = schema.DrawnCase(
                id=row.case_key,
                required=row.required_annotations,
                labels=[],
                resolution=resolution,
                carried_from=None if row.queue_id == sample.queue_id else row.queue_id,
                **{column.key: getattr(row, column.key) for column in ALIKE},
            )
        if row.labelled_by:
            cases[row.case_key].labels.append(said(row.labelled_by, row.labelled_at, row.label))
    return list(cases.values())
