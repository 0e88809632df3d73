"""An evaluator's verdict, and reading one from a model's reply."""

import contextlib
import json
import re
from dataclasses import dataclass
from typing import Any

from secondread.app.harness.json_paths import as_text
from secondread.app.retries import CallError

# A value, and the reason for it.
Verdict = tuple[bool | float | None, str | None]

VERDICTS = {"pass": True, "fail": False}

_THINKING = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
THINKING_STARTS = re.compile(rf"<{_THINKING}>|\[THINK\]|◁think▷|<\|channel\|>analysis", re.I)
THINKING_ENDS = re.compile(
    rf"</{_THINKING}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>", re.I
)
# The group is an escape that JSON knows. Any other backslash is LaTeX's, as in \( or \frac.
BACKSLASH = re.compile(r'(\\(?:["\\/nrt]|u[0-9a-fA-F]{4}|[bf](?![a-z])))|\\')


@dataclass(frozen=True)
class _Object:
    """A JSON object in a reply, with its keys in lower case."""

    start: int
    end: int
    fields: dict[str, Any]


def on_scale(value: Any, scale: tuple[float, float]) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise CallError(f"The score is not a number: {as_text(value)}")
    if not scale[0] <= value <= scale[1]:
        raise CallError(f"The score {value:g} is off the scale of {scale[0]:g} to {scale[1]:g}")
    return float(value)


def read_verdict(text: str, scale: tuple[float, float] | None) -> Verdict:
    """Read the verdict that follows a model's thinking, through code fences and prose.

    It never guesses: two different verdicts are none.
    """
    key = "score" if scale else "verdict"
    objects, prose = _after_thinking(BACKSLASH.sub(lambda found: found[1] or r"\\", text))
    stated = [each.fields for each in objects if key in each.fields]
    word = r"-?\d+(?:\.\d+)?" if scale else "pass|fail"
    lines = re.findall(rf"(?im)^[#* ]*(?:final )?{key}[* ]*:[*\"` ]*({word})[*\"`.\r ]*$", prose)
    given = [as_text(fields[key]) for fields in stated] + lines or [prose.strip('"*`. \r\n')]
    # Broken JSON is not read, but it can contradict an object that it quotes.
    given += re.findall(rf'(?i)"{key}"\s*:\s*"?({word})', prose)
    values = {value.strip().lower() for value in given}
    value = values.pop()
    if values or not re.fullmatch(word, value):
        raise CallError(f"The judge's reply cannot be read: {text}")
    reason = as_text(stated[-1]["reason"]) if stated and stated[-1].get("reason") else None
    return on_scale(float(value), scale) if scale else VERDICTS[value], reason


def _after_thinking(text: str) -> tuple[list[_Object], str]:
    """The JSON objects that follow the thinking, and the prose around them.

    A chat template often opens the thinking itself, so a reply may hold only the closing tag.
    A tag inside an object is a quotation.
    """
    objects = _objects(text)
    prose = text
    for each in objects:
        prose = prose[: each.start] + " " * (each.end - each.start) + prose[each.end :]
    start = max((tag.end() for tag in THINKING_ENDS.finditer(prose)), default=0)
    unfinished = THINKING_STARTS.search(prose, start)
    end = unfinished.start() if unfinished else len(prose)
    return [each for each in objects if start <= each.start < end], prose[start:end]


def _objects(text: str) -> list[_Object]:
    decoder = json.JSONDecoder(strict=False)
    objects = []
    end = 0
    for opening in re.finditer(r'\{\s*"', text):
        if opening.start() >= end:
            with contextlib.suppress(ValueError, RecursionError):
                item, end = decoder.raw_decode(text, opening.start())
                # An escape can spell half a character, which no database takes.
                item = json.loads(json.dumps(item, ensure_ascii=False).encode(errors="replace"))
                fields = {key.lower(): value for key, value in item.items()}
                objects.append(_Object(opening.start(), end, fields))
    return objects
