"""A project's webhooks, and their log."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from secondread.app.errors import Refusal
from secondread.app.models import Project
from secondread.app.notices import webhooks
from secondread.app.projects import find_project
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, workspace
from secondread.app.web.shared.errors import form_again
from secondread.app.web.shared.forms import forget_typed, page_of, text_of

bp = Blueprint("webhooks", __name__, url_prefix="/projects/<project>/webhooks")
PAGE = "webhooks/index.html"


@bp.get("")
@allow(Access.ADMIN)
def index(project: str) -> ResponseReturnValue:
    return render_template(PAGE, **_page(find_project(db(), project)))


@bp.post("")
@allow(Access.ADMIN)
def add(project: str) -> ResponseReturnValue:
    found = find_project(db(), project)
    try:
        webhook = webhooks.add_webhook(db(), workspace().config, found, text_of("url"))
    except Refusal as refusal:
        return form_again(PAGE, refusal, **_page(found))
    db().commit()
    forget_typed()
    # No redirect, which would carry the secret in the cookie.
    return render_template(PAGE, secret=webhook.secret, **_page(found))


@bp.post("/<int:webhook_id>/test")
@allow(Access.ADMIN)
def test(project: str, webhook_id: int) -> ResponseReturnValue:
    webhook = webhooks.find_webhook(db(), find_project(db(), project), webhook_id)
    webhooks.add_delivery(db(), webhook)
    return _done(project, "The worker is sending a test. The log says how it went.")


@bp.post("/<int:webhook_id>/remove")
@allow(Access.ADMIN)
def remove(project: str, webhook_id: int) -> ResponseReturnValue:
    webhook = webhooks.find_webhook(db(), find_project(db(), project), webhook_id)
    webhooks.remove_webhook(db(), webhook)
    return _done(project, "The webhook is removed.")


def _page(project: Project) -> dict[str, Any]:
    page = page_of(webhooks.log_of(project), webhooks.LOG_PAGE)
    own = webhooks.webhooks_of(db(), project)
    return {
        "project": project,
        "webhooks": {one.id: webhooks.WebhookDescription.of(one) for one in own},
        "page": page,
        "log": list(map(webhooks.LogEntry.of, page.rows)),
    }


def _done(project: str, message: str) -> ResponseReturnValue:
    db().commit()
    flash(message)
    return redirect(url_for(".index", project=project), 303)
