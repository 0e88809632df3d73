"""What `review` and `labels export` are asked for, with what was left unsaid worked out."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click
from sqlalchemy.orm import Session

from secondread.app.cli.options import project_option
from secondread.app.cli.results.gate_options import policy_option
from secondread.app.cli.results.local_gate import find_policy, policy_file
from secondread.app.errors import NotFound, Refusal
from secondread.app.files.import_options import parse_scale
from secondread.app.files.settings import parse_settings
from secondread.app.projects import DEFAULT_PROJECT, find_project
from secondread.app.queues.draft import check_complete
from secondread.app.queues.queries import samples_on
from secondread.app.results.gate.run_decision import gather_all, purpose_of
from secondread.app.results.judges.report import policy_or_defaults
from secondread.app.results.policy.schema import QUESTION_OF, Policy
from secondread.app.results.policy.versions import PolicyText
from secondread.app.runs.queries import find_run
from secondread.app.runs.suite import Suite
from secondread.app.wording import examples

Scale = tuple[float, float]


@dataclass(frozen=True)
class Request:
    run: str
    criteria: tuple[str, ...]
    sample: int | None
    flagged: bool
    scale: Scale | None
    baseline: str | None
    question: str | None
    rubric: Path | None
    more: bool
    new: bool
    no_carry: bool
    second_opinion: bool
    policy: Path | None
    project: str

    @cached_property
    def policy_file(self) -> PolicyText | None:
        return policy_file(self.policy, comparing=bool(self.baseline))

    def command(self, *words: str) -> str:
        """The `review` command on the same sample."""
        options = {
            "--baseline": self.baseline,
            "--question": self.question,
            "--scale": self.scale and "{:g}:{:g}".format(*self.scale),
            "--policy": self.policy and str(self.policy),
            "--project": None if self.project == DEFAULT_PROJECT else self.project,
        }
        given = [word for option, value in options.items() if value for word in (option, value)]
        criteria = [word for name in self.criteria for word in ("--criterion", name)]
        flags = ["--flagged"] if self.flagged else []
        return shlex.join(["secondread", "review", self.run, *criteria, *given, *flags, *words])


def _scale(_context: click.Context, _option: click.Parameter, text: str | None) -> Scale | None:
    if text is None:
        return None
    try:
        return parse_scale(text)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from error


def sample_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """One for each field of a Request."""
    option = click.option
    options = [
        click.argument("run"),
        option(
            "--criterion",
            "criteria",
            required=True,
            multiple=True,
            metavar="NAME",
            help="What is judged. Repeat it to judge several in one reading.",
        ),
        option(
            "--sample",
            type=click.IntRange(1, 1_000_000),
            metavar="N",
            help="A fixed number of cases. By default it draws until decided.",
        ),
        option("--flagged", is_flag=True, help="The cases that the judge failed, not a sample."),
        option("--scale", metavar="1:5", callback=_scale, help="Give scores, not verdicts."),
        option("--baseline", metavar="RUN", help="Show this run's answers too, as A and B."),
        option("--question", type=click.Choice(list(QUESTION_OF.values()))),
        option("--rubric", type=click.Path(path_type=Path), help="A file that says how to judge."),
        option(
            "--more", is_flag=True, help="Draw a finished sample's next round, or renew its budget."
        ),
        option("--new", is_flag=True, help="Draw another sample, read at a stricter confidence."),
        option("--no-carry", is_flag=True, help="Read again cases that earlier samples labelled."),
        option("--second-opinion", is_flag=True, help="Take the cases that others labelled too."),
        policy_option,
        project_option,
    ]
    for one in reversed(options):
        command = one(command)
    return command


@dataclass(frozen=True)
class Subject:
    suite: Suite
    question: str
    scale: Scale | None
    policy: Policy
    # None where it is the defaults.
    policy_text: str | None
    # False where no policy has a rule to decide afterwards.
    is_gated: bool


def subjects_of(session: Session, request: Request) -> list[Subject]:
    """One for each criterion. A policy that cannot be used is refused before anyone labels."""
    if request.more + request.new + request.flagged > 1:
        raise Refusal("Give only one of --more, --new and --flagged.")
    project = find_project(session, request.project)
    run = find_run(session, project, request.run)
    baseline = find_run(session, project, request.baseline) if request.baseline else None
    runs = Suite(run, baseline)
    check_complete(runs)
    names = list(dict.fromkeys(name.strip() for name in request.criteria))
    if not all(names):
        raise Refusal("--criterion: name what is judged, such as 'correct'.")
    if request.flagged and len(names) > 1:
        raise Refusal("--flagged: a judge flags cases on one criterion, so give only one.")
    policy, text, is_gated = _policy(session, runs, request.policy_file)
    subjects = []
    for name in names:
        suite = Suite(run, baseline, name)
        question = request.question or _usual_question(session, suite, policy, request)
        if (question in ("preference", "paired_verdict")) != bool(baseline):
            raise Refusal("--baseline: preference and paired_verdict need one, and only they.")
        if request.scale and question != "score":
            raise Refusal(f"--scale: a {question} question takes none.")
        subjects.append(Subject(suite, question, request.scale, policy, text, is_gated))
    return subjects


def _policy(
    session: Session, suite: Suite, file: PolicyText | None
) -> tuple[Policy, str | None, bool]:
    try:
        text = find_policy(session, suite.run, suite.baseline, file)
    except NotFound:
        # A comparison's policy has no rule for one run, but it does set the judge's bar.
        other = policy_file(None, comparing=suite.baseline is None)
        if other is None:
            return policy_or_defaults(session, suite.run), None, False
        text = other
    purpose = purpose_of(suite.baseline)
    rules = parse_settings(Policy, text.text, text.source).rules
    if rules and not any(rule.purpose == purpose for rule in rules):
        return text.parse(rules[0].purpose), text.text, False
    policy = text.parse(purpose)
    gather_all(session, policy, text.source, Suite(suite.run, suite.baseline), with_local=True)
    return policy, text.text, True


def _usual_question(session: Session, suite: Suite, policy: Policy, request: Request) -> str:
    if request.scale:
        return "score"
    name = suite.criterion or ""
    fitting = ("preference", "paired_verdict") if suite.baseline else ("verdict", "score")
    begun = [
        sample
        for question in fitting
        for sample in samples_on(session, suite.run, suite.baseline, name, question, local=True)
        if sample.queue.is_open
    ]
    scored = suite.run.criterion(name)
    declared = [QUESTION_OF[metric.type] for metric in policy.metrics if metric.criterion == name]
    judge_passes = scored and not (scored.numeric or scored.deterministic)
    reads_verdicts = any(
        rule.judge_bias_bar or (rule.kind and judge_passes)
        for rule in policy.rules
        if rule.metric == name
    )
    likely = [
        *(one.question_type for one in begun if one.queue.labels_due and not request.flagged),
        *(["verdict"] if request.sample and "verdict" in declared else []),
        *([fitting[scored.numeric]] if scored and not suite.baseline else []),
        *declared,
        *(["paired_verdict"] if reads_verdicts else []),
        *(one.question_type for one in begun),
    ]
    known = [one.name for one in suite.run.criteria] + [one.criterion for one in policy.metrics]
    if known and not (likely or scored or request.sample):
        raise Refusal(
            f"--criterion: neither the run nor the policy knows '{name}' (they have: "
            f"{examples(sorted(set(known)))}). To label it all the same, give --sample N."
        )
    return next((question for question in likely if question and question in fitting), fitting[0])
