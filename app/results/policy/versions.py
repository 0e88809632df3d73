"""The policies that a project keeps, with their history."""

from dataclasses import dataclass

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from secondread.app.errors import NotFound, Refusal
from secondread.app.models import Account, PolicyVersion, Project
from secondread.app.results.policy.schema import Policy, Purpose, parse_policy


@dataclass(frozen=True)
class PolicyText:
    text: str
    # What errors call it: a file's name, or the project's policy.
    source: str

    def parse(self, purpose: Purpose) -> Policy:
        return parse_policy(self.text, self.source, purpose)


def policy_history(project: Project, purpose: Purpose) -> Select[PolicyVersion]:
    """Newest first."""
    versions = select(PolicyVersion).filter_by(project_id=project.id, purpose=purpose)
    return versions.order_by(PolicyVersion.id.desc())


def stored_policy(session: Session, project: Project, purpose: Purpose) -> PolicyText:
    latest = session.scalar(policy_history(project, purpose).limit(1))
    if latest is None:
        raise NotFound(f"Project '{project.name}' has no {purpose} policy yet.")
    return PolicyText(latest.text, f"The {purpose} policy of project '{project.name}'")


def confidence_of(session: Session, project: Project, purpose: Purpose) -> float:
    """That of the project's policy, or the usual one if it has none."""
    try:
        policy = stored_policy(session, project, purpose).parse(purpose)
    except Refusal:
        policy = Policy(rules=[])
    return policy.confidence_level


def save_policy(
    session: Session, project: Project, purpose: Purpose, text: str, by: Account | None
) -> None:
    text = text.replace("\r\n", "\n")
    parse_policy(text, "The policy", purpose)
    author_id = by.id if by else None
    session.add(
        PolicyVersion(project_id=project.id, purpose=purpose, text=text, author_id=author_id)
    )
