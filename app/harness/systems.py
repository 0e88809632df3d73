"""The three kinds of system under test. Each is a function from a case to its answer."""

import re
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import Any

from secondread.app.errors import Refusal
from secondread.app.files.records import CaseRecord
from secondread.app.harness.answers import Answer, answer_in
from secondread.app.harness.callables import Functions
from secondread.app.harness.calls import Throttle
from secondread.app.harness.config import HttpSettings
from secondread.app.harness.json_paths import as_dict, as_json, as_text, pick
from secondread.app.harness.rag import open_rag
from secondread.app.harness.setups import Setup
from secondread.app.retries import CallError

System = Callable[[CaseRecord], Awaitable[Answer]]

PLACEHOLDER = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")


async def open_system(setup: Setup, throttle: Throttle, stack: AsyncExitStack) -> System:
    settings = setup.system
    if settings.http:
        return await _open_http(setup, settings.http, throttle, stack)
    if settings.rag:
        return (await open_rag(setup, throttle, stack)).answer
    target = settings.callable
    assert target
    functions = Functions(setup, {target: 1}, throttle, settings.timeout_s)
    await stack.enter_async_context(functions)

    async def answer(case: CaseRecord) -> Answer:
        return answer_in(await functions.call(target, case.input))

    return answer


async def _open_http(
    setup: Setup, settings: HttpSettings, throttle: Throttle, stack: AsyncExitStack
) -> System:
    # aiohttp is slow to import, and a run of a callable has no use for it.
    from secondread.app.harness.endpoints import Endpoint

    names = PLACEHOLDER.findall(as_text(settings.body))
    if not names or not all(re.match(r"(id|input|context|metadata)\b", name) for name in names):
        raise Refusal(
            f"{setup.path}: system.http.body must take the case from placeholders in quotes:"
            ' "{{input}}", "{{id}}" or "{{metadata.NAME}}".'
        )
    timeout_s = settings.timeout_s or setup.system.timeout_s
    endpoint = await stack.enter_async_context(Endpoint(settings.url, settings.headers, timeout_s))

    async def answer(case: CaseRecord) -> Answer:
        body = _fill(settings.body, setup.images.for_service(as_dict(case)) | {"id": case.id})
        if settings.output_path:
            whole = await throttle.call("the system", lambda: endpoint.post_for_json(body))
            return Answer(
                output=pick(whole, settings.output_path, "The reply"),
                context=_part(whole, settings.context_path),
                steps=_part(whole, settings.steps_path),
            )
        text = await throttle.call("the system", lambda: endpoint.post_for_text(body))
        reply = as_json(text)
        # Plain text such as 3.10 must not come back as the number 3.1.
        is_text = isinstance(reply, float) and as_text(reply) != text.strip()
        return answer_in(text if is_text else reply)

    return answer


def _part(reply: Any, path: str | None) -> Any:
    """A reply that needed no passage or tool often leaves the key out."""
    try:
        return pick(reply, path, "The reply") if path else None
    except CallError:
        return None


def _fill(template: Any, case: dict[str, Any]) -> Any:
    if isinstance(template, dict):
        return {key: _fill(item, case) for key, item in template.items()}
    if isinstance(template, list):
        return [_fill(item, case) for item in template]
    if not isinstance(template, str):
        return template
    if whole := PLACEHOLDER.fullmatch(template):
        return pick(case, whole[1], "The case")
    return PLACEHOLDER.sub(lambda found: as_text(pick(case, found[1], "The case")), template)
