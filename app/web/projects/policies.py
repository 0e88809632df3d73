"""The editor of a project's policy. It drafts from, tries on and leads back to the run in hand."""

from contextlib import suppress
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from secondread.app.errors import Refusal
from secondread.app.files.settings import validate
from secondread.app.models import Run
from secondread.app.projects import find_project
from secondread.app.results.gate.policy_trial import UnfitPolicy, can_try, suite_in_hand, try_policy
from secondread.app.results.policy import common_rules
from secondread.app.results.policy.common_rules import Choices
from secondread.app.results.policy.drafts import draft_rules, starting_policy
from secondread.app.results.policy.schema import Purpose
from secondread.app.results.policy.versions import policy_history, save_policy
from secondread.app.results.steps.progress import keep_all_up
from secondread.app.runs.first_fields import first_fields
from secondread.app.web.results.comparisons import decision_url
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, viewer
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import forget_typed, page_of, text_of
from secondread.app.web.shared.long_work import LongPass, long_at_first

bp = Blueprint("policies", __name__)
PAGE = "projects/policy.html"


@bp.route("/projects/<project>/policies/<any(release, compare):purpose>", methods=["GET", "POST"])
@allow(Access.ADMIN)
@long_at_first
def edit(project: str, purpose: Purpose) -> ResponseReturnValue:
    found = find_project(db(), project)
    asked = request.args
    suite = suite_in_hand(db(), found, purpose, asked.get("run", ""), asked.get("baseline", ""))
    trial = suite if suite and can_try(db(), suite, purpose) else None
    history = policy_history(found, purpose)
    latest = db().scalar(history.limit(1))
    in_hand = suite.run if suite else None
    values = {"project": found, "purpose": purpose, "trial": trial, "page": page_of(history, 20)}
    saved = latest.text if latest else None
    if request.method == "GET":
        text = saved or starting_policy(in_hand, purpose)
        return render_template(PAGE, **values, **_about(text, saved, in_hand, purpose))
    text = request.form.get("policy", "").replace("\r\n", "\n")
    if "untried" in request.form:
        trial = None
    try:
        text = _changed_by_the_form(text, in_hand)
        if "add" in request.form or "remove" in request.form:
            return render_template(PAGE, **values, **_about(text, saved, in_hand, purpose))
        notices = try_policy(db(), text, purpose, trial) if trial else []
        save_policy(db(), found, purpose, text, viewer())
    except Refusal as refusal:
        values |= _about(text, saved, in_hand, purpose)
        return form_again(PAGE, refusal, unfit=isinstance(refusal, UnfitPolicy), **values)
    db().commit()
    # Starting again would save it twice. The worker keeps the queues up too.
    with suppress(LongPass):
        keep_all_up(db())
    for message in ["Saved. Every decision in this project now reads this policy.", *notices]:
        flash(message)
    editor = url_for(".edit", project=project, purpose=purpose)
    return redirect(decision_url(trial) if trial else editor, 303)


def _changed_by_the_form(text: str, run: Run | None) -> str:
    """A rule that is filled in counts even if the policy is saved without adding it first."""
    if "remove" in request.form:
        text = common_rules.without_rule(text, request.form["remove"])
    elif "kind" in request.form:
        typed = {name: text_of(name) for name in Choices.model_fields if text_of(name)}
        choices = validate(Choices, typed, "The rule")
        if "add" in request.form or choices.are_made:
            text = common_rules.with_rule(text, choices, run)
            forget_typed(Choices.model_fields)
    forget_typed(["policy"])
    return text


def _about(text: str, saved: str | None, run: Run | None, purpose: Purpose) -> dict[str, Any]:
    usual = draft_rules(run, purpose)[0]
    scored = [criterion.name for criterion in run.criteria] if run else []
    return {
        "text": text,
        "unsaved": saved is not None and text != saved,
        "rules": common_rules.in_words(text, run),
        "criteria": list(
            dict.fromkeys([usual.criterion, *scored, *common_rules.criteria_in(text)])
        ),
        "fields": first_fields(db(), run) if run else [],
    }
