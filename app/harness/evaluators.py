"""What scores an answer: built-in checks, a user's function, or a rubric judge."""

import re
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.harness.callables import Functions
from secondread.app.harness.calls import Throttle
from secondread.app.harness.config import (
    AnyEvaluator,
    CallableSettings,
    JudgeSettings,
    MatchSettings,
    RegexSettings,
)
from secondread.app.harness.json_paths import as_dict, as_json, as_text, pick
from secondread.app.harness.setups import Setup, digest
from secondread.app.harness.verdicts import Verdict, on_scale
from secondread.app.retries import CallError


@dataclass(frozen=True)
class Evaluator:
    criterion: str
    # Of its settings. A resume must bring the same ones.
    version: str
    evaluate: Callable[[CaseRecord], Awaitable[Verdict]]
    # The model's or the function's name. A deterministic check has none.
    judge: str | None = None
    # People's check of a judge carries to other runs only if it has one.
    judge_version: str | None = None
    scale: tuple[float, float] | None = None
    # Whether it makes a call, which a resumed run must not repeat.
    makes_call: bool = True

    def score(self, value: bool | float | None, reason: str | None) -> ScoreRecord:
        return ScoreRecord(
            value=value,
            judge=self.judge,
            # A check's version shows whether two runs that are compared had the same one.
            judge_version=self.judge_version if self.judge else self.version,
            reason=reason,
            deterministic=self.judge is None,
            scale=self.scale,
        )


async def open_evaluator(
    setup: Setup, settings: AnyEvaluator, throttle: Throttle, stack: AsyncExitStack
) -> Evaluator:
    if isinstance(settings, JudgeSettings):
        # aiohttp is slow to import, and a run with no judge has no use for it.
        from secondread.app.harness.judges import RubricJudge

        judge = RubricJudge(setup, settings, throttle)
        await stack.enter_async_context(judge.endpoint)
        # A rag run whose judge was not given the context must not go on with one that is.
        is_rag = setup.config.system and setup.config.system.rag
        return Evaluator(
            settings.criterion,
            digest([judge.version, "context"]) if is_rag else judge.version,
            judge.evaluate,
            judge=settings.model,
            judge_version=judge.version,
            scale=settings.scale,
        )
    if isinstance(settings, CallableSettings):
        return await _open_callable(setup, settings, throttle, stack)

    async def check(case: CaseRecord) -> Verdict:
        return _check(settings, case), None

    return Evaluator(settings.criterion, digest(settings.model_dump()), check, makes_call=False)


async def _open_callable(
    setup: Setup, settings: CallableSettings, throttle: Throttle, stack: AsyncExitStack
) -> Evaluator:
    target = settings.callable
    functions = Functions(setup, {target: 1}, throttle, settings.timeout_s)
    await stack.enter_async_context(functions)

    async def evaluate(case: CaseRecord) -> Verdict:
        value = await functions.call(target, as_dict(case))
        reason = None
        if isinstance(value, dict) and "value" in value:
            reason = value.get("reason")
            value = value["value"]
        reason = None if reason is None else as_text(reason)
        if value is None:
            return None, reason or f"{target} gave no score"
        if settings.scale:
            return on_scale(value, settings.scale), reason
        if not isinstance(value, bool):
            raise CallError(f"{target} must return True or False, or have a scale for its numbers")
        return value, reason

    if settings.deterministic:
        version = digest([target, settings.scale])
        return Evaluator(settings.criterion, version, evaluate, scale=settings.scale)
    # Its prompt and model may come from anywhere, so only the user can name its version.
    return Evaluator(
        settings.criterion,
        settings.judge_version or digest([target, settings.scale, "judge"]),
        evaluate,
        judge=target,
        judge_version=settings.judge_version,
        scale=settings.scale,
    )


def _check(settings: MatchSettings | RegexSettings, case: CaseRecord) -> bool:
    expected = None if isinstance(settings, RegexSettings) else _expected(settings, case)
    try:
        answer = pick(case.output, settings.field, "The answer") if settings.field else case.output
    except CallError:
        # The system did answer, and left out what was asked for. That is a failure.
        return False
    if isinstance(settings, RegexSettings):
        flags = re.IGNORECASE if settings.ignore_case else re.NOFLAG
        return re.search(settings.pattern, as_text(answer), flags) is not None

    def text(value: Any) -> str:
        return (as_text(value).casefold() if settings.ignore_case else as_text(value)).strip()

    if settings.type == "exact_match":
        return text(answer) == text(expected) or _same_json(answer, expected)
    if isinstance(expected, str) and re.match(r'\s*\[\s*"', expected):
        expected = as_json(expected)
    parts = [text(part) for part in (expected if isinstance(expected, list) else [expected])]
    if not parts or not all(parts):
        raise CallError("The expected answer is empty, and every answer would contain it")
    return all(part in text(answer) for part in parts)


def _same_json(answer: Any, expected: Any) -> bool:
    """A table holds every expected answer as text, where a spreadsheet writes true as TRUE."""
    if isinstance(expected, str) and not isinstance(answer, str):
        expected = as_json(expected.lower() if isinstance(answer, bool) else expected)
    return bool(answer == expected) and isinstance(answer, bool) == isinstance(expected, bool)


def _expected(settings: MatchSettings, case: CaseRecord) -> Any:
    if settings.value is not None:
        return settings.value
    if case.expected is None:
        raise CallError("The case has no expected answer")
    if settings.field:
        whole = as_json(case.expected) if isinstance(case.expected, str) else case.expected
        if isinstance(whole, dict):
            return pick(whole, settings.field, "The expected answer")
    return case.expected
