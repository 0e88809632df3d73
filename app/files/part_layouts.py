"""Gemini's and the Vercel AI SDK's parts of a message, put in the form that others share."""

from typing import Any

_GEMINI_TOOL_KEYS = {
    "functionCall": "call",
    "function_call": "call",
    "functionResponse": "response",
    "function_response": "response",
    "executableCode": "code",
    "executable_code": "code",
    "codeExecutionResult": "outcome",
    "code_execution_result": "outcome",
}
GEMINI_BOOKKEEPING = {
    "thoughtSignature",
    "thought_signature",
    "mediaResolution",
    "media_resolution",
}
_GEMINI_TEXT_KEYS = {"text", "thought", *GEMINI_BOOKKEEPING}
_DENIED = "The call was denied."

Part = dict[str, Any]


def usual_parts(part: Any) -> list[Any]:
    """A divider gives no part, and a call that holds its result two. Any other is itself."""
    if not isinstance(part, dict):
        return [part]
    return _from_vercel(part) if "type" in part else _from_gemini(part)


def is_tool_part(part: Part) -> bool:
    return "toolCallId" in part or any(part.get(key) for key in _GEMINI_TOOL_KEYS)


def _call(call_id: Any, name: Any, arguments: Any) -> Part:
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}


def _result(call_id: Any, name: Any, content: Any, error: Any = None) -> Part:
    return {"type": "tool_result", "id": call_id, "name": name, "content": content, "error": error}


def _from_gemini(written: Part) -> list[Part]:
    # Its Python library saves every field that a part could have.
    part = {key: value for key, value in written.items() if value is not None}
    tools = [key for key in part if key in _GEMINI_TOOL_KEYS and isinstance(part[key], dict)]
    if not part or part.keys() - _GEMINI_TEXT_KEYS - set(tools):
        return [part or written]
    text = part.get("text", "")
    if not isinstance(text, str) or not isinstance(part.get("thought", False), bool):
        return [part]
    said = {"type": "reasoning" if part.get("thought") else "text", "text": text}
    work = [_gemini_tool(_GEMINI_TOOL_KEYS[key], part[key]) for key in tools]
    return [said, *work] if text or not work else work


def _gemini_tool(kind: str, fields: Part) -> Part:
    call_id = fields.get("id")
    if kind == "call":
        return _call(call_id, fields.get("name"), fields.get("args"))
    if kind == "code":
        code = {key: value for key, value in fields.items() if key != "id"}
        return _call(call_id, "code_execution", code)
    if kind == "outcome":
        outcome = fields.get("outcome")
        error = None if str(outcome).upper() == "OUTCOME_OK" else outcome
        return _result(call_id, "code_execution", fields.get("output"), error)
    response, error = fields.get("response"), None
    if isinstance(response, dict) and (error := response.get("error")):
        response = {key: value for key, value in response.items() if key != "error"} or None
    if media := fields.get("parts"):
        response = {"response": response, "parts": media}
    return _result(call_id, fields.get("name"), response, error)


def _from_vercel(part: Part) -> list[Part]:
    kind = str(part["type"])
    if kind == "step-start":
        return []
    if kind == "text" and part.get("state") in ("done", "streaming"):
        return [{key: value for key, value in part.items() if key != "state"}]
    if kind == "tool-invocation" and isinstance(part.get("toolInvocation"), dict):
        part = part["toolInvocation"]
    # Only a UI message's tool has a state. Its type holds its name, which may be "result".
    elif not ("state" in part and kind.startswith(("tool-", "dynamic-tool"))):
        if kind in ("tool-result", "tool-error"):
            return [_vercel_result(part, part.get("toolName"), is_wrapped=True)]
        if kind != "tool-call":
            return [part]
    name = part.get("toolName") or kind.removeprefix("tool-")
    arguments = part.get("input", part.get("args", part.get("rawInput")))
    call = _call(part.get("toolCallId"), name, arguments)
    has_ended = "result" in part or str(part.get("state")).startswith("output-")
    return [call, _vercel_result(part, name, is_wrapped=False)] if has_ended else [call]


def _vercel_result(part: Part, name: Any, *, is_wrapped: bool) -> Part:
    content = part.get("output", part.get("result"))
    error = part.get("errorText") or part.get("error")
    ending = part.get("state", part.get("type"))
    failed = bool(part.get("isError")) or ending in ("output-error", "tool-error")
    if ending == "output-denied":
        error = _denial(part.get("approval"))
    elif is_wrapped and isinstance(wrapper := part.get("output"), dict):
        kind = wrapper.get("type")
        if kind == "execution-denied":
            content, error = None, _denial(wrapper)
        elif kind in ("error-text", "error-json"):
            content, error, failed = None, wrapper.get("value"), True
        elif kind in ("text", "json", "content") and "value" in wrapper:
            content = wrapper["value"]
    return _result(part.get("toolCallId"), name, content, error) | {"is_error": failed}


def _denial(answer: Any) -> str:
    reason = answer.get("reason") if isinstance(answer, dict) else None
    return f"{_DENIED} {reason}" if reason else _DENIED
