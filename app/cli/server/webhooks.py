"""`webhook`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from secondread.app.cli.context import local_session
from secondread.app.cli.options import json_option, project_option, server_option, token_option
from secondread.app.cli.output import say, say_json
from secondread.app.client.remote import Remote
from secondread.app.config import Config
from secondread.app.limits import LARGEST_INTEGER
from secondread.app.notices import webhooks
from secondread.app.notices.webhooks import LogEntry, WebhookDescription
from secondread.app.projects import find_project

id_argument = click.argument("webhook_id", metavar="ID", type=click.IntRange(1, LARGEST_INTEGER))


@dataclass(frozen=True)
class Target:
    project: str
    remote: Remote | None

    def call(self, method: str, *path: str | int, json: Any = None) -> Any:
        assert self.remote
        return self.remote.call(method, "projects", self.project, "webhooks", *path, json=json)


def with_target(command: Callable[..., None]) -> Callable[..., None]:
    @project_option
    @server_option
    @token_option
    @wraps(command)
    def run(project: str, server: str | None, token: str | None, **options: Any) -> None:
        command(Target(project, Remote(server, token) if server else None), **options)

    return run


@click.group()
def webhook() -> None:
    """Tell a chat channel or a program of decisions, stops and splits."""


@webhook.command()
@click.argument("url")
@json_option
@with_target
def add(target: Target, url: str, as_json: bool) -> None:
    """Add a webhook, and print its signing secret, which is shown only once."""
    if target.remote:
        added = target.call("POST", json={"url": url})
    else:
        with local_session() as session:
            project = find_project(session, target.project)
            stored = webhooks.add_webhook(session, Config.from_environment(), project, url)
            added = WebhookDescription.of(stored).model_dump(mode="json")
            added["secret"] = stored.secret
    if as_json:
        say_json(added)
    else:
        say(f"Added webhook {added['id']}. Its signing secret, which is not shown again:")
        say(added["secret"])


@webhook.command("list")
@json_option
@with_target
def list_webhooks(target: Target, as_json: bool) -> None:
    """List the project's webhooks."""
    if target.remote:
        listed = target.call("GET")["webhooks"]
    else:
        with local_session() as session:
            own = webhooks.webhooks_of(session, find_project(session, target.project))
            listed = [WebhookDescription.of(one).model_dump(mode="json") for one in own]
    if as_json:
        say_json({"webhooks": listed})
    else:
        lines = [f"{one['id']}  {one['address']}" for one in listed]
        say("\n".join(lines) or "No webhooks yet. Add one with `secondread webhook add URL`.")


@webhook.command()
@id_argument
@with_target
def remove(target: Target, webhook_id: int) -> None:
    """Remove a webhook, with its log and the messages that wait."""
    if target.remote:
        target.call("DELETE", webhook_id)
    else:
        with local_session() as session:
            project = find_project(session, target.project)
            webhooks.remove_webhook(session, webhooks.find_webhook(session, project, webhook_id))
    say(f"Removed webhook {webhook_id}.")


@webhook.command()
@id_argument
@with_target
def test(target: Target, webhook_id: int) -> None:
    """Have the worker send a test."""
    if target.remote:
        target.call("POST", webhook_id, "test")
    else:
        with local_session() as session:
            project = find_project(session, target.project)
            webhooks.add_delivery(session, webhooks.find_webhook(session, project, webhook_id))
    say("The worker will send a test. `secondread webhook log` says how it went.")


@webhook.command()
@json_option
@with_target
def log(target: Target, as_json: bool) -> None:
    """Show the last 50 messages, newest first."""
    if target.remote:
        messages = target.call("GET", "log")["messages"]
    else:
        with local_session() as session:
            newest = webhooks.log_of(find_project(session, target.project)).limit(webhooks.LOG_PAGE)
            messages = [LogEntry.of(one).model_dump(mode="json") for one in session.scalars(newest)]
    if as_json:
        say_json({"messages": messages})
        return
    for one in messages:
        head = f"{one['created_at']}  webhook {one['webhook']}  {one['state']:9}"
        say(f"{head}  {one['about']} {one['result'] or ''}".rstrip())
    if not messages:
        say("Nothing has been sent.")
