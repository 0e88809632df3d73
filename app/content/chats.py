"""Chat messages in each provider's format, read into one shape."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from secondread.app.files.case_parts import Step
from secondread.app.files.message_parts import (
    CALLS,
    TEXTS,
    THOUGHTS,
    calls_beside,
    first_of,
    is_one_result,
    is_result,
    parts_in,
    read_call,
    read_result,
)
from secondread.app.files.part_layouts import is_tool_part, usual_parts

# Bookkeeping that says nothing to a reviewer, or would say which system wrote the turn.
_ENVELOPE = {
    *("id", "type", "model", "provider", "source", "metadata", "usage", "status", "signature"),
    *("finish_reason", "stop_reason", "stop_sequence", "cache_control", "encrypted_content"),
    *("providerOptions", "providerMetadata", "createdAt"),
}
_READ = {"role", "content", "parts", "tool_calls", "function_call", "toolInvocations"}


@dataclass
class Turn:
    role: str
    # Each is a text, a list of calls made one after another, or JSON that is neither.
    parts: list[str | list[Step] | dict[str, Any]] = field(default_factory=list)


def turns_of(content: Any) -> list[Turn]:
    """Each call holds its result, and no id. Content that is not a chat has no turns."""
    reader = _Reader()
    for message in _messages(content):
        reader.read(message)
    return reader.turns


def as_plain_messages(turns: list[Turn]) -> list[dict[str, Any]]:
    """Messages in one format, whichever they came in. `turns_of` reads them back."""
    messages = []
    for turn in turns:
        content: list[Any] = []
        for part in turn.parts:
            if isinstance(part, list):
                content += [{"type": "step", **step} for step in part]
            else:
                content.append({"type": "text", "text": part} if isinstance(part, str) else part)
        messages.append({"role": turn.role, "content": content})
    return messages


def _messages(content: Any) -> list[dict[str, Any]]:
    if isinstance(content, dict):
        if list(content) in (["messages"], ["contents"]):
            [content] = content.values()
        elif content.get("object") == "chat.completion" and _are_objects(content.get("choices")):
            content = [choice.get("message") for choice in content["choices"]]
        elif content.get("object") == "response":
            content = content.get("output")
    messages = content if isinstance(content, list) else [content]
    if not _are_objects(messages):
        return []
    # Beside messages can stand a reply's own parts, or the items of OpenAI's Responses API.
    telling = [one for one in messages if str(one.get("type")) not in THOUGHTS]
    return messages if telling and all(_is_message(one) or _is_part(one) for one in telling) else []


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(one, dict) for one in value)


def _is_message(value: dict[str, Any]) -> bool:
    """A record of a person can have a role too."""
    return isinstance(value.get("role"), str) and len(_READ & value.keys()) > 1


def _is_part(value: dict[str, Any]) -> bool:
    kind = str(value.get("type"))
    if kind in TEXTS:
        return isinstance(value.get("text"), str) and set(value) <= {"type", "text", "citations"}
    if is_tool_part(value) and usual_parts(value) != [value]:
        return all(map(_is_part, usual_parts(value)))
    return (kind in CALLS and read_call(value).name is not None) or is_result(value)


def _without(fields: dict[str, Any], names: set[str]) -> dict[str, Any]:
    kept = (key for key in fields if key not in names and key not in _ENVELOPE)
    return {key: fields[key] for key in kept if fields[key] not in (None, "", [], {})}


def parsed(value: Any) -> Any:
    """The object or list that a text spells, as providers send arguments, or else the value."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):
            found = orjson.loads(value)
            # A repeated key or a rounded number would be lost.
            if "".join(orjson.dumps(found).decode().split()) == "".join(value.split()):
                return found
    return value


class _Reader:
    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._waiting: dict[str, list[Step]] = {}
        # The turn that the message in hand adds to, once it has something to add.
        self._turn: Turn | None = None
        self._role = ""

    def read(self, message: dict[str, Any]) -> None:
        role = message.get("role")
        if not isinstance(role, str):
            if self._role != "assistant":
                self._start("assistant")
            for part in usual_parts(message):
                self._read_part(part)
            return
        # Gemini's word would tell a blind reviewer whose answer it is.
        self._start("assistant" if role == "model" else role)
        parts = parts_in(message)
        if role in ("tool", "function") and is_one_result(parts):
            self._answer(message | {"content": first_of(message, "content", "parts")})
            return
        for part in parts:
            self._read_part(part)
        for call in calls_beside(message):
            if isinstance(call, dict):
                self._call(call)
            else:
                self._add({"tool_calls": call})
        if rest := _without(message, _READ):
            self._add(rest)
        if self._turn is None and not any(map(is_result, parts)):
            self._add("")

    def _start(self, role: str) -> None:
        self._role = role
        self._turn = None

    def _add(self, part: str | list[Step] | dict[str, Any]) -> None:
        if self._turn is None:
            last = self.turns[-1] if self.turns else None
            # An agent's calls and the reply that they lead to are one turn.
            if last and last.role == self._role and isinstance(last.parts[-1], list):
                self._turn = last
            else:
                self._turn = Turn(self._role)
                self.turns.append(self._turn)
        parts = self._turn.parts
        if isinstance(part, list) and parts and isinstance(parts[-1], list):
            parts[-1] += part
        else:
            parts.append(part)

    def _read_part(self, part: Any) -> None:
        if not isinstance(part, dict):
            if part not in (None, ""):
                self._add(part if isinstance(part, str) else orjson.dumps(part).decode())
            return
        kind = str(part.get("type", "text"))
        text = first_of(part, "text", "content")
        if kind in CALLS:
            self._call(part)
        elif is_result(part):
            self._answer(part)
        elif kind == "step" and {"tool", "arguments", "result"} <= set(part):
            self._add([_step(part["tool"], part["arguments"], part["result"], part.get("error"))])
        elif kind in TEXTS and isinstance(text, str):
            self._read_part(text)
            if rest := _without(part, {"text", "content"}):
                self._add(rest)
        elif kind in THOUGHTS:
            if thought := first_of(part, "thinking", "reasoning", "content", "text", "summary"):
                self._add({"reasoning": _joined(thought)})
        else:
            self._add({key: value for key, value in part.items() if key != "id"})

    def _call(self, part: dict[str, Any]) -> None:
        call = read_call(part)
        name = call.name or "tool"
        step = _step(name, call.arguments, call.result, call.error)
        self._waiting.setdefault(str(call.id or name), []).append(step)
        self._add([step])

    def _answer(self, part: dict[str, Any]) -> None:
        reply = read_result(part)
        name = reply.name or "result"
        if reply.is_flagged and not reply.error:
            answered = _step(name, None, None, _joined(reply.content) or "The tool failed.")
        else:
            answered = _step(name, None, _joined(reply.content), reply.error)
        if waiting := self._waiting.get(str(reply.call_id or reply.name)):
            call = waiting.pop(0)
            call.update(answered | {"tool": call["tool"], "arguments": call["arguments"]})
        else:
            self._add([answered])


def _joined(content: Any) -> Any:
    """Parts that are all text, as one text."""
    if content and _are_objects(content) and all(set(one) == {"type", "text"} for one in content):
        return "\n\n".join(str(one["text"]) for one in content)
    return content


def _step(tool: Any, arguments: Any, result: Any, error: Any) -> Step:
    step = Step(tool=str(tool), arguments=parsed(arguments), result=parsed(result))
    if error:
        said = error.get("message", error) if isinstance(error, dict) else error
        step["error"] = said if isinstance(said, str) else orjson.dumps(said).decode()
    return step
