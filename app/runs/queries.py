from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from secondread.app.errors import NotFound
from secondread.app.models import Project, Run
from secondread.app.wording import examples


def runs_of(project: Project) -> Select[Run]:
    """Newest first."""
    return select(Run).where(Run.project_id == project.id, ~Run.staged).order_by(Run.id.desc())


def find_run(session: Session, project: Project, name: str) -> Run:
    run = session.scalar(runs_of(project).where(Run.name == name))
    if run is None:
        known = examples([run.name for run in session.scalars(runs_of(project))])
        hint = f"Its runs are: {known}." if known else "It has no runs yet."
        raise NotFound(f"Project '{project.name}' has no run named '{name}'. {hint}")
    return run
