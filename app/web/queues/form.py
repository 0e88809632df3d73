"""The form that opens a queue. It builds the same settings as a queue file."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import selectinload

from secondread.app.accounts.queries import active_accounts
from secondread.app.errors import Refusal
from secondread.app.files.settings import validate
from secondread.app.models import Project, Run, RunState
from secondread.app.projects import find_project
from secondread.app.queues.estimates import carry_of, cost_of
from secondread.app.queues.resolvers import NoResolver
from secondread.app.queues.spec import UNTIL_DECIDED, USUAL_BUDGET, QueueSpec
from secondread.app.results.planning.new_sample import plan_judge_check, plan_queue
from secondread.app.results.steps.goals import draft_for_policy, with_its_budget
from secondread.app.results.steps.progress import start_queue
from secondread.app.runs.case_filter import CaseFilter
from secondread.app.runs.queries import find_run, runs_of
from secondread.app.runs.suite import Suite
from secondread.app.web.queues.form_defaults import (
    first_question,
    follow_run,
    further_question,
    usual_sample,
)
from secondread.app.web.queues.form_fields import (
    lines_of,
    question_rows,
    submitted_coverage,
    submitted_questions,
)
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import blindfold, db, run_at, viewer
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import text_of, whole_number
from secondread.app.web.shared.long_work import long_at_first, long_if
from secondread.app.web.shared.once import repeatable

bp = Blueprint("queue_form", __name__, url_prefix="/projects/<project>/queues/new")
RUNS_OFFERED = 200
# The buttons that show the form again.
FORM_CHANGES = {"add_question", "remove_question", "show_cost", "run_chosen"}


def _opens_on_large_run(project: str) -> bool:
    return not FORM_CHANGES & set(request.form) and sizes.reads_large_run(project, text_of("run"))


@bp.get("")
@allow(Access.ADMIN)
def new(project: str) -> ResponseReturnValue:
    return render_template("queues/new.html", **_choices(find_project(db(), project)))


@bp.post("")
@allow(Access.ADMIN)
@long_if(_opens_on_large_run, "Opening the queue")
def create(project: str) -> ResponseReturnValue:
    found = find_project(db(), project)
    hidden = blindfold()
    followed = _follow_chosen_run(found)
    if FORM_CHANGES & set(request.form):
        costed = _cost(found) if "show_cost" in request.form else {}
        return render_template("queues/new.html", **_choices(found), **costed)
    try:
        if followed:
            raise Refusal(
                "You chose another run, so the question and the size now follow that one. "
                "Check them, and open the queue."
            )
        draft = draft_for_policy(db(), found, submitted_spec(), blindfold=hidden)
        queue = start_queue(db(), draft, viewer())
    except Refusal as refusal:
        no_resolver = isinstance(refusal, NoResolver)
        return form_again("queues/new.html", refusal, **_choices(found), no_resolver=no_resolver)
    for notice in draft.notices:
        flash(notice)
    return redirect(url_for("queues.show", queue_id=queue.id), 303)


def _follow_chosen_run(project: Project) -> bool:
    """Whether the form was filled in for another run, and changes with it."""
    previous = text_of("filled_for")
    chosen = text_of("run")
    if not previous or previous == chosen:
        return False
    return bool(follow_run(find_run(db(), project, previous), find_run(db(), project, chosen)))


@bp.post("/cost")
@allow(Access.ADMIN)
@repeatable
@long_at_first
def cost(project: str) -> ResponseReturnValue:
    return render_template("queues/_cost.html", **_cost(find_project(db(), project)))


def _cost(project: Project) -> dict[str, Any]:
    try:
        spec = with_its_budget(db(), project, submitted_spec())
        return {"cost": cost_of(db(), project, spec, blindfold()), "cost_problem": None}
    except Refusal as refusal:
        return {"cost": None, "cost_problem": refusal}


@bp.post("/plan")
@allow(Access.ADMIN)
@repeatable
@long_at_first
def plan(project: str) -> ResponseReturnValue:
    """Takes the whole form, whose rubric is too long for an address. It stores nothing."""
    try:
        values = _advice(project)
    except Refusal as refusal:
        values = {"problem": refusal.message}
    return render_template("planning/_advice.html", **values)


def _advice(project: str) -> dict[str, object]:
    run = run_at(project, text_of("run"))
    question = text_of("question")
    criterion = text_of("criterion")
    paired = question in ("preference", "paired_verdict")
    suite = Suite(run, run_at(project, text_of("baseline")) if paired else None, criterion)
    blindfold().check_figures(*suite.runs)
    guided = text_of("draw") != "uniform"
    per_case = whole_number("per_case")
    try:
        carry = carry_of(db(), run.project, submitted_spec())
    except Refusal:
        # The form's cost says what is wrong with it.
        carry = {}
    rules = plan_queue(db(), suite, question, guided=guided, labels_per_case=per_case, carry=carry)
    check = None
    scored = run.criterion(criterion)
    if scored and question == scored.question_type:
        check = plan_judge_check(db(), run, criterion, guided=guided, labels_per_case=per_case)
    return {"rules": rules, "check": check, "suite": suite}


def submitted_spec() -> QueueSpec:
    """The form holds the fields of every kind of queue. Those that it hides are not read."""
    kind = text_of("kind") or "measurement"
    question = text_of("question") or "verdict"
    names = ["name", "run", "rubric", "show", "deadline"]
    questions = submitted_questions(several=kind != "flagged")
    settings = {"kind": kind, "questions": questions, **submitted_coverage(kind == "measurement")}
    if question in ("preference", "paired_verdict"):
        names.append("baseline")
    if kind == "measurement":
        if text_of("sizing") == UNTIL_DECIDED:
            names.append("budget")
            checks_judge = bool(text_of("check_judge")) and "baseline" not in names
            settings |= {"sample": UNTIL_DECIDED, "check_judge": checks_judge}
        else:
            names.append("sample")
        settings["carry"] = not text_of("read_again")
        names += ["draw", *(["reading"] if question == "verdict" else [])]
    else:
        settings |= _picked_cases()
    if text_of("source") == "vendor":
        settings["vendor_annotators"] = lines_of("vendor_annotators")
    else:
        settings["reviewers"] = request.form.getlist("reviewers")
    settings |= _filled({name: name for name in names})
    settings["open_without_resolver"] = text_of("remedy") == "open"
    if text_of("remedy") == "one_each":
        settings |= {"num_annotators_per_item": 1, "reading": "unanimous"}
    return validate(QueueSpec, settings, "These settings")


def _picked_cases() -> dict[str, Any]:
    if text_of("pick") == "cases":
        return {"cases": lines_of("cases")}
    if text_of("pick") == "filter":
        fields = {key: f"filter_{key}" for key in CaseFilter.model_fields}
        return {"filter": _filled({"criterion": "criterion"}) | _filled(fields)}
    return {}


def _filled(fields: dict[str, str]) -> dict[str, str]:
    return {key: text for key, name in fields.items() if (text := text_of(name))}


def _choices(project: Project) -> dict[str, Any]:
    complete = runs_of(project).where(Run.status == RunState.COMPLETE)
    complete = complete.options(selectinload(Run.criteria))
    runs = list(db().scalars(complete.limit(RUNS_OFFERED)))
    asked_for = Run.name.in_([request.values.get(key, "") for key in ("run", "baseline")])
    runs += [run for run in db().scalars(complete.where(asked_for)) if run not in runs]
    run = next((run for run in runs if run.name == request.values.get("run")), runs and runs[0])
    return {
        "project": project,
        "runs": runs,
        "run": run,
        "criteria": list(dict.fromkeys(one.name for run in runs for one in run.criteria)),
        "first_question": first_question,
        "further_question": further_question,
        "usual_sample": usual_sample,
        "usual_budget": USUAL_BUDGET,
        "rows": question_rows(),
        "accounts": active_accounts(db()),
    }
