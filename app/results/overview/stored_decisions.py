"""Each run's decision under its project's release policy, kept by the version of its evidence."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import orjson
from sqlalchemy import Text, bindparam, select, type_coerce, update
from sqlalchemy.orm import Session

from secondread.app import clock
from secondread.app.errors import Refusal
from secondread.app.models import (
    Account,
    Draw,
    Item,
    Project,
    Queue,
    Reviewer,
    Run,
    RunState,
    Sample,
    StoredStatistic,
)
from secondread.app.models.bulk import add_row_if_new
from secondread.app.models.loaded_rows import expire_loaded
from secondread.app.queues.strata import CARRIED_ROUND
from secondread.app.results.gate.report import RuleResult
from secondread.app.results.gate.run_decision import gate
from secondread.app.results.judges.report import judge_report, judged_criteria
from secondread.app.results.overview.evidence_versions import Evidence, Reach
from secondread.app.results.overview.news import (
    Subject,
    is_newest,
    is_news,
    lately_worked_on,
    notice_change,
)
from secondread.app.results.overview.standing import RuleStanding, Standing
from secondread.app.results.policy.versions import stored_policy
from secondread.app.runs.queries import runs_of

TASK = "decide_runs"
# An older run is decided when someone looks at it.
RUNS_KEPT_CURRENT = 50
_ROWS = select(
    StoredStatistic.name, StoredStatistic.version, type_coerce(StoredStatistic.result, Text)
).where(StoredStatistic.name.in_(bindparam("names", expanding=True)))
_OWN_SAMPLES = select(Sample.id).join(Queue).join(Run, Run.id == Queue.run_id)
_CARRIED_FROM = (
    select(Item.queue_id)
    .join(Draw, Draw.item_id == Item.id)
    .where(Draw.sample_id.in_(_OWN_SAMPLES.where(Run.digest == bindparam("digest"))))
    .where(Draw.round == CARRIED_ROUND)
    .distinct()
)


@dataclass(frozen=True)
class Stored:
    standing: Standing
    version: str
    is_current: bool
    rests_on_a_judge: bool


def current_decision(session: Session, run: Run) -> Standing | None:
    """The run's decision as the evidence now stands, with nothing hidden. Commits.

    None if the run is not complete or its project has no release policy. Whatever finds that a
    decision has changed, be it a page or the worker, finds it here.
    """
    session.commit()
    # Taken before the evidence is read, so that a label arriving meanwhile outdates the result.
    evidence = Evidence(session)
    if not can_be_decided(run, evidence):
        return None
    before = stored_decisions(session, [run], evidence).get(run.id)
    if before and before.is_current:
        return before.standing
    standing, reach = _decide(session, run)
    if before and before.standing.decision == standing.decision:
        standing.since = before.standing.since
        standing.previous = before.standing.previous
    elif before:
        standing.previous = before.standing.decision
    subject = Subject(run)
    result = {"standing": standing.model_dump(mode="json"), "reach": asdict(reach)}
    replaced = before.version if before else None
    version = evidence.version_for(run, reach)
    is_stored = store_in_place_of(session, subject.name, replaced, version, result)
    if is_stored and (before is None or before.standing.decision != standing.decision):
        newest = is_newest(session, run)
        news = is_news(session, subject, newest=newest, first_look=before is None)
        notice_change(session, subject, standing.decision, news=news)
    session.commit()
    return standing


def can_be_decided(run: Run, evidence: Evidence) -> bool:
    return run.state == RunState.COMPLETE and evidence.has_policy(run.project_id)


def stored_decisions(
    session: Session, runs: Sequence[Run], evidence: Evidence
) -> dict[int, Stored]:
    """By run id, what was last worked out. Nothing is worked out here."""
    by_name = {Subject(run).name: run for run in runs}
    found = {}
    for name, version, text in session.execute(_ROWS, {"names": list(by_name)}):
        run = by_name[name]
        standing, reach = _parsed(text)
        found[run.id] = Stored(
            standing=standing,
            version=version,
            is_current=version == evidence.version_for(run, reach),
            rests_on_a_judge=reach.every_sample,
        )
    return found


@lru_cache(maxsize=512)
def _parsed(text: str) -> tuple[Standing, Reach]:
    """A page reads dozens, and nearly all are as they were."""
    result = orjson.loads(text)
    return Standing.model_validate(result["standing"]), Reach(**result["reach"])


def decide_runs(session: Session, project_id: int, run_ids: list[int] | None = None) -> None:
    """The worker's task: decide these runs, or else the newest and any that people work on."""
    own = runs_of(session.get_one(Project, project_id))
    wanted = own.where(lately_worked_on(session) if run_ids is None else Run.id.in_(run_ids))
    runs = list(session.scalars(wanted.limit(RUNS_KEPT_CURRENT)))
    if run_ids is None:
        runs = list(dict.fromkeys([*session.scalars(own.limit(RUNS_KEPT_CURRENT)), *runs]))
    # Twice, for a page may have stored a decision on older evidence just before this did.
    for _ in range(2):
        for run in outdated(session, runs):
            current_decision(session, run)
    if runs and run_ids is None:
        _work_out_checks(session, runs[0])


def _work_out_checks(session: Session, newest: Run) -> None:
    """While every run has its own sample no decision reads them, and one day a gate reads all."""
    for scored in judged_criteria(newest):
        with suppress(Refusal):
            judge_report(session, newest, scored.name)


def outdated(session: Session, runs: Sequence[Run]) -> list[Run]:
    evidence = Evidence(session)
    stored = stored_decisions(session, runs, evidence)
    current = {run_id for run_id, one in stored.items() if one.is_current}
    return [run for run in runs if can_be_decided(run, evidence) and run.id not in current]


def _decide(session: Session, run: Run) -> tuple[Standing, Reach]:
    expire_loaded(session, Queue, Sample, Reviewer, Project, Account)
    now = clock.now()
    try:
        result = gate(session, stored_policy(session, run.project, "release"), run)
    except Refusal as refusal:
        decision = None
        sentence = " ".join([refusal.message, *refusal.problems])
        rules = []
        notices = []
    else:
        decision = result.decision
        sentence = result.sentence
        rules = result.rules
        notices = [notice.sentence for notice in result.notices]
    standing = Standing(
        decision=decision,
        sentence=sentence,
        rules=list(map(RuleStanding.of, rules)),
        notices=notices,
        check_queues=sorted({rule.check_queue_id for rule in rules if rule.check_queue_id}),
        as_of=now,
        since=now,
    )
    return standing, reach_of(session, run, rules)


def reach_of(session: Session, run: Run, rules: list[RuleResult]) -> Reach:
    carried_from = sorted(session.scalars(_CARRIED_FROM, {"digest": run.digest}))
    on_a_judge = any(rule.read_from not in ("people", "check") for rule in rules)
    # A count takes in any queue's second reading of a carried case.
    counts = any(rule.unit == "failures" and rule.read_from == "people" for rule in rules)
    return Reach(carried_from, on_a_judge or (counts and bool(carried_from)))


def store_in_place_of(
    session: Session, name: str, replaced: str | None, version: str, result: dict[str, Any]
) -> bool:
    """False if another process got there first, so that a change is stored and noticed once."""
    values = {"version": version, "result": result, "computed_at": clock.now()}
    if replaced is None:
        return add_row_if_new(session, StoredStatistic, name=name, **values)
    unchanged = update(StoredStatistic).filter_by(name=name, version=replaced)
    return session.connection().execute(unchanged.values(values)).rowcount == 1
