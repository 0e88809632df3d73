"""Content, passages and steps as plain text, for sheets, terminals and excerpts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson

from secondread.app.content.canonical import as_text, is_list_of_texts
from secondread.app.content.chats import Turn, parsed, turns_of
from secondread.app.files.case_parts import Passage, Step
from secondread.app.files.image_marks import with_images_named


def readable(content: Any) -> str:
    """Content as plain text. With a line for each tool call, and a word where each image stands."""
    if content is None or isinstance(content, str) or is_list_of_texts(content):
        return with_images_named(as_text(content))
    turns = turns_of(content)
    return turns_text(turns) if turns else with_images_named(indented(content))


def indented(value: Any) -> str:
    """Text as it is, and JSON indented, unless it is so deep as to be mostly indentation."""
    value = parsed(value)
    if isinstance(value, str):
        return value
    text = orjson.dumps(value, option=orjson.OPT_INDENT_2)
    if len(text) > 10_000 and len(text) > 6 * len(compact := orjson.dumps(value)):
        text = compact
    return text.decode()


def in_a_line(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def turns_text(turns: Iterable[Turn]) -> str:
    return "\n\n".join(f"{turn.role}: {parts_text(turn.parts)}" for turn in turns)


def parts_text(parts: Iterable[Any]) -> str:
    return "\n\n".join(
        steps_text(part) if isinstance(part, list) else with_images_named(as_text(indented(part)))
        for part in parts
    )


def steps_text(steps: Sequence[Step] | None, start: int = 1) -> str:
    lines = []
    for number, step in enumerate(steps or (), start):
        arguments = "" if step["arguments"] is None else in_a_line(step["arguments"])
        lines.append(f"{number}. {step['tool']}({arguments})")
        if step["result"] is not None:
            lines.append(f"   → {in_a_line(step['result'])}")
        if error := step.get("error"):
            lines.append(f"   ERROR: {error}")
    return readable("\n".join(lines))


def passages_text(passages: Sequence[Passage] | None, start: int = 1) -> str:
    texts = []
    for number, passage in enumerate(passages or (), start):
        heading = " · ".join(filter(None, [passage.get("id"), passage.get("title")]))
        texts.append(f"[{number}] " + "\n".join(filter(None, [heading, passage["text"]])))
    return readable("\n\n".join(texts))


def fields_text(fields: Mapping[str, Any]) -> str:
    return "\n".join(f"{name}: {readable(value)}" for name, value in fields.items())


def excerpt(value: Any, length: int = 140) -> str:
    """The start of some content, or of a chat's last turn, with … where it is cut."""
    turns = turns_of(value) if isinstance(value, list | dict) else []
    if turns:
        said = [part for part in turns[-1].parts if isinstance(part, str)]
        text = parts_text(said or turns[-1].parts)
    else:
        text = readable(value)
    text = " ".join(text[: length * 4].split()) + ("…" if len(text) > length * 4 else "")
    return text if len(text) <= length else text[:length].rstrip() + "…"
