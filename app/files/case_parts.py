"""A case's context and steps: the shapes that are stored, from those that people write."""

from contextlib import suppress
from typing import Any, NotRequired, TypedDict

import orjson

from secondread.app.files.cells import name_key, quoted
from secondread.app.files.json_records import written_out


class Passage(TypedDict):
    id: NotRequired[str]
    title: NotRequired[str]
    text: str


class Step(TypedDict):
    tool: str
    # Any JSON, or None where it was not recorded.
    arguments: Any
    result: Any
    error: NotRequired[str]


# Each key of ours, with the names that others give it, likeliest first.
_PASSAGE_NAMES = {
    "text": ("text", "content", "pagecontent", "passage", "paragraphtext", "chunk", "body"),
    "id": ("id", "docid", "documentid", "chunkid", "passageid"),
    "title": ("title", "name", "source", "url"),
}
_STEP_NAMES = {
    "tool": ("tool", "toolname", "name", "function", "action"),
    "arguments": ("arguments", "args", "input", "toolinput", "inputparameters", "parameters"),
    "result": ("result", "output", "tooloutput", "observation", "response", "content"),
    "error": ("error", "iserror"),
}


def as_passages(written: Any, left_out: set[str] | None = None) -> list[Passage] | None:
    """From a text, or a list of texts or passages. `left_out` gains the keys that are not kept."""
    entries = written if isinstance(written, list) else [written]
    passages = (_passage(entry, left_out) for entry in entries if entry not in (None, "", {}))
    return list(passages) or None


def as_steps(written: Any, left_out: set[str] | None = None) -> list[Step] | None:
    """From a list of tool calls. A ValueError says what is wrong with anything else."""
    return [_step(entry, left_out) for entry in listed_calls(written)] or None


def listed_calls(written: Any) -> list[Any]:
    """From one call or a list of them. A table or a database may have saved either as text."""
    calls = written_out(written)
    if calls in (None, "", {}):
        return []
    return list(map(written_out, calls)) if isinstance(calls, list) else [calls]


class UnreadableCall(ValueError):
    def __init__(self, written: Any) -> None:
        super().__init__(
            f"the tool call {quoted(written)} is not a whole JSON object. "
            'Write calls as in [{"name": "search", "arguments": {…}}]'
        )


def step(tool: str, arguments: Any = None, result: Any = None, error: str | None = None) -> Step:
    """Arguments that are a JSON object in a string, as OpenAI writes them, are unpacked."""
    if isinstance(arguments, str) and arguments.startswith("{"):
        with suppress(orjson.JSONDecodeError):
            arguments = orjson.loads(arguments)
    made = Step(tool=tool, arguments=arguments, result=result)
    if error:
        made["error"] = error
    return made


def _passage(written: Any, left_out: set[str] | None) -> Passage:
    if not isinstance(written, dict):
        return Passage(text=_text(written))
    # LangChain keeps a document's title and id in its metadata.
    inner = written.get("metadata")
    if isinstance(inner, dict):
        flat = inner | {key: value for key, value in written.items() if value is not inner}
    else:
        flat = written
    found, rest = _picked(flat, _PASSAGE_NAMES)
    if "text" not in found:
        return Passage(text=_text(written))
    if left_out is not None:
        left_out.update(rest)
    passage = Passage(text=_text(found["text"]))
    if "id" in found:
        passage["id"] = _text(found["id"])
    if "title" in found:
        passage["title"] = _text(found["title"])
    return passage


def _step(written: Any, left_out: set[str] | None) -> Step:
    if isinstance(written, str) and written.startswith(("[", "{")):
        raise UnreadableCall(written)
    for wrapper in ("function", "functionCall", "function_call"):
        if isinstance(written, dict) and isinstance(written.get(wrapper), dict):
            outer = {key: value for key, value in written.items() if key != wrapper}
            written = outer | written[wrapper]
    found, rest = _picked(written, _STEP_NAMES) if isinstance(written, dict) else ({}, [])
    if not isinstance(found.get("tool"), str):
        raise ValueError('each step must name its tool, as in {"tool": "search", "result": "…"}')
    if left_out is not None:
        left_out.update(rest)
    error = found.get("error")
    if isinstance(error, dict):
        error = error.get("message") or error
    said = "The call failed." if error is True else _text(error) if error else None
    return step(found["tool"], found.get("arguments"), found.get("result"), said)


def _picked(
    written: dict[str, Any], names: dict[str, tuple[str, ...]]
) -> tuple[dict[str, Any], list[str]]:
    """The values that have a key of ours, and the keys of the others."""
    keys = {name_key(key): key for key, value in written.items() if value is not None}
    found = {}
    for ours, theirs in names.items():
        if name := next((name for name in theirs if name in keys), None):
            found[ours] = written[keys.pop(name)]
    return found, list(keys.values())


def _text(written: Any) -> str:
    if isinstance(written, str):
        return written
    if isinstance(written, list) and all(isinstance(line, str) for line in written):
        return "\n".join(written)
    return orjson.dumps(written, option=orjson.OPT_INDENT_2).decode()
