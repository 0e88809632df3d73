"""The worker's task that announces a project's notices."""

from sqlalchemy.orm import Session

from secondread.app.models import Project
from secondread.app.notices.announcements import announce_due
from secondread.app.notices.pending import due_notices
from secondread.app.results.overview.stored_decisions import current_decision
from secondread.app.results.overview.watched_comparisons import decide_comparisons


def announce(session: Session, project_id: int) -> None:
    """Decide again first: a label may have been undone, and a stop comes with its decision."""
    due = session.scalars(due_notices().filter_by(project_id=project_id)).all()
    runs = {notice.run for notice in due if not (notice.baseline_id or notice.run.deleted_at)}
    has_comparison = any(notice.baseline_id for notice in due)
    for run in sorted(runs, key=lambda run: run.id):
        current_decision(session, run)
    if has_comparison:
        decide_comparisons(session, project_id)
    announce_due(session, session.get_one(Project, project_id))
