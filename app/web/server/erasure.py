"""Erasing a text, anonymising an account, and the history of all that was removed."""

from flask import Blueprint, g, render_template, request
from flask.typing import ResponseReturnValue

from secondread.app.errors import Refusal
from secondread.app.removal import anonymity, erasure
from secondread.app.removal.history import removals
from secondread.app.removal.remains import empty_the_log
from secondread.app.web.shared import sizes
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import account_at, blindfold, db, viewer, workspace
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import forget_typed, page_of, text_of
from secondread.app.web.shared.long_work import long_if
from secondread.app.web.shared.once import repeatable

bp = Blueprint("erasure", __name__, url_prefix="/admin")
PAGE = "removal/erase.html"
DONE = "removal/done.html"


@bp.route("/erase", methods=["GET", "POST"])
@allow(Access.ADMIN)
@repeatable
@long_if(sizes.reads_large_database, "Searching for the text")
def page() -> ResponseReturnValue:
    """The search is posted, so that the text is in no address or log."""
    history = page_of(removals())
    if request.method == "GET":
        return render_template(PAGE, history=history)
    try:
        plan = plan_for_viewer(text_of("matching"))
    except Refusal as refusal:
        # The worker's reply is stored, and must not bring back a text that has been erased.
        if "long_request" in g:
            forget_typed(["matching"])
        return form_again(PAGE, refusal, history=history)
    if not plan.counts:
        forget_typed(["matching"])
    return render_template(PAGE, history=history, plan=plan, goes=erasure.describe_goes(db(), plan))


@bp.post("/erase/confirmed")
@allow(Access.ADMIN)
@long_if(sizes.reads_large_database, "Erasing the text")
def erase() -> ResponseReturnValue:
    plan = plan_for_viewer(text_of("matching"))
    erasure.erase(db(), plan, viewer())
    return render_template(DONE, title="The text is erased", stays=plan.stays, backups=plan.backups)


@bp.route("/people/<int:account_id>/anonymise", methods=["GET", "POST"])
@allow(Access.ADMIN)
@long_if(sizes.reads_large_database, "Anonymising the account")
def anonymise(account_id: int) -> ResponseReturnValue:
    account = account_at(account_id)
    if request.method == "GET":
        return render_template("removal/anonymise.html", account=account, effects=anonymity.EFFECTS)
    backups = anonymity.anonymise(db(), workspace().config, account, viewer())
    return render_template(DONE, title=f"The account is now {account.name}", backups=backups)


def plan_for_viewer(text: str) -> erasure.Erasure:
    """Where a text is found would tell a blind reviewer what a judge or a colleague wrote."""
    if "long_request" in g:
        # The worker has deleted the request that brought it the text.
        empty_the_log(db())
    if blindfold():
        raise blindfold().refusal()
    return erasure.plan_erasure(db(), workspace().config, text, g.get("long_request"))
