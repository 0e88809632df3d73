"""`gate` and `compare`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from sqlalchemy.orm import Session

from secondread.app.cli.context import local_session
from secondread.app.cli.options import json_option, project_option, server_option, token_option
from secondread.app.cli.results.decision_text import Origin, print_decision
from secondread.app.config import setting
from secondread.app.errors import NotFound
from secondread.app.files.settings import read_settings_text
from secondread.app.models import Run
from secondread.app.projects import find_project
from secondread.app.results.gate.run_decision import gate as decide
from secondread.app.results.gate.run_decision import purpose_of
from secondread.app.results.policy.versions import PolicyText, stored_policy
from secondread.app.results.records.create import decide_and_record
from secondread.app.runs.queries import find_run
from secondread.app.workspace import DEFAULT_PROJECT

policy_option = click.option(
    "--policy",
    type=click.Path(path_type=Path),
    help="By default release.yaml (compare.yaml for a comparison) here, else the project's policy.",
)


def deciding_options(command: Callable[..., int]) -> Callable[..., int]:
    options = [
        click.argument("run"),
        policy_option,
        click.option("--workspace", is_flag=True, help="Leave out local samples, as the pages do."),
        json_option,
        click.option(
            "--format", "style", type=click.Choice(["text", "json", "markdown"]), default="text"
        ),
        click.option(
            "--record",
            type=click.Path(dir_okay=False, path_type=Path),
            help="Write the decision record here: as JSON if the name ends in .json, else as HTML.",
        ),
        project_option,
        server_option,
        token_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@deciding_options
def gate(**options: Any) -> int:
    """Decide whether RUN may be released.

    Exits 0 on PASS, 1 on FAIL, 2 on a wrong call or policy, 3 on INSUFFICIENT_EVIDENCE,
    4 on MANUAL_REVIEW, and 5 if the run did not complete or something broke.
    """
    return _decide(baseline=None, **options)


@click.command()
@click.option("--baseline", required=True, metavar="RUN", help="The run to compare with.")
@deciding_options
def compare(**options: Any) -> int:
    """Decide on RUN against a baseline. Exits as `gate` does."""
    return _decide(**options)


def _decide(
    run: str,
    baseline: str | None,
    policy: Path | None,
    workspace: bool,
    as_json: bool,
    style: str,
    record: Path | None,
    project: str,
    server: str | None,
    token: str | None,
) -> int:
    style = "json" if as_json else style
    if server:
        from secondread.app.cli.remote import Remote

        given = policy_file(policy, baseline)
        body = given and {"policy": given.text, "source": given.source}
        path = ("projects", project, "runs", run, "compare" if baseline else "gate")
        query = {"baseline": baseline} if baseline else {}
        query |= {"record": "true"} if record else {}
        remote = Remote(server, token)
        result = remote.call("POST" if body else "GET", *path, json=body, params=query)
        return _report(result, style, record, Origin(project, address=remote.address))
    with local_session() as session:
        home = find_project(session, project)
        runs = [find_run(session, home, name) for name in (run, baseline) if name is not None]
        return report_gate(
            session, *runs, policy=policy, with_local=not workspace, style=style, record=record
        )


def report_gate(
    session: Session,
    run: Run,
    baseline: Run | None = None,
    *,
    policy: Path | None = None,
    with_local: bool = True,
    style: str = "text",
    record: Path | None = None,
) -> int:
    """Decide, print the decision, and return its exit code."""
    text = find_policy(session, run, baseline, policy)
    if record:
        result = decide_and_record(session, text, run, baseline, with_local=with_local)
    else:
        result = decide(session, text, run, baseline, with_local=with_local).as_json()
    options = ["--policy", str(policy)] if policy else []
    if run.project.name != DEFAULT_PROJECT:
        options += ["--project", run.project.name]
    address = None if with_local else (setting("BASE_URL") or "").rstrip("/")
    return _report(result, style, record, Origin(run.project.name, options, address))


def _report(result: dict[str, Any], style: str, record: Path | None, origin: Origin) -> int:
    if record:
        # Its page needs Flask and Jinja, which a plain gate should not wait for.
        from secondread.app.cli.results.records import write_record

        write_record(result.pop("record", None), record)
    return print_decision(result, style, origin)


def policy_file(path: Path | None, baseline: Run | str | None) -> PolicyText | None:
    usual = Path(f"{purpose_of(baseline)}.yaml")
    path = path or (usual if usual.exists() else None)
    return PolicyText(read_settings_text(path), str(path)) if path else None


def find_policy(session: Session, run: Run, baseline: Run | None, path: Path | None) -> PolicyText:
    purpose = purpose_of(baseline)
    try:
        return policy_file(path, baseline) or stored_policy(session, run.project, purpose)
    except NotFound as error:
        raise NotFound(
            f"{error} Nor is there a {purpose}.yaml here: name one with --policy."
        ) from None
