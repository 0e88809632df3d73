"""The editor of a project's policy. It drafts from, tries on and leads back to the run in hand."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from secondread.app.errors import Refusal
from secondread.app.projects import find_project
from secondread.app.results.gate.policy_trial import UnfitPolicy, can_try, suite_in_hand, try_policy
from secondread.app.results.policy.drafts import starting_policy
from secondread.app.results.policy.schema import Purpose
from secondread.app.results.policy.versions import policy_history, save_policy
from secondread.app.results.steps.progress import keep_all_up
from secondread.app.runs.suite import Suite
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, viewer
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import page_of
from secondread.app.web.shared.template_filters import run_url

bp = Blueprint("policies", __name__)
PAGE = "projects/policy.html"


@bp.route("/projects/<project>/policies/<any(release, compare):purpose>", methods=["GET", "POST"])
@allow(Access.ADMIN)
def edit(project: str, purpose: Purpose) -> ResponseReturnValue:
    found = find_project(db(), project)
    asked = request.args
    suite = suite_in_hand(db(), found, purpose, asked.get("run", ""), asked.get("baseline", ""))
    trial = suite if suite and can_try(db(), suite, purpose) else None
    history = policy_history(found, purpose)
    latest = db().scalar(history.limit(1))
    values = {
        "project": found,
        "purpose": purpose,
        "text": latest.text if latest else starting_policy(suite.run if suite else None, purpose),
        "trial": trial,
        "page": page_of(history, 20),
    }
    if request.method == "GET":
        return render_template(PAGE, **values)
    text = request.form.get("policy", "")
    if "untried" in request.form:
        trial = None
    try:
        notices = try_policy(db(), text, purpose, trial) if trial else []
        save_policy(db(), found, purpose, text, viewer())
    except Refusal as refusal:
        return form_again(PAGE, refusal, unfit=isinstance(refusal, UnfitPolicy), **values)
    db().commit()
    keep_all_up(db())
    for message in ["Saved. Every decision in this project now reads this policy.", *notices]:
        flash(message)
    editor = url_for(".edit", project=project, purpose=purpose)
    return redirect(_decision_url(trial) if trial else editor, 303)


def _decision_url(suite: Suite) -> str:
    if suite.baseline:
        return run_url("comparisons.show", suite.run, baseline=suite.baseline.name)
    return run_url("decisions.release", suite.run)
