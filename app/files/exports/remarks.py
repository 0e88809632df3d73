"""What an import says of the parts of an export that it left out or had to choose between."""

from collections import Counter
from collections.abc import Iterable
from enum import Enum

from secondread.app.files.cells import quoted
from secondread.app.files.rows import listing
from secondread.app.wording import counted


class Remark(Enum):
    """Each goes on from "In 3 cases, such as 'a', "."""

    THINKING = "the model's reasoning was left out"
    BETWEEN_CALLS = "what the model wrote before its last message was left out"
    AFTER_THE_REPLY = "messages after the last reply were left out"
    OTHER_TURNS = "what the user wrote after the first reply was left out"
    MEDIA = "audio, video or a document was left out"
    MEDIA_ELSEWHERE = "an image or file is kept by the tool and is not in the export"
    MADE_CONTEXT = "the context that contextTransform made is not in the export"
    SPANS_MISSING = "some spans are missing, so the steps and context may be incomplete"
    LAST_CALL = "no span holds the whole answer, so it was read from the last call"
    NO_ANSWER = "there is no answer, so the case counts as missing"
    NOT_A_SCORE = "a score that is no verdict or number was kept as metadata"
    SCORES_DIFFER = "scores of one name differ, so that score counts as missing"
    BY_PEOPLE = "people's annotations were kept as NAME_human, which counts as a judge's work"


class Remarks:
    def __init__(self) -> None:
        self._cases: dict[Remark, set[str]] = {}
        self._things: Counter[tuple[str, str]] = Counter()
        # The keys of passages and tool calls that have no place in a case.
        self.fields: set[str] = set()

    def add(self, case_id: str, remarks: Iterable[Remark]) -> None:
        for remark in remarks:
            self._cases.setdefault(remark, set()).add(case_id)

    def leave_out(self, noun: str, why: str, count: int = 1) -> None:
        if count:
            self._things[noun, why] += count

    @property
    def notes(self) -> list[str]:
        notes = [
            f"In {counted(len(cases), 'case')}, such as {quoted(min(cases))}, {remark.value}."
            for remark in Remark
            if (cases := self._cases.get(remark))
        ]
        for (noun, why), count in self._things.items():
            notes.append(f"Left out: {counted(count, noun)} {why}.")
        if self.fields:
            notes.append(f"Left out of passages and steps: {listing(sorted(self.fields))}.")
        return notes
