"""Scores written as letters, where C and P mean one thing to people and another to Inspect AI."""

from collections.abc import Mapping
from typing import Any, Literal

from secondread.app.files.ambiguity import Ambiguity
from secondread.app.files.cells import is_missing, name_key, quoted
from secondread.app.files.records import ScoreRecord

Letters = Literal["inspect", "verdicts"]

_INSPECT = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_MEANINGS = {
    "inspect": "As in Inspect AI: C is correct, P is half right, and I and N are wrong",
    "verdicts": "As verdicts: C is can't tell, P is pass, and N is fail",
}


class LetterGrades:
    """Reads a criterion's letters as it was told to, and asks where it was not and must be."""

    def __init__(self, filename: str, declared: Mapping[str, Letters]) -> None:
        self._filename = filename
        self._declared = {name_key(name): letters for name, letters in declared.items()}
        self._seen: dict[str, set[str]] = {}
        # Criteria with a score that Inspect never writes, such as F.
        self._settled: set[str] = set()

    def read(self, criterion: str, written: Any) -> ScoreRecord | None:
        """The score, if it is one of Inspect's letters and was declared to be."""
        if criterion in self._settled or written is None:
            return None
        text = str(written).strip().upper()
        letters = self._declared.get(name_key(criterion))
        if letters == "inspect":
            if text not in _INSPECT:
                return None
            # With no partial credit, a criterion of ones and zeros is pass or fail.
            return ScoreRecord(_INSPECT[text], scale=(0, 1) if text == "P" else None)
        if text in _INSPECT and not letters:
            self._seen.setdefault(criterion, set()).add(text)
        elif not is_missing(text):
            self._settled.add(criterion)
        return None

    def ask_if_unclear(self) -> None:
        for criterion, seen in self._seen.items():
            if criterion not in self._settled and seen & {"C", "I"}:
                raise Ambiguity(
                    f"{self._filename} gives {quoted(criterion)} as the letters "
                    f"{', '.join(sorted(seen))}. What do they mean?",
                    "grades",
                    _MEANINGS,
                    criterion,
                )
