"""The canonical text of some content. Stored spans point into it, so it must never change."""

from typing import Any

import orjson


def as_text(content: Any) -> str:
    """Text as it is, a chat as its turns, and other JSON indented."""
    if content is None:
        return ""
    if isinstance(content, str):
        text = content
    elif messages := as_messages(content):
        text = "\n\n".join(f"{role}: {said}" for role, said in messages)
    elif is_list_of_texts(content):
        text = "\n".join(content)
    else:
        text = orjson.dumps(content, option=orjson.OPT_INDENT_2).decode()
    return text.replace("\r\n", "\n").replace("\r", "\n")


def is_list_of_texts(content: Any) -> bool:
    return bool(content) and isinstance(content, list) and all(isinstance(x, str) for x in content)


def as_messages(content: Any) -> list[tuple[str, str]]:
    """The (role, text) turns of a chat transcript, or none if the content is something else."""
    if isinstance(content, dict) and list(content) == ["messages"]:
        content = content["messages"]
    turns = content if isinstance(content, list) else [content]
    if not all(isinstance(turn, dict) and isinstance(turn.get("role"), str) for turn in turns):
        return []
    return [(turn["role"], _said(turn)) for turn in turns]


def _said(turn: dict[str, Any]) -> str:
    """Parts that are not text, such as tool calls, are shown as JSON rather than dropped."""
    content = turn.get("content")
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text", part) if isinstance(part, dict) else part for part in parts]
    rest = {key: value for key, value in turn.items() if key not in _ENVELOPE and value}
    return "\n\n".join(as_text(text) for text in [*texts, rest] if text not in (None, "", {}))


# Bookkeeping that says nothing to a reviewer, or would say which system wrote the turn.
_ENVELOPE = {"role", "content", "id", "model", "source", "metadata"}
