"""The tool calls and results in a chat message, by whichever names a provider gives them."""

from typing import Any, NamedTuple

from secondread.app.files.case_parts import listed_calls
from secondread.app.files.cells import is_missing
from secondread.app.files.part_layouts import usual_parts

# By a part's `type`.
CALLS = (
    *("tool_call", "tool_use", "server_tool_use", "mcp_tool_use"),
    *("function_call", "custom_tool_call", "mcp_call", "web_search_call", "file_search_call"),
)
TEXTS = ("text", "input_text", "output_text")
THOUGHTS = ("thinking", "reasoning", "redacted_thinking")
_SEARCHES = {"web_search_call": "web_search", "file_search_call": "file_search"}
_RESULT_ENDINGS = ("tool_result", "tool_call_response", "_call_output")


class ToolCall(NamedTuple):
    id: Any
    name: Any
    arguments: Any
    # A call that the provider made itself holds how it ended.
    result: Any
    error: Any


class ToolResult(NamedTuple):
    call_id: Any
    name: Any
    content: Any
    error: Any
    # Some providers only flag a failure, and say why in the content.
    is_flagged: bool


def first_of(fields: dict[str, Any], *names: str) -> Any:
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def is_result(part: Any) -> bool:
    return isinstance(part, dict) and str(part.get("type")).endswith(_RESULT_ENDINGS)


def parts_in(message: dict[str, Any]) -> list[Any]:
    """Where a message has both `parts` and `content`, the content repeats their text, if any."""
    content = message.get("parts") or message.get("content")
    if content is None:
        content = message.get("parts")
    entries = content if isinstance(content, list) else [] if content is None else [content]
    # The Vercel AI SDK kept calls here before it had parts, and then in both places.
    if not message.get("parts") and isinstance(calls := message.get("toolInvocations"), list):
        entries = [*({"type": "tool-invocation", "toolInvocation": one} for one in calls), *entries]
    parts = [part for entry in entries for part in usual_parts(entry)]
    has_text = any(not isinstance(part, dict) or part.get("type") in TEXTS for part in parts)
    if message.get("parts") and message.get("content") and not has_text:
        parts += parts_in({"content": message["content"]})
    return parts


def is_one_result(parts: list[Any]) -> bool:
    """Whether the parts of a tool's message are together its result, and not a result each."""
    kinds = (part.get("type") for part in parts if isinstance(part, dict))
    return not any(map(is_result, parts)) and "tool-approval-response" not in kinds


def calls_beside(message: dict[str, Any]) -> list[Any]:
    """The calls that stand beside a message's content, and not in it."""
    return calls_in(message.get("tool_calls")) or calls_in(message.get("function_call"))


def calls_in(written: Any) -> list[Any]:
    # pandas gives the messages that have no calls a NaN, or a word for it.
    is_blank = not written or (isinstance(written, str | float) and is_missing(str(written)))
    return [] if is_blank else listed_calls(written)


def read_call(part: dict[str, Any]) -> ToolCall:
    inner = first_of(part, "function", "custom")
    fields = inner if isinstance(inner, dict) else part
    return ToolCall(
        id=first_of(part, "call_id", "id"),
        name=first_of(fields, "name", "function", "tool") or _SEARCHES.get(str(part.get("type"))),
        arguments=first_of(fields, "arguments", "input", "args", "action", "queries"),
        result=first_of(part, "output", "results"),
        error=part.get("error"),
    )


def read_result(part: dict[str, Any]) -> ToolResult:
    return ToolResult(
        call_id=first_of(part, "tool_call_id", "tool_use_id", "call_id", "id"),
        name=first_of(part, "name", "function", "tool_name"),
        content=first_of(part, "content", "output", "response", "result"),
        error=part.get("error"),
        is_flagged=bool(part.get("is_error")) or part.get("status") == "error",
    )
