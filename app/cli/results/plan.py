"""`plan`."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from secondread import stats
from secondread.app.cli.context import local_session
from secondread.app.cli.options import json_option, project_option, workspace_option
from secondread.app.cli.output import say, say_json
from secondread.app.cli.results.gate_options import policy_option
from secondread.app.cli.results.local_gate import find_policy, policy_file
from secondread.app.errors import Refusal
from secondread.app.projects import find_project
from secondread.app.results.gate.forecast import ASSUMED_KAPPA
from secondread.app.results.gate.report import demand
from secondread.app.results.planning.new_sample import plan_from_rate, plan_rules
from secondread.app.runs.queries import find_run
from secondread.app.runs.suite import Suite

SHARE = click.FloatRange(0, 1)
WITH_RUN = ("baseline", "policy", "workspace")
WITHOUT_RUN = ("rate", "floor", "ceiling", "cases", "confidence", "kappa", "seconds")


@click.command()
@click.argument("run", required=False)
@click.option("--baseline", metavar="RUN", help="Plan for a comparison with this run.")
@policy_option
@workspace_option
@click.option("--rate", type=SHARE, help="With no RUN: the pass rate that you expect.")
@click.option("--min", "floor", type=SHARE, help="With no RUN: the rate that it must reach.")
@click.option("--max", "ceiling", type=SHARE, help="With no RUN: the rate that it must not pass.")
@click.option("--cases", type=click.IntRange(2, 1_000_000), help="With no RUN: the suite's size.")
@click.option("--confidence", type=click.FloatRange(0.8, 0.999), default=0.95, show_default=True)
@click.option(
    "--kappa",
    type=SHARE,
    default=ASSUMED_KAPPA,
    show_default=True,
    help="With no RUN: how well the judge agrees with people.",
)
@click.option("--seconds", type=click.FloatRange(0.1, 86_400), help="With no RUN: for one label.")
@click.option("--draw", type=click.Choice(["guided", "uniform"]), default="guided")
@json_option
@project_option
def plan(run: str | None, draw: str, as_json: bool, project: str, **options: Any) -> int:
    """Say how many labels would decide RUN's rules, and how long they would take.

    With no RUN, plan for a pass rate: secondread plan --rate 0.85 --min 0.75 --cases 2000
    """
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        given = context.get_parameter_source(name) == ParameterSource.COMMANDLINE
        if given and name in (WITHOUT_RUN if run else WITH_RUN):
            why = "is for a plan with no RUN" if run else "needs a RUN"
            raise Refusal(f"{option.opts[0]} {why}.")
        if isinstance(options.get(name), float) and math.isnan(options[name]):
            raise Refusal(f"{option.opts[0]} must be a number.")
    if run:
        _for_run(run, project, draw, as_json, **{name: options[name] for name in WITH_RUN})
    else:
        _for_rate(draw, as_json, **{name: options[name] for name in WITHOUT_RUN})
    return 0


def _for_run(
    run: str,
    project: str,
    draw: str,
    as_json: bool,
    baseline: str | None,
    policy: Path | None,
    workspace: bool,
) -> None:
    with local_session() as session:
        home = find_project(session, project)
        other = find_run(session, home, baseline) if baseline else None
        suite = Suite(find_run(session, home, run), other)
        file = policy_file(policy, comparing=other is not None)
        text = find_policy(session, suite.run, other, file)
        plans = plan_rules(session, text, suite, with_local=not workspace, guided=draw == "guided")
    if as_json:
        say_json({"run": run, "baseline": baseline, "rules": [one.as_json() for one in plans]})
        return
    for one in plans:
        result = one.result
        step = result.next_step
        say(f"{result.id} ({demand(result.bar, result.unit)}): {result.decision}", bold=True)
        if result.is_waived:
            say("  It has too few cases ever to pass, and blocks only by failing.")
        elif step is None:
            say("  It is decided, and needs no more labels.")
        elif step.action != "sample" or one.new_sample is None:
            say(f"  Next: {step.text}")
        # Work that is under way comes before any new sample.
        if one.new_sample and step and step.action not in ("resolve", "label"):
            say(f"  A new sample: {one.new_sample.sentence}")


def _for_rate(
    draw: str,
    as_json: bool,
    rate: float | None,
    floor: float | None,
    ceiling: float | None,
    cases: int | None,
    confidence: float,
    kappa: float,
    seconds: float | None,
) -> None:
    if rate is None or cases is None or (floor is None) == (ceiling is None):
        raise Refusal("Name a RUN, or give --rate, --cases and one of --min and --max.")
    bar = stats.Bar("max", ceiling or 0) if floor is None else stats.Bar("min", floor)
    found = plan_from_rate(
        rate,
        bar,
        cases,
        confidence=confidence,
        kappa=kappa if draw == "guided" else None,
        seconds_per_label=seconds,
    )
    if as_json:
        say_json({"asks": demand(bar, "share"), "draw": draw, **asdict(found)})
    else:
        say(found.sentence)
