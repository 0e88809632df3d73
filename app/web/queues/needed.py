"""One button from an undecided run to the queue that decides it, with a first policy if need be."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from secondread.app.accounts.queries import active_accounts
from secondread.app.errors import Refusal
from secondread.app.files.cells import parse_number
from secondread.app.models import Run
from secondread.app.questions import Question
from secondread.app.queues.spec import read_question
from secondread.app.results.gate.report import GateResult
from secondread.app.results.gate.run_decision import purpose_of
from secondread.app.results.planning import needed_queue
from secondread.app.results.policy.drafts import DraftRule, draft_policy, draft_rules
from secondread.app.results.policy.versions import policy_history, save_policy
from secondread.app.runs.suite import Suite
from secondread.app.web.results.decisions import decision_on
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, run_at, viewer
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import text_of, whole_number
from secondread.app.web.shared.long_work import long_if

bp = Blueprint("needed_queue", __name__, url_prefix="/projects/<project>/runs/<run>/decide")


@bp.app_template_global()
def queue_to_offer(run: Run, baseline: Run | None, result: GateResult | None) -> dict[str, Any]:
    """What `queues/_needed.html` shows, if anything. No `result` means no policy."""
    drafts = [] if result else draft_rules(run, purpose_of(baseline))
    rules = needed_queue.rules_to_sample(result).values() if result else ()
    questions = [needed_queue.question_for(rule, bool(baseline)) for rule in rules]
    if not (drafts or questions) or not run.answered_count or Suite(run, baseline).unfinished:
        return {}
    return {
        "drafts": drafts,
        "questions": list(map(read_question, questions)),
        "accounts": active_accounts(db()),
        "reviewers": needed_queue.last_reviewers(db(), run.project) or [viewer().name],
    }


@bp.app_template_global()
def form_address(
    run: Run, baseline: Run | None, questions: Sequence[Question], sample: int | None = None
) -> str:
    """The queue form, filled in to ask these questions."""
    fields: dict[str, Any] = {"run": run.name, "baseline": baseline and baseline.name}
    fields |= {"sample": sample, "rows": list(range(2, len(questions) + 1))}
    for number, question in enumerate(questions, 1):
        row = f"_{number}" if number > 1 else ""
        fields |= {f"criterion{row}": question.name, f"question{row}": question.type}
        if question.type == "score":
            low, high = question.bounds
            fields |= {f"scale_low{row}": f"{low:g}", f"scale_high{row}": f"{high:g}"}
    return url_for("queue_form.new", project=run.project.name, **fields)


@bp.get("")
@allow(Access.ADMIN)
def offer(project: str, run: str) -> ResponseReturnValue:
    """The decision and the button, which a run's page loads after itself."""
    found = run_at(project, run)
    return render_template("runs/_standing.html", run=found, **decision_on(found, None))


@bp.post("")
@allow(Access.ADMIN)
@long_if(sizes.reads_large_run, "Opening the queue")
def open_(project: str, run: str) -> ResponseReturnValue:
    name = text_of("baseline")
    suite = Suite(run_at(project, run), run_at(project, name) if name else None)
    try:
        if not (reviewers := request.form.getlist("reviewers")):
            raise Refusal("Choose at least one person to read the answers.")
        if "first_policy" in request.form:
            _save_first_policy(suite)
        wanted = needed_queue.QueueFor(
            run=suite.run.name,
            baseline=name or None,
            reviewers=reviewers,
            candidates=whole_number("candidates") or 1,
        )
        queue, notices = needed_queue.open_needed(
            db(), suite.run.project, wanted, viewer(), text_of("rubric")
        )
    except Refusal as refusal:
        db().rollback()
        result = decision_on(suite.run, suite.baseline)["result"]
        values = {"run": suite.run, "baseline": suite.baseline, "result": result}
        return form_again("queues/needed.html", refusal, **values)
    for notice in notices:
        flash(notice)
    reads_too = viewer().id in [one.account_id for one in queue.reviewers]
    page = "reviewer.review" if reads_too and queue.is_serving else "queues.show"
    return redirect(url_for(page, queue_id=queue.id), 303)


def _save_first_policy(suite: Suite) -> None:
    project = suite.run.project
    purpose = purpose_of(suite.baseline)
    if db().scalar(policy_history(project, purpose).limit(1)):
        raise Refusal("The project has been given a policy in the meantime, so nothing was opened.")
    drafts = [
        replace(draft, threshold=_threshold(draft, typed))
        for number, draft in enumerate(draft_rules(suite.run, purpose))
        if (typed := text_of(f"threshold_{number}"))
    ]
    if not drafts:
        raise Refusal("Say how good is good enough, on at least one criterion.")
    save_policy(db(), project, purpose, draft_policy(drafts, purpose), viewer())


def _threshold(draft: DraftRule, typed: str) -> float:
    """A score, or else a percentage."""
    low, high = draft.scale or (0, 100)
    try:
        if low < (number := parse_number(typed.removesuffix("%"))) < high:
            return number if draft.scale else number / 100
    except ValueError:
        pass
    raise Refusal(f"“{draft.criterion}”: give a number above {low:g} and below {high:g}.")
