"""`overview`."""

from typing import Any

import click

from secondread.app.cli.context import local_session
from secondread.app.cli.options import json_option, project_option
from secondread.app.cli.output import say, say_json
from secondread.app.cli.server_options import Server, server_options
from secondread.app.projects import find_project
from secondread.app.results.overview import report
from secondread.app.runs.queries import runs_of
from secondread.app.wording import figure


@click.command()
@json_option
@project_option
@server_options
def overview(as_json: bool, project: str, server: Server | None) -> None:
    """Show the latest decision, and each rule over the last 30 runs.

    It reads the project's policy and the workspace's labels, as the pages do. It exits 0 whatever
    was decided, so block a release with `gate`.
    """
    if server:
        seen = server.api().call("GET", "projects", project, "overview")
    else:
        with local_session() as session:
            found = find_project(session, project)
            runs = session.scalars(runs_of(found).limit(report.RUNS_SHOWN)).all()
            seen = report.overview(session, found, runs).as_json()
    if as_json:
        say_json(seen)
    else:
        _print(seen)


def _print(seen: dict[str, Any]) -> None:
    runs = seen["runs"]
    if not runs:
        say("No runs yet. Add one with `secondread import` or `secondread run`.")
        return
    if not seen["has_policy"]:
        say("This project has no release policy yet. Save one on its page, or through the API.")
    for run in runs:
        if run["run"] == seen["latest"]:
            say(f"{run['run']}: {run['decision'] or 'No decision'}. {run['sentence']}", bold=True)
            for notice in run["notices"]:
                say(notice)
            steps = (rule["next_step"]["text"] for rule in run["rules"] if rule["next_step"])
            for text in dict.fromkeys(steps):
                say(f"Next: {text}")
    width = max(len(run["run"]) for run in runs)
    say("\nRuns")
    for run in runs:
        state = "No decision" if run["run_status"] == "COMPLETE" else run["run_status"]
        say(f"  {run['run']:{width}}  {run['decision'] or state}  {run['hidden'] or ''}".rstrip())
    by_rule: dict[str, list[str]] = {}
    for run in runs:
        for rule in run["rules"]:
            line = f"  {run['run']:{width}}  {rule['decision']:21}  {_figures(rule)}"
            by_rule.setdefault(f"{rule['id']}: {rule['asks']}", []).append(line.rstrip())
    for heading, lines in by_rule.items():
        say("\n".join(["", heading, *lines]))


def _figures(rule: dict[str, Any]) -> str:
    if rule["estimate"] is None or rule["lower"] is None:
        return ""
    estimate, lower, upper = (figure(rule[k], rule["unit"]) for k in ("estimate", "lower", "upper"))
    return f"{estimate} ({lower} to {upper}), {rule['read_from']}"
