"""Labelled stretches of a text.

An answer is a sorted list of {"start", "end", "label", "text"}, counted in code points of the
case's canonical text with the end excluded. An empty list says that there is nothing to mark.
"""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, ClassVar, Literal, NamedTuple, TypedDict

import orjson

from secondread import stats
from secondread.app.questions.base import CANT_TELL, Shown, most_gave_none, says_cant_tell
from secondread.app.questions.choice import WithLabels

MAX_SPANS = 500
# Each span keeps its words, so beyond this many characters their overlap is limited.
MAX_QUOTED = 100_000
_AS_JSON = re.compile(r"\[\s*[{\]]")
_QUOTE_AND_PLACE = re.compile(r'(?P<quote>".*")(?:\s+at\s+(?P<start>\d{1,9}))?')
_STRAIGHT_QUOTES = str.maketrans("“”", '""')


class Mark(TypedDict):
    start: int
    end: int
    label: str
    text: str


class Piece(NamedTuple):
    """A stretch of text inside which no span starts or ends."""

    text: str
    within: list[Mark]
    ending: list[Mark]


def triples(answer: Sequence[Mark]) -> list[tuple[int, int, str]]:
    """An answer as `stats` takes it."""
    return [(mark["start"], mark["end"], mark["label"]) for mark in answer]


def displayed(text: str) -> str:
    """HTML drops a NUL, which would shift every span after it."""
    return text.replace("\0", "\ufffd")


class Span(WithLabels):
    type: Literal["span"] = "span"
    needs_text: ClassVar[bool] = True

    def parse(self, given: Sequence[str], shown: Shown) -> list[Mark] | None:
        """From a JSON list of spans, or from lines of `label: words` or `label: "words" at 12`."""
        typed = "\n".join(given).strip()
        if says_cant_tell(typed, by_letter=False):
            return None
        if typed.lower() == "none":
            return []
        entries = _json_list(typed) if _AS_JSON.match(typed) else re.findall(r"\S[^\r\n]*", typed)
        if len(entries) > MAX_SPANS:
            raise ValueError(f"a label holds at most {MAX_SPANS} spans")
        marks = []
        room = max(MAX_QUOTED, 5 * len(shown.text))
        for entry in entries:
            read = self._read_line(entry, shown.text) if isinstance(entry, str) else entry
            marks.append(self._checked(read, shown))
            if (room := room - len(marks[-1]["text"])) < 0:
                raise ValueError("together the spans cover the text more than five times over")
        return [mark for _, mark in sorted(dict(zip(triples(marks), marks, strict=True)).items())]

    def _checked(self, entry: Any, shown: Shown) -> Mark:
        if not isinstance(entry, dict) or not isinstance(entry.get("label"), str):
            raise ValueError("each span needs a start, an end and a label")
        start, end = entry.get("start"), entry.get("end")
        if type(start) is not int or type(end) is not int or not 0 <= start < end:
            raise ValueError("a span's start and end are whole numbers, with 0 <= start < end")
        if end > len(shown.text):
            raise ValueError(f"a span ends at {end}, and the text has {len(shown.text)} characters")
        quote = shown.text[start:end]
        if entry.get("text", quote) not in (quote, displayed(quote)):
            raise ValueError(f"the text from {start} to {end} is “{quote}”, not “{entry['text']}”")
        return Mark(start=start, end=end, label=self.label_named(entry["label"]), text=quote)

    def _read_line(self, line: str, text: str) -> Mark:
        # The longest name that fits, since a name may hold a colon itself.
        own = [one.name for one in self.labels if line.startswith(f"{one.name}:")]
        label = max(own, key=len, default=line.partition(":")[0])
        quote = line[len(label) + 1 :].strip()
        start = None
        if quote not in text:
            quote, start = _unquoted(quote)
        if not quote:
            raise ValueError(f"write “{line}” as a label, a colon and the words to mark")
        start = _only_start(quote, text) if start is None else start
        return Mark(start=start, end=start + len(quote), label=label.strip(), text=quote)

    def as_given(self, answer: Any, shown: Shown) -> list[str]:
        if answer is None:
            return [CANT_TELL]
        lines = (
            f"{mark['label']}: {orjson.dumps(mark['text']).decode()} at {mark['start']}"
            for mark in answer
        )
        return ["\n".join(lines)]

    def marks_in(self, given: Sequence[str], shown: Shown) -> list[Mark]:
        """What can be drawn of a form's input, which may be wrong."""
        with suppress(ValueError):
            return self.parse(given, shown) or []
        return []

    def pieces(self, text: str, marks: Sequence[Mark]) -> list[Piece]:
        edges = {0, len(text), *(edge for mark in marks for edge in (mark["start"], mark["end"]))}
        pieces = []
        for start, end in pairwise(sorted(edges)):
            within = [mark for mark in marks if mark["start"] <= start < mark["end"]]
            ending = [mark for mark in within if mark["end"] == end]
            pieces.append(Piece(displayed(text[start:end]), within, ending))
        return pieces

    def describe(self, answer: Any) -> str:
        if answer is None:
            return super().describe(answer)
        return "; ".join(self.as_given(answer, Shown())[0].split("\n")) or "none"

    @property
    def template(self) -> str:
        return self.type

    @property
    def level(self) -> None:
        """Spans are compared over the characters of their text, and not as whole answers."""
        return None

    def category(self, answer: Any) -> Hashable:
        return tuple(triples(answer))

    def similarity(self, one: Any, other: Any) -> float:
        return stats.partial_f1(triples(one), triples(other))

    def consensus(self, answers: Sequence[Any]) -> list[Mark] | None:
        """The spans that most reviewers marked, with the same start, end and label."""
        marked: dict[tuple[int, int, str], list[Mark]] = {}
        for answer in answers:
            for triple, mark in zip(triples(answer), answer, strict=True):
                marked.setdefault(triple, []).append(mark)
        alike = [same[0] for _, same in sorted(marked.items()) if 2 * len(same) > len(answers)]
        return alike if alike or most_gave_none(answers) else None


def _json_list(typed: str) -> list[Any]:
    try:
        return list(orjson.loads(typed))
    except orjson.JSONDecodeError as error:
        raise ValueError(f"the list of spans is not valid JSON: {error.msg}") from None


def _unquoted(typed: str) -> tuple[str, int | None]:
    """The words between quotation marks, and their place if one is given."""
    for spelling in (typed, typed.translate(_STRAIGHT_QUOTES)):
        if found := _QUOTE_AND_PLACE.fullmatch(spelling):
            quote = found["quote"][1:-1]
            with suppress(orjson.JSONDecodeError):
                quote = orjson.loads(found["quote"])
            return quote, int(found["start"]) if found["start"] else None
    return typed, None


def _only_start(quote: str, text: str) -> int:
    for pattern in (rf"(?<!\w){re.escape(quote)}(?!\w)", re.escape(quote)):
        starts = [found.start() for found in re.finditer(pattern, text)]
        if len(starts) == 1:
            return starts[0]
        if starts:
            where = ", ".join(map(str, starts[:10])) + (", …" if len(starts) > 10 else "")
            raise ValueError(
                f"“{quote}” is in the text {len(starts)} times, at {where}. "
                f'Say which, as in: "{quote}" at {starts[0]}'
            )
    raise ValueError(f"“{quote}” is not in the text")
