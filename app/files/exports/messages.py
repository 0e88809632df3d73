"""A conversation as an input, the tool calls that followed it, and an answer.

Messages may be in the form of OpenAI, Anthropic, Gemini, OpenTelemetry, LangChain, Inspect
or the Vercel AI SDK.
"""

from dataclasses import dataclass, field
from typing import Any

from secondread.app.files.case_parts import Step, UnreadableCall, step
from secondread.app.files.exports.remarks import Remark
from secondread.app.files.message_parts import (
    CALLS,
    TEXTS,
    THOUGHTS,
    calls_beside,
    calls_in,
    first_of,
    is_one_result,
    is_result,
    parts_in,
    read_call,
    read_result,
)
from secondread.app.files.run_cases import error_text

_ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_TEXTS = (*TEXTS, "refusal")


@dataclass
class Exchange:
    asked: list[Any]
    # None where the conversation stops short of one.
    answer: Any = None
    # By the id of each call.
    calls: dict[str, Step] = field(default_factory=dict)
    remarks: set[Remark] = field(default_factory=set)


def is_conversation(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(role_of, value))


def role_of(message: Any) -> str | None:
    if not isinstance(message, dict):
        return None
    kind = message.get("type")
    if role := message.get("role") or (kind if kind in ("human", "ai", "system", "tool") else None):
        role = str(role).strip().lower()
        return _ROLES.get(role, role)
    # OpenAI's Responses API puts these beside the messages.
    if kind == "reasoning" or (kind in CALLS and kind.endswith("_call")):
        return "assistant"
    return "tool" if str(kind).endswith("_call_output") else None


def split_conversation(messages: list[Any]) -> Exchange:
    """The last reply is the answer, and all up to the user's message before it is the input."""
    replies = [place for place, one in enumerate(messages) if role_of(one) == "assistant"]
    if not replies:
        return Exchange(with_roles(messages))
    start = replies[-1]
    while start and _is_the_systems_work(messages[start - 1]):
        start -= 1
    end = replies[-1] + 1
    while end < len(messages) and _is_the_systems_work(messages[end]):
        end += 1
    exchange = exchange_of(messages[:start], messages[start:end])
    if end < len(messages):
        exchange.remarks.add(Remark.AFTER_THE_REPLY)
    return exchange


def exchange_of(asked: list[Any], replies: list[Any]) -> Exchange:
    """`replies` go on from `asked`, whose own last messages may be calls made since the user's."""
    start = len(asked)
    while start and _is_the_systems_work(asked[start - 1]):
        start -= 1
    exchange = Exchange(with_roles(asked[:start]))
    work = [*asked[start:], *replies]
    said: list[dict[str, Any]] = []
    for message in work:
        if said:
            exchange.remarks.add(Remark.BETWEEN_CALLS)
        said = _read(message, exchange)
    if ends_in_a_call(replies):
        # A call that nothing follows is the answer.
        exchange.answer = with_roles(replies[-1:])
    elif replies and role_of(replies[-1]) == "assistant" and _is_a_reply(replies[-1], said):
        is_text = all(part.get("type") in _TEXTS for part in said)
        exchange.answer = "\n".join(map(_text, said)) if is_text else _reply(said)
    return exchange


def _is_a_reply(message: dict[str, Any], said: list[dict[str, Any]]) -> bool:
    """A blank is an answer, but a message of only calls and their results stops short of one."""
    parts = _parts(message)
    return bool(said) or (bool(parts) and not is_result(parts[-1]))


def ends_in_a_call(replies: list[Any]) -> bool:
    return bool(replies) and any(part.get("type") in CALLS for part in _parts(replies[-1])[-1:])


def with_roles(messages: list[Any]) -> list[Any]:
    return [_with_calls(_unwrapped(message)) | {"role": role_of(message)} for message in messages]


def _with_calls(message: dict[str, Any]) -> dict[str, Any]:
    """Calls that were saved as text are unpacked, so that the chat pairs with its clean copy."""
    written = message.get("tool_calls")
    if not isinstance(written, str | float):
        return message
    others = {key: value for key, value in message.items() if key != "tool_calls"}
    return others | {"tool_calls": calls} if (calls := calls_in(written)) else others


def _unwrapped(message: dict[str, Any]) -> dict[str, Any]:
    """LangChain saves a message as its type and its data."""
    is_wrapped = message.keys() == {"type", "data"} and isinstance(message["data"], dict)
    return message["data"] | {"type": message["type"]} if is_wrapped else message


def _reply(parts: list[dict[str, Any]]) -> list[Any]:
    plain = ({"type": "text", "text": _text(p)} if p.get("type") in _TEXTS else p for p in parts)
    return [{"role": "assistant", "content": list(plain)}]


def _is_the_systems_work(message: Any) -> bool:
    # Anthropic and Gemini give a tool's result as the user's message.
    parts = _parts(message)
    return role_of(message) in ("assistant", "tool") or (bool(parts) and all(map(is_result, parts)))


def _read(message: dict[str, Any], exchange: Exchange) -> list[dict[str, Any]]:
    """Files a message's calls and results, and returns what else it says."""
    said = []
    for part in _parts(message):
        kind = part.get("type") or ""
        if kind in CALLS:
            _add_call(part, exchange.calls)
        elif is_result(part):
            _add_result(part, exchange.calls)
        elif kind in THOUGHTS:
            exchange.remarks.add(Remark.THINKING)
        elif kind not in _TEXTS or _text(part):
            said.append(part)
    return said


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    message = _unwrapped(message)
    if message.get("type") in (*CALLS, *THOUGHTS) or is_result(message):
        return [message]
    entries = parts_in(message)
    if role_of(message) == "tool" and "parts" not in message and is_one_result(entries):
        return [message | {"type": "tool_result"}]
    if not entries and message.get("refusal") is not None:
        entries = [message["refusal"]]
    parts = [
        entry if isinstance(entry, dict) else {"type": "text", "text": str(entry)}
        for entry in entries
    ]
    for call in calls_beside(message):
        if not isinstance(call, dict):
            raise UnreadableCall(call)
        parts.append(call | {"type": "tool_call"})
    return parts


def _add_call(part: dict[str, Any], calls: dict[str, Step]) -> None:
    call = read_call(part)
    made = step(call.name or "unnamed tool", call.arguments, call.result, error_text(call.error))
    call_id = str(call.id or "")
    # LangChain lists a call twice, and some providers number theirs afresh in each message.
    if calls.get(call_id) != made:
        calls[call_id if call_id and call_id not in calls else f"call {len(calls)}"] = made


def _add_result(part: dict[str, Any], calls: dict[str, Step]) -> None:
    reply = read_result(part)
    waiting = {
        key: one for key, one in calls.items() if one["result"] is None and "error" not in one
    }
    named = [one for one in waiting.values() if one["tool"] == reply.name]
    call = waiting.get(str(reply.call_id)) or next(iter(named or waiting.values()), None)
    if call is None:
        call = calls[f"call {len(calls)}"] = step(reply.name or "unnamed tool")
    call["result"] = reply.content
    if error := error_text(reply.error):
        call["error"] = error
    elif reply.is_flagged:
        call["error"] = "The call failed."


def _text(part: dict[str, Any]) -> str:
    return str(first_of(part, "text", "content", "refusal") or "")
