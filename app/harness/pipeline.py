"""One case's way through the system and the evaluators."""

import asyncio
import random
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.harness.answers import Answer, checked_answer
from secondread.app.harness.calls import InDoubt, Stopped, Throttles
from secondread.app.harness.config import AnyEvaluator
from secondread.app.harness.evaluators import Evaluator, open_evaluator
from secondread.app.harness.image_supply import ImageSupply
from secondread.app.harness.journal import Journal
from secondread.app.harness.secret_values import Secrets
from secondread.app.harness.setups import Setup
from secondread.app.harness.systems import System, open_system
from secondread.app.retries import CallError

# The journal's name for the system's call. No criterion can have it.
ANSWER = ""


@dataclass
class Finished:
    """A case as it may be stored, once its errors are known not to be an outage's."""

    case: CaseRecord
    doubts: list[InDoubt] = field(default_factory=list)

    @property
    def in_doubt(self) -> bool:
        return not all(doubt.cleared for doubt in self.doubts)


@dataclass(frozen=True)
class Pipeline:
    # None where the cases bring their answers with them.
    system: System | None
    evaluators: Sequence[Evaluator]
    secrets: Secrets
    throttles: Throttles
    images: ImageSupply

    async def finish(self, case: CaseRecord, journal: Journal) -> Finished:
        """Get the answer and the scores that a case lacks. Raises Stopped if it must stay open."""
        finished = Finished(replace(case, scores=dict(case.scores)))
        if self.system:
            if case.output is None:
                answer = await self._answer(self.system, finished, journal)
                case = replace(case, **answer._asdict())
            finished.case = self.images.for_store(finished.case)
        stored = finished.case
        if stored.error is not None or stored.output is None:
            return finished
        for evaluator in self.evaluators:
            if evaluator.criterion not in stored.scores:
                score = await self._score(evaluator, case, finished, journal)
                stored.scores[evaluator.criterion] = score
        return finished

    async def _answer(self, system: System, finished: Finished, journal: Journal) -> Answer:
        """Give the case its answer or error with secrets masked, and return the answer unmasked."""
        stored = finished.case
        if earlier := journal.recall(stored.id, ANSWER):
            output, stored.error, *parts = earlier
            answer = Answer(output, *parts)
            stored.output, stored.context, stored.steps = answer
            return answer
        answer = Answer(None)
        try:
            answer = checked_answer(await system(stored))
            answer = answer._replace(context=answer.context or stored.context)
            stored.output, stored.context, stored.steps = map(self.secrets.answer, answer)
        except CallError as error:
            stored.error = self.secrets.message(str(error))
            if isinstance(error, InDoubt):
                # Left out of the journal, so that a resume calls again.
                finished.doubts.append(error)
                return answer
        journal.note(stored.id, ANSWER, [stored.output, stored.error, stored.context, stored.steps])
        return answer

    async def _score(
        self, evaluator: Evaluator, unmasked: CaseRecord, finished: Finished, journal: Journal
    ) -> ScoreRecord:
        stored = finished.case
        if earlier := journal.recall(stored.id, evaluator.criterion):
            return evaluator.score(*earlier)
        try:
            # A judge reads what people will read. A check must not fail because of a mask.
            value, reason = await evaluator.evaluate(stored if evaluator.judge else unmasked)
        except InDoubt as error:
            finished.doubts.append(error)
            return evaluator.score(None, self.secrets.message(str(error)))
        except CallError as error:
            value = None
            reason = str(error)
        reason = reason and self.secrets.message(reason)
        if evaluator.makes_call or stored.output != unmasked.output:
            journal.note(stored.id, evaluator.criterion, [value, reason])
        return evaluator.score(value, reason)


@asynccontextmanager
async def open_pipeline(
    setup: Setup, evaluators: Iterable[AnyEvaluator]
) -> AsyncIterator[Pipeline]:
    """Imports every function, so that what is wrong with the set-up is refused before any case."""
    throttles = Throttles(setup.config, setup.show)
    async with AsyncExitStack() as stack:
        opened = [await open_evaluator(setup, each, throttles.judge, stack) for each in evaluators]
        system = await open_system(setup, throttles.system, stack) if setup.config.system else None
        yield Pipeline(system, opened, setup.secrets, throttles, setup.images)


async def for_each(
    cases: Sequence[CaseRecord], throttles: Throttles, work: Callable[[CaseRecord], Awaitable[None]]
) -> None:
    """Work on the cases, many at once. After a stop, the calls in flight are seen to their end."""
    waiting = deque(cases)

    def next_case() -> CaseRecord:
        # Neighbours often share a fault, so only cases from elsewhere can confirm an outage.
        position = random.randrange(len(waiting)) if throttles.meter.suspects_outage else 0
        case = waiting[position]
        del waiting[position]
        return case

    async def take_turns() -> None:
        with suppress(Stopped):
            while waiting:
                await work(next_case())
                # A case that makes no call would otherwise keep the loop to itself.
                await asyncio.sleep(0)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(min(throttles.open_cases, len(cases))):
                group.create_task(take_turns())
    except ExceptionGroup as faults:
        raise faults.exceptions[0] from None
