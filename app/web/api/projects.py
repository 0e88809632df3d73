from contextlib import suppress
from typing import Any

from flask import Blueprint

from secondread.app.files.settings import Settings
from secondread.app.models import Project
from secondread.app.projects import add_project, all_projects, find_project
from secondread.app.results.gate.policy_trial import UnfitPolicy, can_try, suite_in_hand, try_policy
from secondread.app.results.overview.report import RUNS_SHOWN, overview
from secondread.app.results.policy.schema import Purpose
from secondread.app.results.policy.versions import save_policy, stored_policy
from secondread.app.results.steps.progress import keep_all_up
from secondread.app.runs.queries import runs_of
from secondread.app.web.api import replies
from secondread.app.web.api.bodies import json_body
from secondread.app.web.api.openapi import describe
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, viewer
from secondread.app.web.shared.forms import page_of
from secondread.app.web.shared.long_work import LongPass, long_at_first

bp = Blueprint("projects", __name__, url_prefix="/projects")
POLICY = "/<project>/policies/<any(release, compare):purpose>"


class NewProject(Settings):
    name: str


class PolicyYaml(Settings):
    policy: str


class SavedPolicy(PolicyYaml):
    notices: list[str]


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


@bp.get("/<project>/overview")
@allow(Access.ADMIN)
@describe(replies.Overview, query={"page": "From 1. Or follow `next`."})
def decisions(project: str) -> dict[str, Any]:
    """List each run's decision under the project's release policy, newest first."""
    found = find_project(db(), project)
    page = page_of(runs_of(found), RUNS_SHOWN)
    return {**overview(db(), found, page.rows, blindfold()).as_json(), "next": page.next_url}


@bp.get(POLICY)
@allow(Access.ADMIN)
@describe(PolicyYaml)
def policy(project: str, purpose: Purpose) -> dict[str, Any]:
    """Read a project's policy."""
    return {"policy": stored_policy(db(), find_project(db(), project), purpose).text}


@bp.put(POLICY)
@allow(Access.ADMIN)
@describe(SavedPolicy, takes=PolicyYaml)
@long_at_first
def save(project: str, purpose: Purpose) -> dict[str, Any]:
    """Save a new version of a project's policy. `notices` says how it fares on the latest run."""
    found = find_project(db(), project)
    text = json_body(PolicyYaml).policy
    suite = suite_in_hand(db(), found, purpose)
    notices = []
    try:
        if suite and can_try(db(), suite, purpose):
            notices = try_policy(db(), text, purpose, suite)
    except UnfitPolicy as unfit:
        notices = [unfit.message, *unfit.problems]
    save_policy(db(), found, purpose, text, viewer())
    db().commit()
    # Starting again would save it twice. The worker keeps the queues up too.
    with suppress(LongPass):
        keep_all_up(db())
    return {**policy(project, purpose), "notices": notices}


def _described(project: Project) -> dict[str, Any]:
    return {"name": project.name, "reviewers_per_case": project.reviewers_per_case}
