"""`reasons`: a project's list, why a run's answers fail, and reasons added afterwards."""

from typing import Any

import click
from pydantic import TypeAdapter

from secondread.app.cli.context import local_session
from secondread.app.cli.options import json_option, project_option
from secondread.app.cli.output import say, say_json
from secondread.app.cli.server_options import Server, server_options
from secondread.app.files.settings import validate
from secondread.app.projects import find_project, set_reasons
from secondread.app.results.gate.report import span
from secondread.app.results.reasons import additions
from secondread.app.results.reasons.report import (
    ReasonQuery,
    ReasonReport,
    criterion_to_explain,
    reason_report,
)
from secondread.app.runs.queries import find_run
from secondread.app.wording import counted, figure

criterion_option = click.option("--criterion", help="By default the run's first pass/fail one.")


@click.group()
def reasons() -> None:
    """Say why answers fail."""


@reasons.command("list")
@click.argument("names", metavar="[REASON]...", nargs=-1)
@click.option("--clear", is_flag=True, help="Empty the list.")
@project_option
@server_options
def listed(names: tuple[str, ...], clear: bool, project: str, server: Server | None) -> None:
    """Print the project's list of reasons, or replace it with those given."""
    if server:
        body = {"reasons": names} if names or clear else None
        method = "PUT" if body else "GET"
        now = server.api().call(method, "projects", project, "reasons", json=body)["reasons"]
    else:
        with local_session() as session:
            found = find_project(session, project)
            if names or clear:
                set_reasons(found, names)
            now = found.reasons or []
    lines = [f"{key}  {reason}" for key, reason in enumerate(now, 1)]
    say("\n".join(lines) or "The project has no reasons, so reviewers are asked for none.")


@reasons.command()
@click.argument("run")
@criterion_option
@click.option("--field", help="Only the cases that have this metadata field,")
@click.option("--value", help="with this value.")
@click.option("--baseline", metavar="RUN", help="By default the last earlier run with a sample.")
@json_option
@project_option
@server_options
def show(run: str, as_json: bool, project: str, server: Server | None, **asked: Any) -> None:
    """Print each reason's share of RUN's suite, commonest first."""
    given = {name: value for name, value in asked.items() if value is not None}
    question = validate(ReasonQuery, given, "The filter")
    if server:
        reply = server.api().call("GET", *_route(project, run), params=given)
        report = TypeAdapter(ReasonReport).validate_python(reply)
    else:
        with local_session() as session:
            found = find_run(session, find_project(session, project), run)
            report = reason_report(session, found, question)
    if as_json:
        say_json(report.as_json())
    else:
        _print(report)


def _route(project: str, run: str) -> tuple[str, ...]:
    return ("projects", project, "runs", run, "reasons")


def _print(report: ReasonReport) -> None:
    if report.failing is None:
        say(f"People have labelled no random sample of these cases on “{report.criterion}”.")
        return
    failing = f"{figure(report.failing.estimate, 'share')} ({span(report.failing, 'share')})"
    say(f"{failing} fail on “{report.criterion}”, from {counted(report.read, 'case')} read.")
    for one in report.reasons:
        line = f"  {one.reason}: {figure(one.share.estimate, 'share')} ({span(one.share, 'share')})"
        line += f", {counted(one.cases, 'case')}"
        if one.change:
            change = f"{figure(one.change.estimate, 'points')} ({span(one.change, 'points')})"
            line += f", {change} since {report.baseline}"
        say(line)
    if report.unexplained:
        say(
            f"No reason was given for {report.unexplained:,} of "
            f"{counted(report.failed, 'failed case')}, so each interval allows for them."
        )


@reasons.command()
@click.argument("run")
@click.argument("reason")
@click.argument("keys", metavar="CASE...", nargs=-1, required=True)
@criterion_option
@click.option("--remove", is_flag=True, help="Take back a reason that was added.")
@project_option
@server_options
def add(
    run: str,
    reason: str,
    keys: tuple[str, ...],
    criterion: str | None,
    remove: bool,
    project: str,
    server: Server | None,
) -> None:
    """Add REASON to cases of RUN that people failed. No label changes."""
    if server:
        body = {"reason": reason, "cases": keys, "criterion": criterion, "remove": remove}
        count = server.api().call("POST", *_route(project, run), json=body)["changed"]
    else:
        with local_session() as session:
            found = find_run(session, find_project(session, project), run)
            change = additions.remove_reason if remove else additions.add_reason
            count = change(session, found, criterion_to_explain(found, criterion), reason, keys)
    say(f"{'Removed it from' if remove else 'Added it to'} {counted(count, 'case')}.")
