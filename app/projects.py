from collections.abc import Iterable, Sequence
from hashlib import sha256

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from secondread.app.errors import NotFound, Refusal
from secondread.app.models import Project, Queue, Run
from secondread.app.names import clean_name, folded
from secondread.app.wording import examples

DEFAULT_PROJECT = "default"
MAX_REVIEWERS_PER_CASE = 20
# Each has a digit for its key.
MOST_REASONS = 9
LONGEST_REASON = 60


def all_projects(session: Session) -> list[Project]:
    return list(session.scalars(select(Project).filter_by(deleted_at=None).order_by(Project.name)))


def find_project(session: Session, name: str) -> Project:
    project = session.scalar(select(Project).filter_by(name=name, deleted_at=None))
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
    # Deleting a project and adding it again must not give its judges a clean record.
    namesakes = select(Project.id).filter_by(former_name=name_digest(name))
    for model in (Run, Queue):
        left = update(model).where(model.project_id.in_(namesakes))
        session.execute(left.values(project_id=project.id))
    return project


def name_digest(name: str) -> str:
    return sha256(name.encode()).hexdigest()


def require_reviewers(project: Project, count: int) -> None:
    """Applies to queues opened from now on: an open sample's reading never changes."""
    if not 1 <= count <= MAX_REVIEWERS_PER_CASE:
        raise Refusal(f"Reviewers per case must be from 1 to {MAX_REVIEWERS_PER_CASE}.")
    project.reviewers_per_case = count


def set_reasons(project: Project, written: Iterable[str]) -> None:
    """Replace the list. Cases keep the reasons that they were given."""
    reasons = [" ".join(text.split()) for text in written if text.strip()]
    if len(reasons) > MOST_REASONS:
        raise Refusal(f"A list has at most {MOST_REASONS} reasons, one for each digit key.")
    for place, reason in enumerate(reasons):
        if len(reason) > LONGEST_REASON or not reason.isprintable():
            raise Refusal(f"Reason {place + 1} must be at most {LONGEST_REASON} plain characters.")
        if ";" in reason or reason.isdecimal():
            raise Refusal(
                f"“{reason}” cannot be a reason: in a sheet, a number names a reason "
                "and a semicolon stands between two."
            )
        if folded(reason) in map(folded, reasons[:place]):
            raise Refusal(f"“{reason}” is in the list twice.")
    project.reasons = reasons or None


def listed_reason(reasons: Sequence[str] | None, written: str) -> str:
    """The reason as the project's list spells it."""
    for reason in reasons or ():
        if folded(reason) == folded(written):
            return reason
    known = f"They are: {'; '.join(reasons)}." if reasons else "It has none yet."
    raise Refusal(f"“{written[:LONGEST_REASON]}” is not one of the project's reasons. {known}")


def lock_project(session: Session, project: Project) -> None:
    """Others who ask for the project's lock wait until the commit."""
    session.execute(update(Project).filter_by(id=project.id).values(name=Project.name))
