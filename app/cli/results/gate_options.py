"""The options that `gate` and `compare` share, and how they have a decision reported."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from secondread.app.cli.options import (
    json_option,
    project_option,
    workspace_option,
)
from secondread.app.cli.output import warn
from secondread.app.cli.results.candidates_text import print_candidates
from secondread.app.cli.results.decision_text import Origin, print_decision
from secondread.app.cli.server_options import Command, Server, server_options
from secondread.app.wording import counted

policy_option = click.option(
    "--policy",
    type=click.Path(path_type=Path),
    help="By default release.yaml (compare.yaml for a comparison) here, else the project's policy.",
)


def deciding_options(command: Callable[..., int]) -> Callable[..., int]:
    options: list[Callable[[Command], Command]] = [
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
        server_options,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def policy_path(path: Path | None, *, comparing: bool) -> Path | None:
    usual = Path("compare.yaml" if comparing else "release.yaml")
    return path or (usual if usual.exists() else None)


@dataclass(frozen=True)
class GateOptions:
    """What `deciding_options` gives."""

    project: str
    policy: Path | None = None
    workspace: bool = False
    as_json: bool = False
    style: str = "text"
    record: Path | None = None
    wait: int = 0
    server: Server | None = None

    def on_wait(self, result: dict[str, Any]) -> None:
        warn(f"Waiting up to {counted(self.wait, 'second')}. {result['sentence']}")
        for rule in result.get("rules", ()):
            if rule["next_step"]:
                warn(f"  {rule['id']}: {rule['next_step']['text']}")

    def report(self, result: dict[str, Any], origin: Origin) -> int:
        """Print the decision on one run or several, write its records, and give its exit code."""
        if self.record:
            _write_records(result, self.record)
        show = print_candidates if "candidates" in result else print_decision
        return show(result, "json" if self.as_json else self.style, origin)


def _write_records(result: dict[str, Any], path: Path) -> None:
    # Its page needs Flask and Jinja, which a plain gate should not wait for.
    from secondread.app.cli.results.records import write_record

    if "candidates" not in result:
        write_record(result.pop("record", None), path)
    for number, candidate in enumerate(result.get("candidates", ()), 1):
        write_record(candidate.pop("record", None), path.with_stem(f"{path.stem}-{number}"))
