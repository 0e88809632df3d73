"""A system in stages: retrieve, rank, assemble a context, generate."""

from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from secondread.app.files.records import CaseRecord
from secondread.app.harness.answers import Answer, answer_in
from secondread.app.harness.callables import Functions
from secondread.app.harness.calls import Throttle
from secondread.app.harness.config import RagSettings
from secondread.app.harness.setups import Setup
from secondread.app.retries import CallError

Passage = dict[str, Any]


@dataclass(frozen=True)
class Stages:
    """The passages that were left after each stage."""

    retrieved: list[Passage]
    ranked: list[Passage]
    context: list[Passage]


@dataclass(frozen=True)
class Rag:
    settings: RagSettings
    functions: Functions

    async def answer(self, case: CaseRecord) -> Answer:
        return await self.generate(case, (await self.gather(case)).context)

    async def gather(self, case: CaseRecord) -> Stages:
        settings = self.settings
        retrieved = await self._passages(settings.retrieve, case.input, settings.depth)
        retrieved = ranked = retrieved[: settings.depth]
        if settings.rerank:
            ranked = await self._passages(settings.rerank, case.input, retrieved)
        ranked = context = ranked[: settings.top_k]
        if limit := settings.max_context_chars:
            lengths = accumulate(len(passage["text"]) for passage in ranked)
            context = ranked[: sum(length <= limit for length in lengths)]
        return Stages(retrieved, ranked, context)

    async def generate(self, case: CaseRecord, context: list[Passage]) -> Answer:
        reply = await self.functions.call(self.settings.generate, case.input, context)
        answer = answer_in(reply)
        return answer._replace(context=answer.context or context)

    async def _passages(self, target: str, *arguments: Any) -> list[Passage]:
        passages = await self.functions.call(target, *arguments)
        if not isinstance(passages, list) or not all(map(is_passage, passages)):
            raise CallError(f"{target} must return a list of passages, each with an id and a text")
        return passages


def is_passage(value: Any) -> bool:
    return isinstance(value, dict) and "id" in value and isinstance(value.get("text"), str)


async def open_rag(
    setup: Setup, throttle: Throttle, stack: AsyncExitStack, other_reranker: str | None = None
) -> Rag:
    settings = setup.rag
    targets = (settings.retrieve, settings.generate, settings.rerank, other_reranker)
    functions = Functions(
        setup, {name: 2 for name in targets if name}, throttle, setup.system.timeout_s
    )
    return Rag(settings, await stack.enter_async_context(functions))
