"""Noticing that a comparison is decided. A queue is what says that two runs are being compared."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.models import Project, Queue, QueueKind, QueueStatus, Source, StoredStatistic
from secondread.app.queues.queries import queues_of
from secondread.app.results.gate.run_decision import gate
from secondread.app.results.overview.evidence_versions import Evidence
from secondread.app.results.overview.news import Subject, is_news, notice_change
from secondread.app.results.overview.stored_decisions import store_in_place_of
from secondread.app.results.policy.versions import stored_policy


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


def _decide(session: Session, subject: Subject, version: str, *, newest: bool) -> None:
    stored = select(StoredStatistic.version, StoredStatistic.result).filter_by(name=subject.name)
    before = session.execute(stored).first()
    if before and before.version == version:
        return
    policy_version = version.partition(":")[0]
    news = is_news(session, subject, newest=newest, first_look=before is None)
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
