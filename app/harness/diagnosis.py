"""Rerunning a RAG system's failed cases under one change, and unchanged as a control."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from secondread.app.errors import Outage, Refusal
from secondread.app.files.records import CaseRecord
from secondread.app.harness.answers import checked_answer
from secondread.app.harness.calls import Throttles
from secondread.app.harness.config import AnyEvaluator, Budget, RagSettings
from secondread.app.harness.evaluators import Evaluator, open_evaluator
from secondread.app.harness.gold import Gold
from secondread.app.harness.pipeline import for_each
from secondread.app.harness.rag import Passage, Rag, Stages, open_rag
from secondread.app.harness.secret_values import Secrets
from secondread.app.harness.setups import Setup
from secondread.app.retries import CallError
from secondread.app.runs.diagnosis_report import Factor, Finding, Intervention

ASSUMPTIONS = [
    "The gold passages that a case names are all needed for its answer, and are enough for it.",
    "The system's code and corpus are as they were in the run. The control's retrieval stands in"
    " for the run's own.",
    "Each case was rerun once each way, so an answer that varies can pass or fail by chance.",
    "Only failed cases were rerun. The same change could break cases that passed.",
]
STILL_ABSENT = {
    Factor.NOT_RETRIEVED: "A gold passage was still not retrieved",
    Factor.RANKED_OUT: "A gold passage was still ranked out",
    Factor.LOST_IN_ASSEMBLY: "A gold passage still did not fit in the context",
}


@dataclass(frozen=True)
class Change:
    intervention: Intervention
    top_k: int | None = None
    reranker: str | None = None

    def apply(self, settings: RagSettings) -> RagSettings:
        if self.reranker:
            return settings.model_copy(update={"rerank": self.reranker})
        if self.intervention != "top-k":
            return settings
        top_k = self.top_k or 2 * settings.top_k
        if top_k == settings.top_k:
            raise Refusal(f"The system's top_k is {top_k} already. Give another with --top-k.")
        return settings.model_copy(update={"top_k": top_k, "depth": max(top_k, settings.depth)})

    def describe(self, settings: RagSettings) -> str:
        return {
            "gold-context": "their gold passages as the context",
            "top-k": f"top_k at {self.apply(settings).top_k} in place of {settings.top_k}",
            "reranker": f"the reranker {self.reranker}",
        }[self.intervention]


@dataclass(frozen=True)
class Rerun:
    passed: bool | None
    # The stage at which a gold passage went astray, if one did.
    lost: Factor | None = None
    error: str = ""


def where_lost(gold: Sequence[str], stages: Stages) -> Factor | None:
    def lacks(passages: list[Passage]) -> bool:
        return not set(gold) <= {str(passage["id"]) for passage in passages}

    if not lacks(stages.context):
        return None
    if lacks(stages.retrieved):
        return Factor.NOT_RETRIEVED
    return Factor.RANKED_OUT if lacks(stages.ranked) else Factor.LOST_IN_ASSEMBLY


def classify(control: Rerun, changed: Rerun) -> tuple[Factor, str]:
    if control.passed:
        return Factor.RECOVERED_BY_CONTROL, ""
    if control.passed is None:
        return Factor.UNRESOLVED, f"The control gave no result: {control.error}"
    if changed.passed is None:
        return Factor.UNRESOLVED, f"The intervention gave no result: {changed.error}"
    if changed.passed:
        if control.lost is None:
            return Factor.UNRESOLVED, "It passed, but its context had the gold passages before too"
        if changed.lost:
            return Factor.UNRESOLVED, "It passed without all of its gold passages"
        return control.lost, ""
    if changed.lost and control.lost:
        return Factor.UNRESOLVED, STILL_ABSENT[changed.lost]
    return Factor.WRONG_WITH_RIGHT_CONTEXT, ""


@dataclass(frozen=True)
class Diagnostician:
    rag: Rag
    change: Change
    evaluator: Evaluator
    secrets: Secrets
    throttles: Throttles

    async def examine(
        self, cases: Sequence[CaseRecord], gold: Mapping[str, Gold], on_case: Callable[[], None]
    ) -> list[Finding]:
        findings = {}

        async def examine_one(case: CaseRecord) -> None:
            findings[case.id] = await self._examine(case, gold.get(case.id))
            on_case()

        await for_each(cases, self.throttles, examine_one)
        if self.throttles.meter.stopped:
            raise Outage(self.secrets.message(self.throttles.meter.stopped))
        return [findings[case.id] for case in cases]

    async def _examine(self, case: CaseRecord, gold: Gold | None) -> Finding:
        if gold is None:
            note = "The case names no gold passages, so it was not rerun"
            return Finding(case_id=case.id, factor=Factor.UNRESOLVED, note=note)
        control = await self._rerun(case, gold, self.rag.gather(case))
        changed = await self._rerun(case, gold, self._gather_changed(case, gold))
        factor, note = classify(control, changed)
        return Finding(
            case_id=case.id,
            factor=factor,
            control=control.passed,
            intervention=changed.passed,
            note=self.secrets.message(note),
        )

    async def _gather_changed(self, case: CaseRecord, gold: Gold) -> Stages:
        if self.change.intervention == "gold-context":
            return Stages(gold.passages, gold.passages, gold.passages)
        return await Rag(self.change.apply(self.rag.settings), self.rag.functions).gather(case)

    async def _rerun(self, case: CaseRecord, gold: Gold, gathering: Awaitable[Stages]) -> Rerun:
        try:
            stages = await gathering
            answer = checked_answer(await self.rag.generate(case, stages.context))
        except CallError as error:
            return Rerun(None, error=str(error))
        lost = where_lost(gold.ids, stages)
        shown = answer._asdict()
        if self.evaluator.judge:
            shown = self.secrets.answer(shown)
        try:
            value, reason = await self.evaluator.evaluate(replace(case, **shown))
        except CallError as error:
            return Rerun(None, lost, str(error))
        passed = None if value is None else bool(value)
        return Rerun(passed, lost, reason or "")


@asynccontextmanager
async def open_diagnostician(
    setup: Setup, settings: AnyEvaluator, change: Change
) -> AsyncIterator[Diagnostician]:
    # Half a diagnosis cannot be resumed, so a run's budget does not apply.
    throttles = Throttles(setup.config.model_copy(update={"budget": Budget()}), setup.show)
    async with AsyncExitStack() as stack:
        rag = await open_rag(setup, throttles.system, stack, change.reranker)
        evaluator = await open_evaluator(setup, settings, throttles.judge, stack)
        yield Diagnostician(
            rag=rag, change=change, evaluator=evaluator, secrets=setup.secrets, throttles=throttles
        )
