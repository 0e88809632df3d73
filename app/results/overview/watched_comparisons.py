"""Noticing that a comparison is decided. Two runs are compared once a queue or a script says so."""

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
from secondread.app.results.policy.versions import stored_policy

# The version of a comparison that was asked for, until the worker has decided it.
UNREAD = "unread"


def watch_comparison(session: Session, run: Run, baseline: Run) -> None:
    """Have its decisions announced, though it may never need a queue. Commits."""
    name = Subject(run, baseline).name
    if session.scalar(select(StoredStatistic.name).filter_by(name=name)):
        return
    try:
        store_in_place_of(session, name, None, UNREAD, {"decision": None})
        ask_once(session, "decide_comparisons", project_id=run.project_id)
        session.commit()
    except OperationalError:
        # A full disk must not stop a comparison, which otherwise only reads.
        session.rollback()


def decide_comparisons(session: Session, project_id: int) -> None:
    """The worker's task. Commits."""
    compared = queues_of(session.get_one(Project, project_id)).where(
        Queue.kind == QueueKind.MEASUREMENT,
        Queue.source != Source.LOCAL,
        Queue.status != QueueStatus.VOID,
        Queue.baseline_id.is_not(None),
    )
    subjects: dict[str, Subject] = {}
    for queue in session.scalars(compared.order_by(None).order_by(Queue.id.desc())).all():
        subject = Subject(queue.run, queue.baseline, queue.id)
        subjects.setdefault(subject.name, subject)
    version = Evidence(session).version_for_comparisons(project_id)
    if version is None:
        return
    session.expire_all()
    for place, subject in enumerate(subjects.values()):
        _decide(session, subject, version, newest=place == 0)
    for subject in stored_comparisons(session, project_id):
        if subject.name not in subjects:
            _decide(session, subject, version, newest=is_newest(session, subject.run))


def _decide(session: Session, subject: Subject, version: str, *, newest: bool) -> None:
    stored = select(StoredStatistic.version, StoredStatistic.result).filter_by(name=subject.name)
    before = session.execute(stored).first()
    if before and before.version == version:
        return
    policy_version = version.partition(":")[0]
    first_look = before is None or before.version == UNREAD
    news = is_news(session, subject, newest=newest, first_look=first_look)
    # An old one is read once under each policy, so that its decision is never taken for new.
    if before and not news and before.version.partition(":")[0] == policy_version:
        return
    run = subject.run
    try:
        policy = stored_policy(session, run.project, "compare")
        decision = gate(session, policy, run, subject.baseline, notices=False).decision
    except Refusal:
        decision = None
    result = {"decision": decision and decision.value}
    replaced = before.version if before else None
    is_stored = store_in_place_of(session, subject.name, replaced, version, result)
    if is_stored and not (before and before.result == result):
        notice_change(session, subject, decision, news=news)
    session.commit()
    if not is_stored:
        # The other process may have read older evidence.
        session.expire_all()
        _decide(session, subject, version, newest=newest)
