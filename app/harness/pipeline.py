"""One case's way through the system and the evaluators."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from app.files.case_checks import storage_fault
from app.files.records import CaseRecord, ScoreRecord
from app.harness.calls import BudgetSpent, CallError, Lanes
from app.harness.config import AnyEvaluator
from app.harness.evaluators import Evaluator, Verdict, open_evaluator
from app.harness.journal import Journal
from app.harness.masking import Secrets
from app.harness.setups import Setup
from app.harness.systems import System, open_system

# The journal's name for the system's call. No criterion can have it.
ANSWER = ""


@dataclass(frozen=True)
class Pipeline:
    # None where the cases bring their answers with them.
    system: System | None
    evaluators: Sequence[Evaluator]
    secrets: Secrets
    lanes: Lanes

    async def finish(self, case: CaseRecord, journal: Journal) -> CaseRecord:
        """Raises BudgetSpent where the case has to stay open."""
        stored = case = replace(case, scores=dict(case.scores))
        if self.system:
            case, stored = await self._answer(self.system, case, journal)
        if stored.error is not None or stored.output is None:
            return stored
        for evaluator in self.evaluators:
            stored.scores[evaluator.criterion] = await self._score(evaluator, case, stored, journal)
        return stored

    async def _answer(
        self, system: System, case: CaseRecord, journal: Journal
    ) -> tuple[CaseRecord, CaseRecord]:
        """The case as it was answered, and as it may be stored."""
        if earlier := journal.recall(case.id, ANSWER):
            case.output, case.error = earlier
            return case, case
        try:
            case.output = checked_answer(await system(case))
            stored = replace(case, output=self.secrets.answer(case.output))
        except CallError as error:
            stored = replace(case, error=self.secrets.message(str(error)))
        journal.note(case.id, ANSWER, [stored.output, stored.error])
        return case, stored

    async def _score(
        self, evaluator: Evaluator, case: CaseRecord, stored: CaseRecord, journal: Journal
    ) -> ScoreRecord:
        if earlier := journal.recall(case.id, evaluator.criterion):
            return evaluator.score(*earlier)
        # A judge reads what people will read. A check must not fail because of a mask.
        value, reason = await evaluator.verdict(stored if evaluator.judge else case)
        verdict: Verdict = (value, reason and self.secrets.message(reason))
        if evaluator.makes_call or stored.output != case.output:
            journal.note(case.id, evaluator.criterion, verdict)
        return evaluator.score(*verdict)


def checked_answer(output: Any) -> Any:
    if output is None:
        raise CallError("The system gave no answer (None or null)")
    if fault := storage_fault(CaseRecord("", None, output)):
        raise CallError(f"The answer {fault}")
    return output


@asynccontextmanager
async def open_pipeline(
    setup: Setup, evaluators: Iterable[AnyEvaluator]
) -> AsyncIterator[Pipeline]:
    """Imports every function, so that what is wrong with the set-up is refused before any case."""
    lanes = Lanes(setup.config)
    async with AsyncExitStack() as stack:
        opened = [await open_evaluator(setup, each, lanes.judge, stack) for each in evaluators]
        system = await open_system(setup, lanes.system, stack) if setup.config.system else None
        yield Pipeline(system, opened, setup.secrets, lanes)


async def for_each(
    cases: Sequence[CaseRecord], lanes: Lanes, work: Callable[[CaseRecord], Awaitable[None]]
) -> None:
    """When the budget is spent, the calls in flight are still seen to their end."""
    waiting = iter(cases)

    async def take_turns() -> None:
        with suppress(BudgetSpent):
            for case in waiting:
                await work(case)
                # A case that makes no call would otherwise keep the loop to itself.
                await asyncio.sleep(0)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(lanes.open_cases, len(cases))):
                group.create_task(take_turns())
    except ExceptionGroup as faults:
        raise faults.exceptions[0] from None
