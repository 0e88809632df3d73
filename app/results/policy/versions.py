"""The policies that a project keeps, with their history."""

import json
from dataclasses import dataclass

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from secondread.app.errors import NotFound
from secondread.app.models import Account, PolicyVersion, Project, Run
from secondread.app.results.policy.schema import Policy, Purpose, parse_policy
from secondread.app.runs.usual_criterion import people_scale, usual_criterion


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


def save_policy(
    session: Session, project: Project, purpose: Purpose, text: str, by: Account | None
) -> None:
    text = text.replace("\r\n", "\n")
    parse_policy(text, "The policy", purpose)
    author_id = by.id if by else None
    session.add(
        PolicyVersion(project_id=project.id, purpose=purpose, text=text, author_id=author_id)
    )


def starting_policy(run: Run | None, purpose: Purpose) -> str:
    """A first draft for the editor, on a criterion that the run has."""
    name = usual_criterion(run) if run else "correct"
    judged = run.criterion(name) if run else None
    name = name if name.isidentifier() else json.dumps(name)
    if purpose == "release" and judged and judged.numeric:
        low, high = people_scale(judged)
        metric = f"id: people, type: human_score, criterion: {name}, scale: [{low:g}, {high:g}]"
        rule = "id: good-enough"
        ask = f"min: {low + 0.75 * (high - low):g}"
    elif purpose == "release":
        metric = f"id: people, type: human_rate, criterion: {name}"
        rule = "id: good-enough"
        ask = "min: 0.75"
    else:
        metric = f"id: people, type: human_difference, criterion: {name}"
        rule = "id: no-worse"
        ask = "kind: non_inferiority, margin: 0.05"
    return (
        f"version: 1\nconfidence_level: 0.95\nmetrics:\n  - {{{metric}}}\n"
        f"rules:\n  - {{{rule}, metric: people, {ask}}}\n"
    )
