"""`judges`."""

from typing import Any

import click

from secondread.app.cli.context import local_session
from secondread.app.cli.options import json_option, project_option
from secondread.app.cli.output import say, say_json
from secondread.app.cli.server_options import Server, server_options
from secondread.app.limits import LARGEST_INTEGER
from secondread.app.projects import find_project
from secondread.app.results.judges.versions import side_by_side
from secondread.app.runs.queries import find_run
from secondread.app.wording import examples, level, percent


@click.command()
@click.argument("run")
@click.option("--criterion", help="What was judged. Needed if the run has several judges.")
@click.option(
    "--queue",
    type=click.IntRange(1, LARGEST_INTEGER),
    metavar="ID",
    help="Whose labels to use.  [default: the sample that has most]",
)
@json_option
@project_option
@server_options
def judges(
    run: str,
    criterion: str | None,
    queue: int | None,
    as_json: bool,
    project: str,
    server: Server | None,
) -> None:
    """Set every judge and version that scored RUN's answers against the same labels."""
    if server:
        asked = {"criterion": criterion, "queue": queue}
        query = {name: value for name, value in asked.items() if value}
        path = ("projects", project, "runs", run, "judges")
        table = server.api().call("GET", *path, params=query)
    else:
        with local_session() as session:
            found = find_run(session, find_project(session, project), run)
            table = side_by_side(session, found, criterion, queue, with_local=True).as_json()
    if as_json:
        say_json(table)
    elif table["versions"]:
        say(f"On “{table['criterion']}”, against “{table['name']}” (queue {table['queue']}):")
        for version in table["versions"]:
            _print(version)
    else:
        say(f"People have labelled no sample of these answers on “{table['criterion']}”.")


def _print(version: dict[str, Any]) -> None:
    say(f"\n{version['judge']}, in run {version['run']}", bold=True)
    if not version["fresh"]:
        say("  It may be tuned on these labels, so they do not validate it.")
    say(f"  {'Labelled':13} {version['labelled']:,}")
    for key in ("agreement", "fails_caught", "passes_kept"):
        if (share := version[key]) and share["estimate"] is not None:
            ends = f"{percent(share['lower'])} to {percent(share['upper'])}"
            figures = f"{percent(share['estimate'])} ({ends} at {level(share['confidence'])})"
            say(f"  {key.replace('_', ' ').capitalize():13} {figures}")
    for key in ("fixed", "broke") if version["against"] else ():
        ids = [case["id"] for case in version[key]]
        cases = f": {examples(ids)}" if ids else ""
        say(f"  {key.capitalize():13} {len(ids):,}, against {version['against']}{cases}")
