from pathlib import Path

import click

from secondread.app.cli.context import acting_admin, local_session
from secondread.app.cli.options import json_option, project_option
from secondread.app.cli.output import say
from secondread.app.cli.queues.commands import report_opened
from secondread.app.projects import find_project
from secondread.app.queues.potato import import_project
from secondread.app.review.queue_description import describe_queue


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.option("--as", "actor", metavar="USER", required=True, help="The admin who opens the queue.")
@click.option(
    "--reviewers",
    metavar="NAME,NAME",
    multiple=True,
    help="Who labels. By default, the accounts that CONFIG names.",
)
@click.option("--run", metavar="NAME", help="The data set's name. By default, the task's.")
@json_option
@project_option
def potato(
    config: Path,
    actor: str,
    reviewers: tuple[str, ...],
    run: str | None,
    as_json: bool,
    project: str,
) -> None:
    """Bring in a Potato project: store its items, and open an annotation queue on them."""
    names = [name.strip() for given in reviewers for name in given.split(",") if name.strip()]
    with local_session() as session:
        admin = acting_admin(session, actor)
        found = find_project(session, project)
        imported = import_project(session, found, config, by=admin, reviewers=names, run=run)
        opened = describe_queue(imported.queue)
    report_opened({**opened, "notices": imported.notices, "unused": imported.unused}, as_json)
    if not as_json:
        say(f"Reviewers: {', '.join(one['name'] for one in opened['reviewers'])}.")
        if imported.unused:
            say(f"Settings that were not used: {', '.join(imported.unused)}.")
