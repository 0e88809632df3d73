"""`webhook`."""

import click

from secondread.app.cli.context import local_session
from secondread.app.cli.options import json_option, project_option
from secondread.app.cli.output import say, say_json
from secondread.app.cli.server_options import Server, server_options
from secondread.app.config import Config
from secondread.app.limits import LARGEST_INTEGER
from secondread.app.notices import webhooks
from secondread.app.notices.webhooks import LogEntry, WebhookDescription
from secondread.app.projects import find_project

id_argument = click.argument("webhook_id", metavar="ID", type=click.IntRange(1, LARGEST_INTEGER))


def _routes(project: str) -> tuple[str, ...]:
    return ("projects", project, "webhooks")


@click.group()
def webhook() -> None:
    """Tell a chat channel or a program of decisions, stops and splits."""


@webhook.command()
@click.argument("url")
@json_option
@project_option
@server_options
def add(project: str, server: Server | None, url: str, as_json: bool) -> None:
    """Add a webhook, and print its signing secret, which is shown only once."""
    if server:
        added = server.api().call("POST", *_routes(project), json={"url": url})
    else:
        with local_session() as session:
            found = find_project(session, project)
            stored = webhooks.add_webhook(session, Config.from_environment(), found, url)
            added = WebhookDescription.of(stored).model_dump(mode="json")
            added["secret"] = stored.secret
    if as_json:
        say_json(added)
    else:
        say(f"Added webhook {added['id']}. Its signing secret, which is not shown again:")
        say(added["secret"])


@webhook.command("list")
@json_option
@project_option
@server_options
def list_webhooks(project: str, server: Server | None, as_json: bool) -> None:
    """List the project's webhooks."""
    if server:
        listed = server.api().call("GET", *_routes(project))["webhooks"]
    else:
        with local_session() as session:
            own = webhooks.webhooks_of(session, find_project(session, project))
            listed = [WebhookDescription.of(one).model_dump(mode="json") for one in own]
    if as_json:
        say_json({"webhooks": listed})
    else:
        lines = [f"{one['id']}  {one['address']}" for one in listed]
        say("\n".join(lines) or "No webhooks yet. Add one with `secondread webhook add URL`.")


@webhook.command()
@id_argument
@project_option
@server_options
def remove(project: str, server: Server | None, webhook_id: int) -> None:
    """Remove a webhook, with its log and the messages that wait."""
    if server:
        server.api().call("DELETE", *_routes(project), webhook_id)
    else:
        with local_session() as session:
            found = find_project(session, project)
            webhooks.remove_webhook(session, webhooks.find_webhook(session, found, webhook_id))
    say(f"Removed webhook {webhook_id}.")


@webhook.command()
@id_argument
@project_option
@server_options
def test(project: str, server: Server | None, webhook_id: int) -> None:
    """Have the worker send a test."""
    if server:
        server.api().call("POST", *_routes(project), webhook_id, "test")
    else:
        with local_session() as session:
            found = find_project(session, project)
            webhooks.add_delivery(session, webhooks.find_webhook(session, found, webhook_id))
    say("The worker will send a test. `secondread webhook log` says how it went.")


@webhook.command()
@json_option
@project_option
@server_options
def log(project: str, server: Server | None, as_json: bool) -> None:
    """Show the last 50 messages, newest first."""
    if server:
        messages = server.api().call("GET", *_routes(project), "log")["messages"]
    else:
        with local_session() as session:
            newest = webhooks.log_of(find_project(session, project)).limit(webhooks.LOG_PAGE)
            messages = [LogEntry.of(one).model_dump(mode="json") for one in session.scalars(newest)]
    if as_json:
        say_json({"messages": messages})
        return
    for one in messages:
        head = f"{one['created_at']}  webhook {one['webhook']}  {one['state']:9}"
        say(f"{head}  {one['about']} {one['result'] or ''}".rstrip())
    if not messages:
        say("Nothing has been sent.")
