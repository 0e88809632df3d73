"""`breakdown`."""

from typing import Any

import click

from secondread.app.cli.context import local_session
from secondread.app.cli.options import (
    json_option,
    project_option,
    workspace_option,
)
from secondread.app.cli.output import say, say_json, say_table, warn
from secondread.app.cli.server_options import Server, server_options
from secondread.app.errors import Refusal
from secondread.app.projects import find_project
from secondread.app.results.breakdown import report
from secondread.app.runs.queries import find_run
from secondread.app.wording import NOT_GIVEN, examples, figure


@click.command()
@click.argument("run")
@click.option("--by", "field", default="", help="By default, the field with the fewest values.")
@workspace_option
@json_option
@project_option
@server_options
def breakdown(
    run: str,
    field: str,
    workspace: bool,
    as_json: bool,
    project: str,
    server: Server | None,
) -> None:
    """Break each of RUN's criteria down by a metadata field, with intervals. It decides nothing."""
    if server:
        seen = server.client(project).breakdown(run, field)
        if not seen["current"]:
            warn(f"These figures are as of {seen['as_of']}. Labels have arrived since.")
    else:
        with local_session() as session:
            found = find_run(session, find_project(session, project), run)
            made = report.breakdown(session, found, field.strip(), with_local=not workspace)
        if made.problem:
            raise Refusal(made.problem)
        seen = made.model_dump(mode="json")
    if as_json:
        say_json(seen)
    else:
        _print(seen)


def _print(seen: dict[str, Any]) -> None:
    if seen["field"] is None:
        say("No metadata field sorts these cases into a few kinds.")
    elif not seen["tables"]:
        say("Nothing has been scored or sampled yet.")
    for table in seen["tables"]:
        headings = {"people": "People"} if table["whole"]["people"] else {}
        if table["scored_by"]:
            headings["scores"] = "Judge alone" if table["scored_by"] == "judge" else "Check"
        named = [("(all)", table["whole"])]
        named += [(row["value"] or NOT_GIVEN, row) for row in table["rows"]]
        rows = [
            [name, f"{row['cases']:,}", *(_cell(row[key], table) for key in headings)]
            for name, row in named
        ]
        say(f"{table['criterion']}, by {seen['field']}", bold=True)
        say_table([[seen["field"], "Cases", *headings.values()], *rows])
        say()
    if others := [name for name in seen["fields"] if name != seen["field"]]:
        say(f"Other fields, for --by: {examples(others, 20)}.")


def _cell(one: dict[str, Any] | None, table: dict[str, Any]) -> str:
    if one is None:
        return "–"
    estimate, lower, upper = (
        figure(one[key], table["unit"]) for key in ("estimate", "lower", "upper")
    )
    return f"{estimate} ({lower} to {upper}), from {one['observed']:,}"
