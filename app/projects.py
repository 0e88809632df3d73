from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.errors import NotFound, Refusal
from secondread.app.models import Project
from secondread.app.names import clean_name
from secondread.app.wording import examples

MAX_REVIEWERS_PER_CASE = 20


def all_projects(session: Session) -> list[Project]:
    return list(session.scalars(select(Project).order_by(Project.name)))


def find_project(session: Session, name: str) -> Project:
    project = session.scalar(select(Project).where(Project.name == name))
    if project is None:
        known = examples([project.name for project in all_projects(session)])
        raise NotFound(f"There is no project named '{name}'. The projects are: {known}.")
    return project


def add_project(session: Session, name: str) -> Project:
    name = clean_name(name, "project", in_address=True)
    if session.scalar(select(Project.id).where(Project.name == name)):
        raise Refusal(f"There is already a project named '{name}'.")
    project = Project(name=name)
    session.add(project)
    session.flush()
    return project


def require_reviewers(project: Project, count: int) -> None:
    """Applies to queues opened from now on: an open sample's reading never changes."""
    if not 1 <= count <= MAX_REVIEWERS_PER_CASE:
        raise Refusal(f"Reviewers per case must be from 1 to {MAX_REVIEWERS_PER_CASE}.")
    project.reviewers_per_case = count
