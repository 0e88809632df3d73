"""The one queue that a policy needs on a run, set up as the project's earlier queues were."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread.app.errors import Conflict
from secondread.app.files.settings import Settings, validate
from secondread.app.labels.blind_viewers import blindfold_of
from secondread.app.models import Account, Project, Queue, QueueKind, QueueStatus, Sample, Source
from secondread.app.projects import lock_project
from secondread.app.queues.queries import queues_of
from secondread.app.queues.settings import settings_of
from secondread.app.queues.spec import UNTIL_DECIDED, Names, QueueSpec
from secondread.app.results.gate.candidates import shared_among
from secondread.app.results.gate.report import GateResult, RuleResult
from secondread.app.results.gate.run_decision import gate
from secondread.app.results.steps.goals import draft_for_policy, policy_of
from secondread.app.results.steps.progress import start_queue
from secondread.app.runs.queries import find_run
from secondread.app.runs.suite import Suite


class QueueFor(Settings):
    run: str
    baseline: str | None = None
    reviewers: Names | None = Field(default=None, description="By default, the last queue's.")
    policy: str | None = Field(
        default=None, description="A policy's text. By default, the project's."
    )
    candidates: int = Field(default=1, description="How many share a comparison's error rate.")


def rules_to_sample(result: GateResult) -> dict[str, RuleResult]:
    """By criterion, the first rule that waits for a new sample on it."""
    waiting: dict[str, RuleResult] = {}
    for rule in result.rules:
        if rule.next_step and rule.next_step.action == "sample":
            waiting.setdefault(rule.criterion, rule)
    return waiting


def question_for(rule: RuleResult, paired: bool) -> dict[str, Any]:
    """People's paired verdicts decide a comparison, whether or not its judge is checked."""
    asked = rule.next_step.question if rule.next_step else None
    if paired and asked != "preference":
        asked = "paired_verdict"
    scale = {"scale": rule.bounds} if asked == "score" else {}
    return {"name": rule.criterion, "type": asked, **scale}


def last_reviewers(session: Session, project: Project) -> list[str]:
    """Of the project's last measurement queue with members, those who are still active."""
    queue = _last_queue(session, project, Queue.source == Source.MEMBERS)
    accounts = [one.account for one in queue.reviewers if one.account] if queue else []
    return [account.name for account in accounts if account.active]


def open_needed(
    session: Session, project: Project, wanted: QueueFor, by: Account | None, rubric: str = ""
) -> tuple[Queue, list[str]]:
    """Open it, and give its notices. Of two who ask at once, the second is refused."""
    baseline = find_run(session, project, wanted.baseline) if wanted.baseline else None
    suite = Suite(find_run(session, project, wanted.run), baseline)
    on_suite = select(func.count(Queue.id)).filter_by(
        run_id=suite.run.id, baseline_id=baseline and baseline.id, kind=QueueKind.MEASUREMENT
    )
    before = session.scalar(on_suite)
    spec = needed_spec(session, suite, wanted, by)
    spec.rubric = rubric or spec.rubric
    draft = draft_for_policy(session, project, spec)
    # The lock comes last, because drawing from a large run would keep other writers waiting.
    lock_project(session, project)
    if session.scalar(on_suite) != before:
        raise Conflict("Someone has just opened a queue on this run, so no other was opened.")
    return start_queue(session, draft, by), draft.notices


def needed_spec(
    session: Session, suite: Suite, wanted: QueueFor, by: Account | None = None
) -> QueueSpec:
    project = suite.run.project
    baseline = suite.baseline
    policy = policy_of(session, suite, wanted.policy)
    is_shared = baseline is not None and wanted.candidates > 1
    if is_shared:
        policy = shared_among(policy, wanted.candidates)
    result = gate(session, policy, suite.run, baseline, notices=False)
    rules = rules_to_sample(result).values()
    if not rules:
        # A step such as "Resolve 1 case" would tell a blind admin what a colleague said.
        if by and (blindfold := blindfold_of(session, by)):
            result = gate(session, policy, suite.run, baseline, blindfold=blindfold, notices=False)
        steps = [f"{one.id}: {one.next_step.text}" for one in result.rules if one.next_step]
        raise Conflict(f"No rule waits for a new queue. {result.sentence}", steps)
    reviewers = wanted.reviewers or last_reviewers(session, project)
    questions = [question_for(rule, bool(suite.baseline)) for rule in rules]
    asked_in = [_last_to_ask(session, project, question) for question in questions]
    last = max(filter(None, asked_in), key=lambda queue: queue.id, default=None)
    checks_judge = any(rule.next_step and rule.next_step.check_judge for rule in rules)
    settings = {
        "run": wanted.run,
        "baseline": wanted.baseline,
        "questions": [
            _as_before(question, queue, last)
            for question, queue in zip(questions, asked_in, strict=True)
        ],
        "sample": UNTIL_DECIDED,
        "policy": policy.text if is_shared else wanted.policy,
        "check_judge": checks_judge and not suite.baseline,
        "reviewers": reviewers,
    }
    if last:
        settings |= _settings_to_keep(last, questions, len(reviewers))
    return validate(QueueSpec, settings, "The queue")


def _last_queue(session: Session, project: Project, *where: Any) -> Queue | None:
    counted = (Queue.kind == QueueKind.MEASUREMENT, Queue.status != QueueStatus.VOID)
    return session.scalar(queues_of(project).where(*counted, *where).limit(1))


def _last_to_ask(session: Session, project: Project, question: dict[str, Any]) -> Queue | None:
    same = (Sample.criterion == question["name"]) & (Sample.question_type == question["type"])
    return _last_queue(session, project, Queue.samples.any(same))


def _as_before(
    question: dict[str, Any], asked_in: Queue | None, last: Queue | None
) -> dict[str, Any]:
    """In its earlier words. The rubric of a queue other than the last becomes its own."""
    if asked_in is None or last is None:
        return question
    earlier = settings_of(asked_in).question_named(question["name"])
    if question.get("scale", earlier.bounds) != earlier.bounds:
        return question
    shared = "" if asked_in.rubric == last.rubric else asked_in.rubric
    return earlier.model_dump() | {"rubric": "\n\n".join(filter(None, [shared, earlier.rubric]))}


def _settings_to_keep(
    last: Queue, questions: Sequence[dict[str, Any]], reviewers: int
) -> dict[str, Any]:
    """Labels are carried only between queues that ask alike, so these stay as they were."""
    before = settings_of(last)
    kept: dict[str, Any] = {"rubric": last.rubric, "show": list(before.show)}
    if last.source == Source.MEMBERS and 1 < before.due <= reviewers:
        kept["num_annotators_per_item"] = before.due
        if before.majority and all(question["type"] == "verdict" for question in questions):
            kept["reading"] = "majority"
    return kept
