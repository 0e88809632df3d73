"""How commands decide from the workspace on this machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from secondread.app.cli.context import local_session
from secondread.app.cli.results.decision_text import Origin
from secondread.app.cli.results.gate_options import GateOptions, policy_path
from secondread.app.config import setting
from secondread.app.errors import NotFound
from secondread.app.files.settings import read_settings_text
from secondread.app.models import Run
from secondread.app.projects import DEFAULT_PROJECT, find_project
from secondread.app.results.gate import candidates
from secondread.app.results.gate.run_decision import purpose_of
from secondread.app.results.policy.versions import PolicyText, stored_policy
from secondread.app.results.records.decision_json import decision_json
from secondread.app.runs.queries import find_run


def decide_locally(names: Sequence[str], baseline_name: str | None, asked: GateOptions) -> int:
    file = policy_file(asked.policy, comparing=baseline_name is not None)

    def find_runs(session: Session) -> tuple[list[Run], Run | None]:
        project = find_project(session, asked.project)
        runs = [find_run(session, project, name) for name in names]
        return runs, None if baseline_name is None else find_run(session, project, baseline_name)

    def look() -> dict[str, Any]:
        from secondread.app.memory import forget_all

        try:
            with local_session() as session:
                runs, baseline = find_runs(session)
                policy = find_policy(session, runs[0], baseline, file)
                return _decision(session, policy, runs, baseline, asked, with_record=False)
        finally:
            # Nothing is held open between two looks, so a restore may come, after which the same
            # ids and versions stand for other labels.
            forget_all()

    # What only a wait or a comparison needs is imported there, for a plain gate to start sooner.
    if asked.wait:
        from secondread.app.client.polls import await_decision

        await_decision(look, asked.wait, asked.on_wait)
    with local_session() as session:
        runs, baseline = find_runs(session)
        policy = find_policy(session, runs[0], baseline, file)
        exit_code = report_gate(session, policy, runs, baseline, asked)
        if baseline:
            from secondread.app.results.overview.watched_comparisons import watch_comparisons

            watch_comparisons(session, policy, runs, baseline)
    return exit_code


def report_gate(
    session: Session,
    policy: PolicyText,
    runs: Sequence[Run],
    baseline: Run | None,
    asked: GateOptions,
) -> int:
    """Decide, print the decision, and return its exit code."""
    result = _decision(session, policy, runs, baseline, asked, with_record=bool(asked.record))
    options = ["--policy", str(asked.policy)] if asked.policy else []
    if asked.project != DEFAULT_PROJECT:
        options += ["--project", asked.project]
    address = (setting("BASE_URL") or "").rstrip("/") if asked.workspace else None
    return asked.report(result, Origin(asked.project, options, address))


def _decision(
    session: Session,
    policy: PolicyText,
    runs: Sequence[Run],
    baseline: Run | None,
    asked: GateOptions,
    *,
    with_record: bool,
) -> dict[str, Any]:
    def decide(policy: PolicyText, run: Run) -> dict[str, Any]:
        with_local = not asked.workspace
        return decision_json(session, policy, run, baseline, with_record, with_local=with_local)

    if baseline is None or len(runs) == 1:
        return decide(policy, runs[0])
    shared = candidates.policy_for(policy, runs, baseline)
    return candidates.summary(shared, [decide(shared, run) for run in runs])


def policy_file(path: Path | None, *, comparing: bool) -> PolicyText | None:
    """A command calls this once, for the file may be a pipe."""
    path = policy_path(path, comparing=comparing)
    return PolicyText(read_settings_text(path), str(path)) if path else None


def find_policy(
    session: Session, run: Run, baseline: Run | None, file: PolicyText | None
) -> PolicyText:
    """The file's, if there is one, or else the project's as it now stands."""
    if file:
        return file
    purpose = purpose_of(baseline)
    try:
        return stored_policy(session, run.project, purpose)
    except NotFound as error:
        raise NotFound(
            f"{error} Nor is there a {purpose}.yaml here: name one with --policy."
        ) from None
