"""`gate` and `compare`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click
from sqlalchemy.orm import Session

from secondread.app.cli.context import local_session
from secondread.app.cli.options import (
    json_option,
    project_option,
    server_option,
    token_option,
    workspace_option,
)
from secondread.app.cli.output import warn
from secondread.app.cli.results.candidates_text import print_candidates
from secondread.app.cli.results.decision_text import Origin, print_decision
from secondread.app.client.polls import await_decision
from secondread.app.config import setting
from secondread.app.errors import NotFound
from secondread.app.files.settings import read_settings_text
from secondread.app.models import Run
from secondread.app.projects import DEFAULT_PROJECT, find_project
from secondread.app.results.gate import candidates
from secondread.app.results.gate.run_decision import gate as decide
from secondread.app.results.gate.run_decision import purpose_of
from secondread.app.results.overview.watched_comparisons import watch_comparison
from secondread.app.results.policy.versions import PolicyText, stored_policy
from secondread.app.results.records.decision_json import decision_json
from secondread.app.runs.queries import find_run
from secondread.app.wording import counted

policy_option = click.option(
    "--policy",
    type=click.Path(path_type=Path),
    help="By default release.yaml (compare.yaml for a comparison) here, else the project's policy.",
)


def deciding_options(command: Callable[..., int]) -> Callable[..., int]:
    options = [
        policy_option,
        workspace_option,
        json_option,
        click.option(
            "--format", "style", type=click.Choice(["text", "json", "markdown"]), default="text"
        ),
        click.option(
            "--record",
            type=click.Path(dir_okay=False, path_type=Path),
            help="Write the decision record here: as JSON if the name ends in .json, else as HTML.",
        ),
        click.option(
            "--wait",
            type=click.IntRange(0, 365 * 86_400),
            default=0,
            metavar="SECONDS",
            help="While it is undecided, wait this long for people to decide.",
        ),
        project_option,
        server_option,
        token_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@dataclass(frozen=True)
class _Options:
    """What `deciding_options` gives, for one run or several."""

    policy: Path | None
    workspace: bool
    as_json: bool
    style: str
    record: Path | None
    wait: int
    project: str
    server: str | None
    token: str | None

    @property
    def output_style(self) -> str:
        return "json" if self.as_json else self.style

    def on_wait(self, result: dict[str, Any]) -> None:
        warn(f"Waiting up to {counted(self.wait, 'second')}. {result['sentence']}")
        for rule in result.get("rules", ()):
            if rule["next_step"]:
                warn(f"  {rule['id']}: {rule['next_step']['text']}")


@click.command()
@click.argument("run")
@deciding_options
def gate(run: str, **options: Any) -> int:
    """Decide whether RUN may be released.

    Exits 0 on PASS, 1 on FAIL, 2 on a wrong call or policy, 3 on INSUFFICIENT_EVIDENCE,
    4 on MANUAL_REVIEW, and 5 if the run did not complete or something broke.
    """
    return _decide(run, None, _Options(**options))


@click.command()
@click.option("--baseline", required=True, metavar="RUN", help="The run to compare with.")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@deciding_options
def compare(runs: tuple[str, ...], baseline: str, **options: Any) -> int:
    """Decide on each RUN against a baseline. Exits as `gate` does.

    Several runs share the policy's error rate, and exit with the worst of their codes: 0 means
    that none is blocked. --record then writes a numbered file for each.
    """
    asked = _Options(**options)
    if len(runs) == 1:
        return _decide(runs[0], baseline, asked)
    return _decide_several(runs, baseline, asked)


def _decide(run: str, baseline: str | None, asked: _Options) -> int:
    if asked.server:
        from secondread import Client, IncompleteRun

        client = Client(asked.server, asked.token, project=asked.project)
        ask = partial(client.compare, run, baseline) if baseline else partial(client.gate, run)
        try:
            file = _policy_path(asked.policy, baseline)
            result = ask(
                file, wait=asked.wait, record=bool(asked.record), on_wait=asked.on_wait
            ).json
        except IncompleteRun as incomplete:
            result = incomplete.json
        return _report(
            result, asked.output_style, asked.record, Origin(asked.project, address=client.url)
        )

    def find_runs(session: Session) -> tuple[Run, Run | None]:
        home = find_project(session, asked.project)
        candidate = find_run(session, home, run)
        return candidate, None if baseline is None else find_run(session, home, baseline)

    def ask_locally() -> dict[str, Any]:
        # Nothing is held open between two looks.
        with local_session() as session:
            runs = find_runs(session)
            text = find_policy(session, *runs, asked.policy)
            return decide(session, text, *runs, with_local=not asked.workspace).as_json()

    if asked.wait:
        await_decision(ask_locally, asked.wait, asked.on_wait)
    with local_session() as session:
        runs = find_runs(session)
        exit_code = report_gate(
            session,
            *runs,
            policy=asked.policy,
            with_local=not asked.workspace,
            style=asked.output_style,
            record=asked.record,
        )
        if runs[1]:
            watch_comparison(session, runs[0], runs[1])
    return exit_code


def _decide_several(names: Sequence[str], baseline: str, asked: _Options) -> int:
    def ask_locally(with_records: bool = False) -> dict[str, Any]:
        with local_session() as session:
            home = find_project(session, asked.project)
            runs = [find_run(session, home, name) for name in names]
            against = find_run(session, home, baseline)
            text = find_policy(session, runs[0], against, asked.policy)
            shared = candidates.policy_for(text, runs, against)
            results = [
                decision_json(
                    session, shared, run, against, with_records, with_local=not asked.workspace
                )
                for run in runs
            ]
            return candidates.summary(shared, results)

    if asked.server:
        from secondread import Client, IncompleteRun

        client = Client(asked.server, asked.token, project=asked.project)
        origin = Origin(asked.project, address=client.url)
        ask = partial(
            client.compare_candidates, names, baseline, _policy_path(asked.policy, baseline)
        )
        try:
            result = ask(wait=asked.wait, record=bool(asked.record), on_wait=asked.on_wait).json
        except IncompleteRun as incomplete:
            result = incomplete.json
    else:
        origin = _local_origin(asked.project, asked.policy, with_local=not asked.workspace)
        if asked.wait:
            await_decision(ask_locally, asked.wait, asked.on_wait)
        result = ask_locally(bool(asked.record))
    if asked.record:
        for number, candidate in enumerate(result["candidates"], 1):
            _write_record(
                candidate,
                asked.record.parent / f"{asked.record.stem}-{number}{asked.record.suffix}",
            )
    return print_candidates(result, asked.output_style, origin)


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
    result = decision_json(session, text, run, baseline, bool(record), with_local=with_local)
    origin = _local_origin(run.project.name, policy, with_local=with_local)
    return _report(result, style, record, origin)


def _local_origin(project: str, policy: Path | None, *, with_local: bool) -> Origin:
    options = ["--policy", str(policy)] if policy else []
    if project != DEFAULT_PROJECT:
        options += ["--project", project]
    address = None if with_local else (setting("BASE_URL") or "").rstrip("/")
    return Origin(project, options, address)


def _report(result: dict[str, Any], style: str, record: Path | None, origin: Origin) -> int:
    if record:
        _write_record(result, record)
    return print_decision(result, style, origin)


def _write_record(result: dict[str, Any], path: Path) -> None:
    # Its page needs Flask and Jinja, which a plain gate should not wait for.
    from secondread.app.cli.results.records import write_record

    write_record(result.pop("record", None), path)


def _policy_path(path: Path | None, baseline: Run | str | None) -> Path | None:
    usual = Path(f"{purpose_of(baseline)}.yaml")
    return path or (usual if usual.exists() else None)


def policy_file(path: Path | None, baseline: Run | str | None) -> PolicyText | None:
    path = _policy_path(path, baseline)
    return PolicyText(read_settings_text(path), str(path)) if path else None


def find_policy(session: Session, run: Run, baseline: Run | None, path: Path | None) -> PolicyText:
    purpose = purpose_of(baseline)
    try:
        return policy_file(path, baseline) or stored_policy(session, run.project, purpose)
    except NotFound as error:
        raise NotFound(
            f"{error} Nor is there a {purpose}.yaml here: name one with --policy."
        ) from None
