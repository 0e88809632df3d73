"""The commands that execute users' code: init, run and judge."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.resources import files
from pathlib import Path

import click

from secondread.app.cli.harness.execution import execute
from secondread.app.cli.harness.progress import show_line
from secondread.app.cli.harness.stores import open_store, read_run
from secondread.app.cli.options import group_option, project_option
from secondread.app.cli.output import say
from secondread.app.cli.server_options import Server, server_options
from secondread.app.errors import Refusal
from secondread.app.files.cells import name_key
from secondread.app.files.records import CaseRecord
from secondread.app.files.settings import read_settings_text
from secondread.app.harness.config import CallableSettings, JudgeSettings
from secondread.app.harness.datasets import (
    check_scorable,
    dataset_digest,
    dataset_images,
    images_digest,
    read_dataset,
)
from secondread.app.harness.image_supply import ImageSupply
from secondread.app.harness.setups import Setup, read_setup
from secondread.app.runs import group_fields
from secondread.app.runs.executions import JUDGED, SYSTEM, Plan
from secondread.app.runs.stored_cases import RunFacts
from secondread.app.wording import examples

STARTER_FILES = ("secondread.yaml", "release.yaml", "system.py", "cases.jsonl")
FILE = click.Path(dir_okay=False, path_type=Path)

config_option = click.option("--config", type=FILE, default="secondread.yaml", show_default=True)
resume_option = click.option("--resume", is_flag=True, help="Go on with an unfinished run.")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def init(folder: Path) -> None:
    """Write a small project that runs as it is."""
    if taken := [name for name in STARTER_FILES if (folder / name).exists()]:
        raise Refusal(
            f"{folder.absolute()} already has {examples(taken)}, so nothing was written."
            " Give a new folder: secondread init FOLDER."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in STARTER_FILES:
            (folder / name).write_bytes(
                (files("secondread.app.harness") / "starter" / name).read_bytes()
            )
    except OSError as error:
        raise Refusal(f"{folder} cannot be written to: {error.strerror}.") from error
    say(f"Wrote {', '.join(STARTER_FILES)}.")
    say(f"Next{'' if folder == Path() else f', in {folder}'}: secondread run --run first")


@click.command()
@click.argument("config", type=FILE, default="secondread.yaml")
@click.option("--run", "name", help="The name to store the run under.")
@click.option(
    "--retry-errors",
    "retried",
    metavar="RUN",
    help="Keep RUN's answers and scores, and call only what is missing."
    " The new run's name is by default RUN-retried.",
)
@group_option
@resume_option
@project_option
@server_options
def run(
    config: Path,
    name: str | None,
    retried: str | None,
    group: str | None,
    resume: bool,
    project: str,
    server: Server | None,
) -> int:
    """Run a system on a data set, score its answers and store them as a run.

    If there is a release.yaml beside CONFIG, it then gates the run and exits as the gate does.
    A run that did not complete exits 5, and so does one with no policy and no answer at all.
    """
    if name is None:
        if retried is None:
            raise click.UsageError("Missing option '--run'.")
        name = f"{retried}-retried"
    setup = read_setup(config, show_line)
    cases = read_dataset(setup)
    setup = setup.with_images(dataset_images(setup))
    check_scorable(cases, setup.config.evaluators)
    group = group_fields.group_option(group)
    group_fields.check_group_field(cases, group)
    digests = {"the data set": dataset_digest(cases), SYSTEM: setup.system_digest}
    if of_images := images_digest(setup, cases):
        digests["the data set's images"] = of_images
    plan = Plan(
        run=name, resume=resume, retries=retried, cases=len(cases), digests=digests, group=group
    )
    policy = setup.locate("release.yaml")
    if gated := policy.exists():
        _check_policy(policy, setup, cases)
    with open_store(project, server) as store:
        if retried:
            plan.source = f"retried from {retried}"
            earlier = read_run(store, retried)
            plan.group = group or earlier.run.group_option
            _keep_results(cases, earlier.cases)
            setup = setup.with_images(replace(setup.images, stored=partial(store.image, retried)))
        facts = execute(store, setup, plan, cases, setup.config.evaluators)
    if facts is None:
        return 5
    if _has_gaps(facts):
        say(f"To call only what is missing, use --retry-errors {shlex.quote(facts.name)}.")
    if not gated:
        if not facts.answered:
            say("No case was answered.")
            return 5
        say(f"There is no {policy}, so nothing was decided.")
        return 0
    from secondread.app.cli.results.gate import gate

    say()
    where = {"project": project, "server": server}
    return int(click.get_current_context().invoke(gate, run=facts.name, policy=policy, **where))


def _keep_results(cases: Sequence[CaseRecord], earlier: Sequence[CaseRecord]) -> None:
    """Give each case the answer and the scores that it got in an earlier run."""
    answered = {case.id: case for case in earlier if case.error is None}
    for case in cases:
        if before := answered.get(case.id):
            case.output = before.output
            case.context = before.context
            case.steps = before.steps
            case.scores = {
                name: one for name, one in before.scores.items() if one.value is not None
            }


def _has_gaps(facts: RunFacts) -> bool:
    counts = [facts.answered, *(criterion.scored_count for criterion in facts.criteria)]
    return min(counts) < facts.total


def _check_policy(path: Path, setup: Setup, cases: Sequence[CaseRecord]) -> None:
    """A mistake in the policy is better found before the calls are paid for."""
    # The statistics are slow to import, and a run with no policy has no use for them.
    from secondread.app.results.evidence.segment_values import check_segments
    from secondread.app.results.policy.schema import parse_policy

    policy = parse_policy(read_settings_text(path), str(path), "release")
    bounds = {
        each.criterion: getattr(each, "scale", None) or (0, 1) for each in setup.config.evaluators
    }
    metadata = {case.id: case.metadata for case in cases}
    problems = []
    for rule in policy.rules_for("release"):
        if rule.metric in bounds:
            problem = rule.range_problem(bounds[rule.metric])
        else:
            problem = f"metric: no evaluator in {setup.path} scores '{rule.metric}'"
        if problem and not policy.human_metric(rule):
            problems.append(f"{policy.location_of(rule)}: {problem}")
        try:
            check_segments(rule, metadata)
        except Refusal as refusal:
            problems.append(f"{policy.location_of(rule)}: {refusal.message}")
    if problems:
        raise Refusal(f"{path} cannot be used.", problems)


@click.command()
@click.argument("source", metavar="RUN")
@click.option("--run", "name", help="The new run's name.  [default: RUN-judged]")
@click.option("--criterion", "criteria", multiple=True, help="Use only this one's evaluator.")
@config_option
@resume_option
@project_option
@server_options
def judge(
    source: str,
    name: str | None,
    criteria: tuple[str, ...],
    config: Path,
    resume: bool,
    project: str,
    server: Server | None,
) -> int:
    """Score a stored run's answers with the configured judges, as a new run.

    The new run keeps RUN's scores on other criteria.
    """
    setup = read_setup(config, show_line, with_system=False)
    evaluators = [setup.evaluator(each) for each in dict.fromkeys(criteria)] or [
        each
        for each in setup.config.evaluators
        if isinstance(each, JudgeSettings)
        or (isinstance(each, CallableSettings) and not each.deterministic)
    ]
    if not evaluators:
        raise Refusal(f"{config} has no judge. Add a rubric_judge, or pick a check by --criterion.")
    scored_anew = {name_key(each.criterion) for each in evaluators}
    with open_store(project, server) as store:
        answers = read_run(store, source)
        facts = answers.run
        cases = answers.cases
        if facts.state != "COMPLETE":
            raise Refusal(f"Run '{source}' is {facts.state}. Only a complete run can be judged.")
        if all(case.error is not None or case.output is None for case in cases):
            raise Refusal(f"Run '{source}' has no answers to judge.")
        check_scorable(cases, evaluators)
        kept = {one.name: one for one in facts.criteria if name_key(one.name) not in scored_anew}
        for case in cases:
            case.scores = {key: score for key, score in case.scores.items() if key in kept}
        plan = Plan(
            run=name or f"{source}-judged",
            resume=resume,
            source=f"judged from {facts.name}",
            cases=len(cases),
            group=facts.group_option,
            digests={JUDGED: facts.name},
            criteria=[criterion.planned() for criterion in kept.values()],
        )
        setup = setup.with_images(ImageSupply(stored=partial(store.image, source)))
        judged = execute(store, setup, plan, cases, evaluators)
    if judged is None:
        return 5
    if not any(one.scored_count for one in judged.criteria if one.name not in kept):
        say("No answer was scored.")
        return 5
    say(
        "The judge's page compares this version with any labels that people gave on these answers."
        " A rubric that was tuned on those labels needs a fresh sample before it counts as"
        " validated."
    )
    return 0
