"""Noticing that a comparison is decided. Two runs are compared once a queue or a script says so."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from secondread.app.background import ask_once
from secondread.app.errors import Refusal
from secondread.app.models import (
    Project,
    Queue,
    QueueKind,
    QueueStatus,
    Run,
    Source,
    StoredStatistic,
)
from secondread.app.queues.queries import queues_of
from secondread.app.results.gate.candidates import shared_among
from secondread.app.results.gate.run_decision import gate
from secondread.app.results.overview.evidence_versions import Evidence
from secondread.app.results.overview.news import (
    Subject,
    is_newest,
    is_news,
    notice_change,
    stored_comparisons,
)
from secondread.app.results.overview.stored_decisions import store_in_place_of
from secondread.app.results.policy.versions import PolicyText, stored_policy

# How the version of a comparison that was asked for starts, until the worker has decided it.
UNREAD = "unread"


def watch_comparisons(
    session: Session, policy: PolicyText, runs: Sequence[Run], baseline: Run
) -> None:
    """Have the decisions on these candidates announced, though they may need no queue. Commits.

    A notice is then held to the level at which they were read, and never again to a laxer one.
    """
    candidates = max(len(runs), policy.parse("compare").candidates)
    try:
        if [run for run in runs if _watch(session, Subject(run, baseline), candidates)]:
            ask_once(session, "decide_comparisons", project_id=baseline.project_id)
            session.commit()
    except OperationalError:
        # A full disk must not stop a comparison, which otherwise only reads.
        session.rollback()


def _watch(session: Session, subject: Subject, candidates: int) -> bool:
    """Whether it has to be decided."""
    while True:
        before = _stored(session, subject)
        if before and before.candidates >= candidates:
            return False
        result = {"decision": before and before.decision, "candidates": candidates}
        replaced = before.version if before else None
        if store_in_place_of(session, subject.name, replaced, f"{UNREAD} {candidates}", result):
            return True


class _Stored(NamedTuple):
    version: str
    decision: str | None
    # The most runs that it has been known to share its error rate among.
    candidates: int


def _stored(session: Session, subject: Subject) -> _Stored | None:
    stored = select(StoredStatistic.version, StoredStatistic.result).filter_by(name=subject.name)
    row = session.execute(stored).first()
    if row is None:
        return None
    return _Stored(row.version, row.result["decision"], row.result.get("candidates", 1))


def _candidates_in(queue: Queue) -> int:
    """A queue that was opened from a table of candidates has their number in its policy."""
    try:
        return PolicyText(queue.policy, "").parse("compare").candidates if queue.policy else 1
    except Refusal:
        return 1


def decide_comparisons(session: Session, project_id: int) -> None:
    """The worker's task. Commits."""
    compared = queues_of(session.get_one(Project, project_id)).where(
        Queue.kind == QueueKind.MEASUREMENT,
        Queue.source != Source.LOCAL,
        Queue.status != QueueStatus.VOID,
        Queue.baseline_id.is_not(None),
    )
    subjects: dict[str, Subject] = {}
    among: dict[str, int] = {}
    for queue in session.scalars(compared.order_by(None).order_by(Queue.id.desc())).all():
        subject = Subject(queue.run, queue.baseline, queue.id)
        subjects.setdefault(subject.name, subject)
        among[subject.name] = max(among.get(subject.name, 1), _candidates_in(queue))
    version = Evidence(session).version_for_comparisons(project_id)
    if version is None:
        return
    session.expire_all()
    for place, subject in enumerate(subjects.values()):
        _decide(session, subject, version, among[subject.name], newest=place == 0)
    for subject in stored_comparisons(session, project_id):
        if subject.name not in subjects:
            _decide(session, subject, version, 1, newest=is_newest(session, subject.run))


def _decide(
    session: Session, subject: Subject, version: str, candidates: int, *, newest: bool
) -> None:
    before = _stored(session, subject)
    if before and before.version == version:
        return
    policy_version = version.partition(":")[0]
    first_look = before is None or (before.version.startswith(UNREAD) and not before.decision)
    news = is_news(session, subject, newest=newest, first_look=first_look)
    # An old one is read once under each policy, so that its decision is never taken for new.
    if before and not news and before.version.partition(":")[0] == policy_version:
        return
    run = subject.run
    candidates = max(candidates, before.candidates if before else 1)
    try:
        policy = shared_among(stored_policy(session, run.project, "compare"), candidates)
        decision = gate(session, policy, run, subject.baseline, notices=False).decision
    except Refusal:
        decision = None
    result = {"decision": decision and decision.value, "candidates": candidates}
    replaced = before.version if before else None
    is_stored = store_in_place_of(session, subject.name, replaced, version, result)
    if is_stored and not (before and before.decision == result["decision"]):
        notice_change(session, subject, decision, news=news)
    session.commit()
    if not is_stored:
        # The other process may have read older evidence.
        session.expire_all()
        _decide(session, subject, version, candidates, newest=newest)
