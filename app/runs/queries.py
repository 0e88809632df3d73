from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from secondread.app.errors import NotFound
from secondread.app.models import Project, Run
from secondread.app.wording import examples

IN_SIGHT = ~Run.staged & Run.deleted_at.is_(None)


def runs_of(project: Project) -> Select[Run]:
    """Newest first."""
    return select(Run).where(Run.project_id == project.id, IN_SIGHT).order_by(Run.id.desc())


def find_run(session: Session, project: Project, name: str) -> Run:
    run = session.scalar(runs_of(project).where(Run.name == name))
    if run is None:
        known = examples([run.name for run in session.scalars(runs_of(project))])
        hint = f"Its runs are: {known}." if known else "It has no runs yet."
        raise NotFound(f"Project '{project.name}' has no run named '{name}'. {hint}")
    return run


def checked_run(session: Session, project: Project, name: str) -> Run:
    """The run that a check of a judge names. The check stands even if that has been deleted."""
    return session.scalars(select(Run).filter_by(project_id=project.id, name=name)).one()
