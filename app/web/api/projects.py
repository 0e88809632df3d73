from typing import Any

from flask import Blueprint

from app.files.settings import Settings
from app.models import Project
from app.projects import add_project, all_projects, find_project
from app.results.policies import save_policy, stored_policy
from app.results.policy import Purpose
from app.web.access import Access, allow
from app.web.api import replies
from app.web.api.bodies import json_body
from app.web.api.described import describe
from app.web.context import db, viewer

bp = Blueprint("projects", __name__, url_prefix="/projects")
POLICY = "/<project>/policies/<any(release, compare):purpose>"


class NewProject(Settings):
    name: str


class PolicyYaml(Settings):
    policy: str


@bp.get("")
@allow(Access.ADMIN)
@describe(replies.Projects)
def index() -> dict[str, Any]:
    """List the projects."""
    return {"projects": [_described(project) for project in all_projects(db())]}


@bp.post("")
@allow(Access.ADMIN)
@describe(replies.Project, takes=NewProject, status=201)
def add() -> tuple[dict[str, Any], int]:
    """Add a project."""
    project = add_project(db(), json_body(NewProject).name)
    db().commit()
    return _described(project), 201


@bp.get(POLICY)
@allow(Access.ADMIN)
@describe(PolicyYaml)
def policy(project: str, purpose: Purpose) -> dict[str, Any]:
    """Read a project's policy."""
    return {"policy": stored_policy(db(), find_project(db(), project), purpose).text}


@bp.put(POLICY)
@allow(Access.ADMIN)
@describe(PolicyYaml, takes=PolicyYaml)
def save(project: str, purpose: Purpose) -> dict[str, Any]:
    """Save a new version of a project's policy."""
    save_policy(db(), find_project(db(), project), purpose, json_body(PolicyYaml).policy, viewer())
    db().commit()
    return policy(project, purpose)


def _described(project: Project) -> dict[str, Any]:
    return {"name": project.name, "reviewers_per_case": project.reviewers_per_case}
