"""The requests and replies of OpenAI's Chat Completions and Anthropic's Messages."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from secondread.app.files.images import Image
from secondread.app.harness.config import JudgeSettings


@dataclass(frozen=True)
class Task:
    text: str
    # By the name that the text has for each.
    images: dict[str, Image]


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: int
    # Why the model did not finish, if it did not.
    cut_short: str | None


@dataclass(frozen=True)
class Provider:
    address: Callable[[JudgeSettings], tuple[str, dict[str, str]]]
    request: Callable[[JudgeSettings, str, Task, dict[str, Any]], dict[str, Any]]
    reply: Callable[[Any], Reply]


def _join(base_url: str, path: str) -> str:
    """Add the path to an address, before any query such as Azure's api-version."""
    base, mark, query = base_url.partition("?")
    return f"{base.rstrip('/').removesuffix(path)}{path}{mark}{query}"


def _content(task: Task, image_part: Callable[[Image], dict[str, Any]]) -> Any:
    """Plain text where it will do, as some local servers take nothing else."""
    if not task.images:
        return task.text
    parts = []
    for name, image in task.images.items():
        parts += [{"type": "text", "text": f"{name}:"}, image_part(image)]
    return [*parts, {"type": "text", "text": task.text}]


def _openai_image(image: Image) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": image.data_url}}


def _anthropic_image(image: Image) -> dict[str, Any]:
    source = {"type": "base64", "media_type": image.media_type, "data": image.base64}
    return {"type": "image", "source": source}


def _openai_address(judge: JudgeSettings) -> tuple[str, dict[str, str]]:
    assert judge.base_url
    headers = {"Authorization": f"Bearer {judge.api_key}"} if judge.api_key else {}
    return _join(judge.base_url, "/chat/completions"), headers


def _openai_request(
    judge: JudgeSettings, instructions: str, task: Task, schema: dict[str, Any]
) -> dict[str, Any]:
    content = _content(task, _openai_image)
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": content}]
    request: dict[str, Any] = {"model": judge.model, "messages": messages}
    if judge.structured_output:
        shape = {"name": "verdict", "strict": True, "schema": schema}
        request["response_format"] = {"type": "json_schema", "json_schema": shape}
    return request | judge.parameters


def _openai_reply(body: Any) -> Reply:
    choice = body["choices"][0]
    message = choice["message"]
    ending = choice.get("finish_reason")
    cut_short = ending if ending in ("length", "content_filter") else None
    usage = body.get("usage") or {}
    itemised = int(usage.get("prompt_tokens") or 0) + int(usage.get("completion_tokens") or 0)
    return Reply(
        text=_text(message.get("content") or ""),
        # Gemini and xAI count the model's thinking only in the total.
        tokens=max(itemised, int(usage.get("total_tokens") or 0)),
        cut_short="refusal" if message.get("refusal") else cut_short,
    )


def _anthropic_address(judge: JudgeSettings) -> tuple[str, dict[str, str]]:
    base_url = (judge.base_url or "https://api.anthropic.com").rstrip("/").removesuffix("/v1")
    headers = {"x-api-key": judge.api_key} if judge.api_key else {}
    return _join(base_url, "/v1/messages"), headers | {"anthropic-version": "2023-06-01"}


def _anthropic_request(
    judge: JudgeSettings, instructions: str, task: Task, schema: dict[str, Any]
) -> dict[str, Any]:
    request: dict[str, Any] = {
        "model": judge.model,
        "max_tokens": 2048,
        "system": instructions,
        "messages": [{"role": "user", "content": _content(task, _anthropic_image)}],
    }
    request |= judge.parameters
    if judge.structured_output:
        # The schema shares its key with other settings, such as `effort`.
        shape = {"format": {"type": "json_schema", "schema": schema}}
        request["output_config"] = shape | (request.get("output_config") or {})
    return request


def _anthropic_reply(body: Any) -> Reply:
    usage = body.get("usage") or {}
    ending = body.get("stop_reason")
    counts = ("input", "output", "cache_creation_input", "cache_read_input")
    return Reply(
        text=_text(body["content"]),
        tokens=sum(int(usage.get(f"{name}_tokens") or 0) for name in counts),
        cut_short=None if ending in (None, "end_turn", "stop_sequence") else ending,
    )


def _text(content: Any) -> str:
    """Content is text or a list of blocks, among which the model's thinking is no reply."""
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content if block["type"] == "text")


PROVIDERS = {
    "openai_compatible": Provider(_openai_address, _openai_request, _openai_reply),
    "anthropic": Provider(_anthropic_address, _anthropic_request, _anthropic_reply),
}
