"""Writing down a decision and all that it was read from."""

from datetime import datetime
from importlib.metadata import version
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Conflict
from secondread.app.labels.leases import mark_shown
from secondread.app.models import Account, Case, Item, Label, Queue, Resolution, Run
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.group_picks import picked_cases
from secondread.app.queues.lock import lock_queue
from secondread.app.queues.sampling import ids_by_stratum
from secondread.app.queues.settings import settings_of
from secondread.app.results.evidence.facts import AlikeFacts, CheckFacts, RuleFacts, SampleFacts
from secondread.app.results.evidence.precedents import in_place_of
from secondread.app.results.evidence.queries import IS_PICKED, sign_of
from secondread.app.results.gate.run_decision import gate, gather_all, purpose_of
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.records import queue_settings, schema
from secondread.app.results.records.replay import replay_decision
from secondread.app.runs.groups import groups_of
from secondread.app.runs.queries import find_run
from secondread.app.runs.suite import Suite


def decide_and_record(
    session: Session,
    policy_text: PolicyText,
    run: Run,
    baseline: Run | None = None,
    *,
    with_local: bool = False,
    blindfold: Blindfold | None = None,
) -> dict[str, Any]:
    """The gate's JSON, with its record under "record": null if there is no decision."""
    if Suite(run, baseline).unfinished:
        return gate(session, policy_text, run, baseline).as_json() | {"record": None}
    made = make_record(
        session, policy_text, run, baseline, with_local=with_local, blindfold=blindfold
    )
    return made.result | {"record": made.as_json()}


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
    policy, suite = policy_text.parse(purpose_of(baseline)), Suite(run, baseline)
    if one := suite.unfinished:
        raise Conflict(f"Run '{one.name}' is {one.state}, so there is no decision to record.")
    while True:
        gathered = gather_all(session, policy, policy_text.source, suite, with_local=with_local)
        read = {one.queue_id: one for _, facts in gathered for one in facts.samples_read}
        queues = [session.get_one(Queue, queue_id) for queue_id in sorted(read)]
        if blindfold and (
            blindfold.hides_figures(run, baseline) or any(map(blindfold.hides_queue, queues))
        ):
            raise blindfold.refusal()
        # Being shown fixes a sample's place in the count, so the facts are read again after it.
        if not _show(session, queues):
            break
    record = schema.Record(
        format=schema.FORMAT,
        version=schema.VERSION,
        secondread=version("secondread"),
        created_at=_moment(clock.now()),
        project=run.project.name,
        run=_named(run),
        baseline=_named(baseline) if baseline else None,
        policy=schema.RecordedPolicy(source=policy_text.source, text=policy_text.text),
        result={},
        evidence=[_evidence(session, suite, rule.id, facts) for rule, facts in gathered],
        samples=[_sample(session, queue, read[queue.id]) for queue in queues],
        digest="",
    )
    # Decided from the labels as written down, so one that arrives meanwhile cannot set them apart.
    record.result = replay_decision(record)
    record.digest = schema.digest_of(record.as_json())
    return record


def _show(session: Session, queues: list[Queue]) -> bool:
    unseen = [queue for queue in queues if queue.shown_at is None]
    for queue in unseen:
        lock_queue(session, queue.id)
        mark_shown(queue)
        session.commit()
    return bool(unseen)


def _named(run: Run) -> schema.RunName:
    return schema.RunName(name=run.name, digest=run.digest or "")


def _moment(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def _evidence(session: Session, runs: Suite, rule: str, facts: RuleFacts) -> schema.Evidence:
    def use(sample: SampleFacts, suite: Suite) -> schema.Use:
        sign = sign_of(session.get_one(Queue, sample.queue_id), suite)
        return schema.Use(queue=sample.queue_id, number=sample.number, sign=sign)

    def check(one: CheckFacts, baseline: Run | None) -> schema.CheckUse:
        suite = Suite(find_run(session, runs.run.project, one.run), baseline, facts.criterion)
        queue = session.get_one(Queue, one.sample.queue_id)
        drawn = suite.select_drawn(queue, Case.key, suite.judged).where(
            suite.judged.is_not(None), IS_PICKED
        )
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

    def alike(one: AlikeFacts) -> schema.AlikeRun:
        queues = (session.get_one(Queue, sample.queue_id) for sample in one.samples)
        uses = [
            use(sample, in_place_of(runs, queue))
            for sample, queue in zip(one.samples, queues, strict=True)
        ]
        return schema.AlikeRun(run=one.run, samples=uses)

    own = {sample.queue_id for sample in facts.samples}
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
        other_splits=[split for split in facts.splits if split[0] not in own],
        seconds_per_label=facts.seconds_per_label,
        labels_per_case=facts.labels_per_case,
        alike=list(map(alike, facts.alike)),
        uncounted=facts.uncounted,
        grouping=facts.grouping,
    )


def _sample(session: Session, queue: Queue, facts: SampleFacts) -> schema.Sample:
    seed = case_ids = groups = None
    if not facts.later_sizes:
        suite = Suite(queue.run, queue.baseline, queue.criterion)
        answered, _ = picked_cases(session, suite, queue.seed)
        groups = groups_of(session, suite.runs) if suite.is_grouped else None
        seed, case_ids = queue.seed, ids_by_stratum(facts.strata, answered)
    return schema.Sample(
        queue=queue.id,
        name=queue.name,
        local=facts.local,
        open=facts.is_open,
        draw=queue.draw or "",
        question=queue_settings.question_of(settings_of(queue)),
        reading=queue_settings.reading_of(settings_of(queue)),
        cases=_cases(session, queue, facts.round),
        reviewers=[reviewer.name for reviewer in queue.reviewers],
        strata=facts.strata,
        first_round_size=queue.first_round_size or 0,
        round=facts.round,
        seed=seed,
        case_ids=case_ids,
        groups=groups,
        thinned=queue.thinned,
        seed_sha256=schema.text_digest(queue.seed),
    )


def _cases(session: Session, queue: Queue, last_round: int) -> list[schema.DrawnCase]:
    """In one statement, so that each case's value is the one that goes with its labels."""
    case = {
        "id": Item.case_key,
        "required": Item.required_annotations,
        **{name: getattr(Item, name) for name in ("stratum", "round", "state", "value")},
        **{name: getattr(Item, name) for name in ("filled", "wanted", "group_size")},
    }
    label = (Label.reviewer_id, Label.created_at, Label.answers)
    resolution = (Account.name, Resolution.created_at, Resolution.answers)
    rows = session.execute(
        select(*label, *resolution, *case.values())
        .select_from(Item)
        .outerjoin(Label, (Label.item_id == Item.id) & Label.standing)
        .outerjoin(Resolution, Resolution.id == Item.resolution_id)
        .outerjoin(Account, Account.id == Resolution.account_id)
        .where(Item.queue_id == queue.id, Item.round <= last_round, IS_PICKED)
        .order_by(Item.id, Label.id)
    ).all()
    session.expire(queue, ["reviewers"])
    names = {reviewer.id: reviewer.name for reviewer in queue.reviewers}
    question = settings_of(queue).question.name

    def said(by: str, at: datetime, answers: dict[str, object]) -> schema.Said:
        return schema.Said(by=by, at=_moment(at), answer=answers[question])

    cases: dict[str, schema.DrawnCase] = {}
    for row in rows:
        if row[6] not in cases:
            resolved = said(*row[3:6]) if row[3] else None
            fields = dict(zip(case, row[6:], strict=True))
            cases[row[6]] = schema.DrawnCase(**fields, labels=[], resolution=resolved)
        if row[0]:
            cases[row[6]].labels.append(said(names[row[0]], *row[1:3]))
    return list(cases.values())
