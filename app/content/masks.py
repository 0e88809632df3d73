"""Two runs' answers to a case, with what would tell a reviewer which is which taken out."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

import orjson

from secondread.app.content.chats import Turn, as_plain_messages, turns_of
from secondread.app.files.image_marks import MARK, ImageMark

HIDDEN = "[hidden]"

# Each provider begins its ids in its own way.
_CALL_ID = r"(?:call|toolu|srvtoolu|tooluse|msg|resp|fc|chatcmpl)[_-](?=[a-z]*\d|[a-z]{16})\w{6,}"
_FAMILIES = (
    "gpt|claude|gemini|gemma|llama|mistral|mixtral|qwen|deepseek|grok|phi|command-[ra]"
    "|text-embedding|o[134](?=-(?:mini|pro|preview))"
)
_MODEL = rf"(?:{_FAMILIES})(?:\d|-\w)(?:[\w.:-]*\w)?"
# A run called "new" or "1.5" is not meant by each such word or number in a passage.
_EVERYDAY = re.compile(r"[^\W\d_]+|[\d.]+")
# Fields that hold the system's bookkeeping, wherever they stand.
_OWN_FIELDS = {"tool_call_id", "tool_use_id", "system_fingerprint", "trace_id", "span_id"}


@lru_cache(maxsize=256)
def _telling(run_names: frozenset[str]) -> re.Pattern[str]:
    names = [name for name in run_names if not _EVERYDAY.fullmatch(name)]
    spelt = [*map(re.escape, sorted(names, key=len, reverse=True)), _CALL_ID, _MODEL]
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(spelt)})(?![^\W_]|\.\d)", re.IGNORECASE)


class Mask:
    """Hides the runs' names, models' names and calls' ids, unless the case itself is about them."""

    def __init__(self, run_names: Iterable[str], asked: Any) -> None:
        self._names = frozenset(name.lower() for name in run_names)
        self._telling = _telling(self._names)
        self._asked = asked

    def answer(self, output: Any) -> Any:
        """An answer as a blind reviewer sees it.

        Its words stand, as they are what is judged. Its messages lose their format.
        """
        if isinstance(output, str):
            return self._descriptions(output)
        turns = turns_of(output)
        masked = [Turn(turn.role, list(map(self._part, turn.parts))) for turn in turns]
        return as_plain_messages(masked) if turns else output

    def records(self, records: list[Any] | None) -> list[Any]:
        """Passages or steps."""
        return [self._record(record) for record in records or ()]

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            text = self._descriptions(value)
            return HIDDEN if self._is_name(text) else self._telling.sub(self._hide, text)
        if isinstance(value, list):
            return list(map(self.value, value))
        if not isinstance(value, dict):
            return value
        masked: dict[str, Any] = {}
        for key, inner in value.items():
            if key not in _OWN_FIELDS:
                name = self._telling.sub(self._hide, key)
                masked[f"{name} {len(masked)}" if name in masked else name] = self.value(inner)
        return masked

    def _record(self, record: dict[str, Any]) -> dict[str, Any]:
        masked = {key: self.value(value) for key, value in record.items()}
        if "id" in masked:
            pieces = re.split(r"([^\w.]|_)", masked["id"])
            masked["id"] = "".join(HIDDEN if self._is_name(one) else one for one in pieces)
        return masked

    def _part(self, part: Any) -> Any:
        if isinstance(part, str):
            return self._descriptions(part)
        return self.records(part) if isinstance(part, list) else self.value(part)

    def _descriptions(self, text: str) -> str:
        """An image's description is often the name of its file."""
        return MARK.sub(lambda mark: str(ImageMark(mark[2])), text) if "![" in text else text

    def _is_name(self, text: str) -> bool:
        return text.lower() in self._names and not text.isdecimal()

    def _hide(self, found: re.Match[str]) -> str:
        return found[0] if found[0].lower() in self._asked_text else HIDDEN

    @cached_property
    def _asked_text(self) -> str:
        return orjson.dumps(self._asked).decode().lower()
