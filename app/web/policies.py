from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from app.errors import Refusal
from app.projects import find_project
from app.results.policies import policy_history, save_policy, starting_policy
from app.results.policy import Purpose
from app.runs.finding import runs_of
from app.web.access import Access, allow
from app.web.context import db, viewer
from app.web.errors import form_again
from app.web.forms import page_of

bp = Blueprint("policies", __name__)


@bp.route("/projects/<project>/policies/<any(release, compare):purpose>", methods=["GET", "POST"])
@allow(Access.ADMIN)
def edit(project: str, purpose: Purpose) -> ResponseReturnValue:
    found = find_project(db(), project)
    history = policy_history(found, purpose)
    latest = db().scalar(history.limit(1))
    text = latest.text if latest else starting_policy(db().scalar(runs_of(found).limit(1)), purpose)
    values = {"project": found, "purpose": purpose, "text": text, "page": page_of(history, 20)}
    if request.method == "GET":
        return render_template("projects/policy.html", **values)
    try:
        save_policy(db(), found, purpose, request.form.get("policy", ""), viewer())
    except Refusal as refusal:
        return form_again("projects/policy.html", refusal, **values)
    db().commit()
    flash("Saved. Every decision in this project now reads this policy.")
    return redirect(url_for(".edit", project=project, purpose=purpose), 303)
