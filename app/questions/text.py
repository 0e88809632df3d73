from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from secondread.app.questions.base import Question, Shown

MAX_TEXT_LENGTH = 20_000


def clean_text(text: str) -> str:
    if len(text) > MAX_TEXT_LENGTH:
        raise ValueError(f"it is longer than {MAX_TEXT_LENGTH:,} characters")
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text.replace("\r\n", "\n").strip()


class Text(Question):
    """Free text is kept, and never compared."""

    type: Literal["text"] = "text"
    optional: ClassVar[bool] = True

    def parse(self, given: Sequence[str], shown: Shown) -> str | None:
        return clean_text("\n".join(given)) or None

    def as_given(self, answer: Any, shown: Shown) -> list[str]:
        return [answer or ""]

    def describe(self, answer: Any) -> str:
        return answer or ""

    @property
    def level(self) -> None:
        return None

    def similarity(self, one: Any, other: Any) -> None:
        return None

    def consensus(self, answers: Sequence[Any]) -> str:
        return "\n\n".join(dict.fromkeys(answers))
