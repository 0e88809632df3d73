"""Executing a run from the command line, and saying how it ended."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from secondread.app.cli.harness.progress import live_progress
from secondread.app.cli.harness.stores import RunStore
from secondread.app.cli.output import say, warn
from secondread.app.config import Config
from secondread.app.files.records import CaseRecord
from secondread.app.harness.config import AnyEvaluator, CallableSettings, JudgeSettings
from secondread.app.harness.evaluators import Evaluator
from secondread.app.harness.journal import Journal
from secondread.app.harness.pipeline import open_pipeline
from secondread.app.harness.runner import Ending, EndState, Runner
from secondread.app.harness.setups import Setup
from secondread.app.models.processes import this_process
from secondread.app.runs.executions import Begun, Plan
from secondread.app.runs.stored_cases import PlannedCriterion, RunFacts, ScoredCriterion
from secondread.app.wording import counted, percent

COMMONEST_CAUSES = 3


@dataclass
class Execution:
    """The runner's store, and the tally of this go."""

    store: RunStore
    begun: Begun
    stored: int
    causes: Counter[str] = field(default_factory=Counter)
    errors: int = 0
    facts: RunFacts | None = None

    def append(self, cases: Sequence[CaseRecord]) -> None:
        self.store.append(self.begun.execution, self.stored, cases)
        self.stored += len(cases)

    def finish(self, state: EndState) -> None:
        self.facts = self.store.finish(self.begun.execution, state)

    def tally(self, case: CaseRecord) -> None:
        if case.error is not None:
            self.errors += 1
            self.causes[_gist(case.error)] += 1
        for criterion, score in case.scores.items():
            if score.value is None:
                self.causes[_gist(f"{criterion}: {score.reason or 'no score'}")] += 1


def execute(
    store: RunStore,
    setup: Setup,
    plan: Plan,
    cases: Sequence[CaseRecord],
    evaluators: Sequence[AnyEvaluator],
) -> RunFacts | None:
    """Execute a plan and report on it. Gives the run's facts if it is COMPLETE.

    The plan gains the evaluators, the user's modules and the budget here.
    """
    execution, ending = asyncio.run(_execute(store, setup, plan, cases, evaluators))
    stored = f"{execution.stored:,} of {counted(plan.cases, 'case')} stored"
    say(
        f"Run {execution.begun.run} is {ending.state}: {stored}. {ending.reason}".strip(), bold=True
    )
    if facts := execution.facts:
        if facts.grouping:
            say(facts.grouping)
        for criterion in facts.criteria:
            say(_describe(criterion, facts))
    if execution.causes:
        say("Missing, which is not failed, because of:")
    for cause, count in execution.causes.most_common(COMMONEST_CAUSES):
        say(f"  {count:,} × {cause}")
    if (others := len(execution.causes) - COMMONEST_CAUSES) > 0:
        say(f"  and {counted(others, 'other cause')}, which the run's page lists by case")
    if ending.state != "COMPLETE":
        say("An unfinished run gets no decision. To go on, repeat the command with --resume.")
        return None
    return execution.facts


def evaluator_part(criterion: str) -> str:
    return f"the evaluator of {criterion}"


async def _execute(
    store: RunStore,
    setup: Setup,
    plan: Plan,
    cases: Sequence[CaseRecord],
    evaluators: Sequence[AnyEvaluator],
) -> tuple[Execution, Ending]:
    async with open_pipeline(setup, evaluators) as pipeline:
        for settings, evaluator in zip(evaluators, pipeline.evaluators, strict=True):
            plan.criteria.append(_planned(evaluator))
            plan.digests[evaluator_part(evaluator.criterion)] = evaluator.version
            if isinstance(settings, JudgeSettings) and evaluator.judge_version:
                plan.rubric_judges[evaluator.criterion] = evaluator.judge_version
        plan.modules = setup.modules
        plan.at_most = setup.config.budget.cases or plan.cases
        plan.process = this_process()
        begun = store.begin(plan)
        _point_out_undeclared(evaluators)
        execution = Execution(store, begun, len(begun.stored_cases))
        waiting = {case.id: case for case in cases}
        for case_id in begun.stored_cases:
            del waiting[case_id]

        def detail() -> str:
            retries = counted(pipeline.throttles.meter.retries, "retry", "retries")
            return f"({counted(execution.errors, 'error')}, {retries})"

        journal = Journal(Config.from_environment().journal_folder / begun.run_uid, waiting)
        with live_progress(plan.cases, execution.stored, detail) as advance:

            def on_case(case: CaseRecord) -> None:
                execution.tally(case)
                advance()

            runner = Runner(pipeline, execution, journal, on_case)
            ending = await runner.run(list(waiting.values()), at_most=plan.at_most)
        journal.close(keep=ending.state != "COMPLETE")
    return execution, ending


def _point_out_undeclared(evaluators: Sequence[AnyEvaluator]) -> None:
    for each in evaluators:
        if isinstance(each, CallableSettings) and not (each.deterministic or each.judge_version):
            warn(
                f"{each.callable} counts as a judge, so people must check it before it decides"
                f" '{each.criterion}'. If it asks no model, add 'deterministic: true' to its"
                " evaluator."
            )


def _planned(evaluator: Evaluator) -> PlannedCriterion:
    score = evaluator.score(None, None)
    return PlannedCriterion(
        name=evaluator.criterion,
        numeric=score.scale is not None,
        scale=score.scale,
        deterministic=score.deterministic,
        judge=score.judge,
        judge_version=score.judge_version,
    )


def _describe(criterion: ScoredCriterion, facts: RunFacts) -> str:
    total = facts.total
    observed = criterion.scored_count
    line = (
        f"  {criterion.name}: total {total:,}, eligible {total:,},"
        f" observed {observed:,}, missing {total - observed:,}"
    )
    if facts.state == "COMPLETE" and (mean := criterion.mean) is not None:
        line += (
            f"; mean {mean:.3g}"
            if criterion.numeric
            else f"; {percent(mean)} of those observed pass"
        )
    if criterion.judge:
        line += f" (judge {criterion.judge} {criterion.judge_version or ''}".rstrip() + ")"
    return line


def _gist(message: str) -> str:
    line = " ".join(message.split())
    return line if len(line) <= 160 else f"{line[:160]}…"
