import sys
from pathlib import Path
from typing import Any

import click
from sqlalchemy import select

from secondread.app.cli.context import acting_admin, any_queue, local_session
from secondread.app.cli.options import (
    json_option,
    project_option,
    queue_argument,
)
from secondread.app.cli.output import say, say_json, warn
from secondread.app.cli.queues.exports import export
from secondread.app.cli.queues.sheets import sheet, upload
from secondread.app.cli.server_options import Server, actor_or_server
from secondread.app.errors import Refusal
from secondread.app.files.settings import parse_settings, read_settings_text, validate
from secondread.app.models import Queue, QueueStatus, Source
from secondread.app.projects import find_project
from secondread.app.queues.spec import QueueSpec
from secondread.app.results.planning.needed_queue import QueueFor, open_needed
from secondread.app.results.steps.goals import draft_for_policy
from secondread.app.results.steps.progress import keep_all_up, keep_up, start_queue
from secondread.app.review import queue_changes, rounds, steps
from secondread.app.review.closing_effects import closing_effects
from secondread.app.review.queue_description import describe_queue
from secondread.app.wording import counted

optional_actor = click.option("--as", "actor", metavar="USER", help="The admin to record it under.")


@click.group(commands=[export, sheet, upload])
def queue() -> None:
    """Open, list, extend and close queues, and exchange their sheets."""


@queue.command("open")
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--for", "run", metavar="RUN", help="Open the queue that the policy needs on RUN.")
@click.option("--baseline", metavar="RUN", help="With --for: the run to compare it with.")
@click.option("--reviewers", metavar="A,B", help="With --for. By default, the last queue's.")
@click.option(
    "--policy", type=click.Path(path_type=Path), help="With --for. By default, the project's."
)
@json_option
@project_option
@actor_or_server
def open_(
    file: Path | None,
    run: str | None,
    baseline: str | None,
    reviewers: str | None,
    policy: Path | None,
    actor: str | None,
    as_json: bool,
    project: str,
    server: Server | None,
) -> None:
    """Open the queue that a YAML FILE describes, or with --for the one that a run needs."""
    spec: QueueSpec | QueueFor
    if run and not file:
        given = {"run": run, "baseline": baseline, "reviewers": reviewers}
        spec = validate(QueueFor, given, "These options")
    elif file and not (run or baseline or reviewers or policy):
        spec = parse_settings(QueueSpec, read_settings_text(file), str(file))
        project = spec.project or project
        policy = file.parent / spec.policy if spec.policy else None
    else:
        raise click.UsageError("Give either a queue FILE, or --for RUN and its options.")
    if server:
        settled = {"criteria", "question", "scale", "labels", "policy", "project"}
        keys = spec.model_dump(mode="json", exclude=settled, exclude_none=True)
        opened = server.client(project).open_queue(policy=policy, **keys).json
    elif actor is None:
        raise click.UsageError("Missing option '--as'.")
    else:
        # Not sooner: for a server the client reads it, and a pipe can be read only once.
        spec.policy = read_settings_text(policy) if policy else None
        with local_session() as session:
            admin = acting_admin(session, actor)
            found = find_project(session, project)
            if isinstance(spec, QueueFor):
                started, notices = open_needed(session, found, spec, admin)
            else:
                draft = draft_for_policy(session, found, spec)
                started = start_queue(session, draft, admin)
                notices = draft.notices
            opened = {**describe_queue(started), "notices": notices}
    report_opened(opened, as_json)


def report_opened(opened: dict[str, Any], as_json: bool) -> None:
    for notice in opened["notices"]:
        warn(f"Note: {notice}")
    if as_json:
        say_json(opened)
    else:
        say(
            f"Opened queue {opened['id']}: {counted(opened['cases'], 'case')}, "
            f"{counted(opened['labels_due'], 'label')} due."
        )
        if opened.get("budget"):
            say(_course_of(opened))
        say(f"Its page is {opened['url']}, and reviewers work at {opened['review_url']}.")


def _course_of(described: dict[str, Any]) -> str:
    if described["stopped"]:
        return f"It has stopped. {described['stopped']['sentence']}"
    return f"It grows until it is decided, to at most {counted(described['budget'], 'case')}."


@queue.command("list")
@json_option
@project_option
def list_(as_json: bool, project: str) -> None:
    """List the project's queues and local samples."""
    with local_session() as session:
        keep_all_up(session)
        own = select(Queue).filter_by(project_id=find_project(session, project).id)
        found = session.scalars(
            own.where(Queue.status != QueueStatus.OPENING, ~Queue.deleted).order_by(Queue.id)
        )
        queues = [describe_queue(one) for one in found.all()]
    if as_json:
        say_json(queues)
        return
    if not queues:
        say("There are no queues yet.")
    for one in queues:
        progress = f"{counted(one['labels'], 'label')}, {one['labels_due']:,} still due"
        say(
            f"{one['id']:>4}  {one['status']:<7}{one['source']:<8}"
            f"{one['name']} ({one['run']}; {progress})"
        )
        if one["stopped"]:
            say(f"      {_course_of(one)}")


@queue.command()
@queue_argument
@click.option("--round", "round_number", type=click.IntRange(2, 30), help="By default, the next.")
@optional_actor
def extend(queue_id: int, round_number: int | None, actor: str | None) -> None:
    """Draw a further round of a measurement sample."""
    with local_session() as session:
        found = any_queue(session, queue_id)
        admin = acting_admin(session, actor) if actor else None
        added = rounds.extend(session, found, round_number or found.round + 1, admin)
    say(f"Drew {counted(added, 'more case')}. The sample is now in round {found.round}.")
    if found.source == Source.LOCAL:
        say("To label them, run `review` or `labels export` as you did before.")


@queue.command()
@queue_argument
@click.option("--budget", type=int, metavar="N", help="Raise the most cases that people read.")
@optional_actor
def resume(queue_id: int, budget: int | None, actor: str | None) -> None:
    """Have a queue that runs until decided go on, under today's policy or a higher budget."""
    with local_session() as session:
        found = any_queue(session, queue_id)
        steps.resume(session, found, budget, acting_admin(session, actor) if actor else None)
        keep_up(session, found)
        say(_course_of(describe_queue(found)))


@queue.command()
@queue_argument
@click.option("--yes", is_flag=True, help="Do not ask. With no terminal it never asks.")
@optional_actor
def close(queue_id: int, yes: bool, actor: str | None) -> None:
    """Take no more labels, for good. It says first what that costs."""
    with local_session() as session:
        admin = acting_admin(session, actor) if actor else None
        found = any_queue(session, queue_id)
        for effect in closing_effects(session, found):
            warn(effect)
        if sys.stdin.isatty() and not (yes or click.confirm("Close it?", err=True)):
            raise Refusal(f"Queue {queue_id} stays open.")
        queue_changes.close(session, found, admin)
    say(f"Closed queue {queue_id}.")
