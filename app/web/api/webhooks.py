from typing import Any

from flask import Blueprint
from pydantic import BaseModel

from secondread.app.files.settings import Settings
from secondread.app.notices import webhooks
from secondread.app.notices.webhooks import LogEntry, WebhookDescription
from secondread.app.projects import find_project
from secondread.app.web.api.bodies import json_body
from secondread.app.web.api.openapi import describe
from secondread.app.web.shared.access import Access, allow
from secondread.app.web.shared.context import db, workspace
from secondread.app.web.shared.forms import page_of

bp = Blueprint("webhooks", __name__, url_prefix="/projects/<project>/webhooks")


class NewWebhook(Settings):
    url: str


class AddedWebhook(WebhookDescription):
    secret: str


class Webhooks(BaseModel):
    webhooks: list[WebhookDescription]


class WebhookLog(BaseModel):
    messages: list[LogEntry]
    next: str | None


@bp.get("")
@allow(Access.ADMIN)
@describe(Webhooks)
def index(project: str) -> dict[str, Any]:
    """List a project's webhooks."""
    own = webhooks.webhooks_of(db(), find_project(db(), project))
    return Webhooks(webhooks=list(map(WebhookDescription.of, own))).model_dump(mode="json")


@bp.post("")
@allow(Access.ADMIN)
@describe(AddedWebhook, takes=NewWebhook, status=201)
def add(project: str) -> tuple[dict[str, Any], int]:
    """Add a webhook. Its signing secret is given only here."""
    found = find_project(db(), project)
    webhook = webhooks.add_webhook(db(), workspace().config, found, json_body(NewWebhook).url)
    db().commit()
    described = WebhookDescription.of(webhook).model_dump(mode="json")
    return {**described, "secret": webhook.secret}, 201


@bp.delete("/<int:webhook_id>")
@allow(Access.ADMIN)
@describe(Webhooks)
def remove(project: str, webhook_id: int) -> dict[str, Any]:
    """Remove a webhook and its log, and list those that are left."""
    webhook = webhooks.find_webhook(db(), find_project(db(), project), webhook_id)
    webhooks.remove_webhook(db(), webhook)
    db().commit()
    return index(project)


@bp.post("/<int:webhook_id>/test")
@allow(Access.ADMIN)
@describe(LogEntry, status=202)
def test(project: str, webhook_id: int) -> tuple[dict[str, Any], int]:
    """Have the worker send a test. The log says how it went."""
    webhook = webhooks.find_webhook(db(), find_project(db(), project), webhook_id)
    delivery = webhooks.add_delivery(db(), webhook)
    db().commit()
    return LogEntry.of(delivery).model_dump(mode="json"), 202


@bp.get("/log")
@allow(Access.ADMIN)
@describe(WebhookLog, query={"page": "From 1. Or follow `next`."})
def log(project: str) -> dict[str, Any]:
    """List the messages of the last 30 days, newest first."""
    page = page_of(webhooks.log_of(find_project(db(), project)), webhooks.LOG_PAGE)
    messages = list(map(LogEntry.of, page.rows))
    return WebhookLog(messages=messages, next=page.next_url).model_dump(mode="json")
