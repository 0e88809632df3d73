from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from secondread.app.files.settings import Settings
from secondread.app.names import folded
from secondread.app.questions.base import Option, Question, Shown, only, says_cant_tell

# The review page's own keys.
RESERVED_KEYS = {"c": "can't tell", "u": "undo", "n": "the note", "r": "raw text"}
DIGITS = "1234567890"


class NamedLabel(Settings):
    name: str = Field(min_length=1, max_length=200)
    tooltip: str = ""
    key_value: str | None = None


def _named(label: Any) -> Any:
    return label if isinstance(label, dict | NamedLabel) else {"name": label}


class WithLabels(Question):
    """A question whose answers are made of named labels."""

    labels: list[Annotated[NamedLabel, BeforeValidator(_named)]] = Field(
        min_length=1, max_length=200
    )

    @field_validator("labels")
    @classmethod
    def _distinct(cls, labels: list[NamedLabel]) -> list[NamedLabel]:
        names = [folded(label.name) for label in labels]
        if len(set(names)) < len(names):
            raise ValueError("two labels have the same name")
        if any(not name or says_cant_tell(name, by_letter=False) for name in names):
            raise ValueError("a label cannot be blank or named “can't tell”, which every case has")
        return labels

    @property
    def options(self) -> list[Option]:
        keys: dict[str, str] = {}
        for label in self.labels:
            key = (label.key_value or "").lower()
            if len(key) == 1 and key not in RESERVED_KEYS and key not in keys.values():
                keys[label.name] = key
        digits = (digit for digit in DIGITS if digit not in keys.values())
        return [
            Option(
                label.name, label.name, keys.get(label.name) or next(digits, None), label.tooltip
            )
            for label in self.labels
        ]

    @property
    def key_notices(self) -> list[str]:
        """One for each label that does not get the key that it asks for."""
        notices = []
        for label, option in zip(self.labels, self.options, strict=True):
            asked = (label.key_value or "").lower()
            if not asked or asked == option.key:
                continue
            if asked in RESERVED_KEYS:
                cause = f"the page uses it for {RESERVED_KEYS[asked]}"
            else:
                cause = "another label has it" if len(asked) == 1 else "it is not one character"
            given = f"Its key is {option.key}." if option.key else "It has no key."
            notices.append(
                f"{self.name}: “{label.name}” cannot have the key {asked}, as {cause}. {given}"
            )
        return notices

    def label_named(self, text: str) -> str:
        for label in self.labels:
            if label.name == text or folded(label.name) == folded(text):
                return label.name
        known = ", ".join(label.name for label in self.labels)
        raise ValueError(f"'{text}' is not one of: {known}")


class Choice(WithLabels):
    type: Literal["choice"] = "choice"

    def parse(self, given: Sequence[str], shown: Shown) -> str | None:
        text = only(given)
        return None if says_cant_tell(text, by_letter=False) else self.label_named(text)
