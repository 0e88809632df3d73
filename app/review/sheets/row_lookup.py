"""Finding the case that a returned row is about, whatever a spreadsheet did to its id."""

import re
from collections import Counter
from collections.abc import Collection
from decimal import Decimal
from functools import cached_property

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from secondread.app.files.cells import PLAIN_NUMBER, KnownIds, quoted
from secondread.app.models import Case, Item, Queue

KEEP_AS_TEXT = "Keep the row_id column, or have the spreadsheet open case_id as text"

# How a spreadsheet writes a number, or a truth value, that it has read.
_REWRITTEN = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?|TRUE|FALSE")
_SHORTENED = re.compile(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]{2,3}")
_KEPT_DIGITS = 15
_IN_RUN = select(Case.key).where(Case.run_id == bindparam("run"), Case.key == bindparam("key"))


class DrawnCases:
    """Finds a queue's items by the case ids of a returned sheet.

    `written` is every case id in the file. A ValueError says why a row fits no case.
    """

    def __init__(self, session: Session, queue: Queue, written: Collection[str]) -> None:
        self._session = session
        self._run_id = queue.run_id
        self._written = written
        drawn = select(Item.id, Item.case_key).filter_by(queue_id=queue.id)
        self.keys: dict[int, str] = dict(session.connection().execute(drawn).all())
        self._items = {key: item_id for item_id, key in self.keys.items()}

    def confirm(self, text: str, item_id: int) -> None:
        """Check a row's case id against the case that its row id names."""
        key = self.keys[item_id]
        if text != key and not self._may_have_become(key, text):
            drawn = "" if text in self._items else ", which this queue did not draw,"
            raise ValueError(
                f"its case_id is {quoted(text)}{drawn} but its row_id was given out for case "
                f"{quoted(key)}. Keep each row whole, and keep case_id as text"
            )

    def find(self, text: str) -> int:
        """For a row with no row id, where only the case id says which case is meant."""
        if not text:
            raise ValueError("the case_id is empty")
        if text not in self._items and _SHORTENED.fullmatch(text):
            raise ValueError(f"a spreadsheet shortened the case_id to {text}. {KEEP_AS_TEXT}")
        key = text if text in self._items else self._known.find(text)
        if key is None or (key != text and self._is_in_run(text)):
            raise ValueError(f"this queue did not draw a case {quoted(text)}")
        suspect = _REWRITTEN.fullmatch(text) and self._spellings[_as_read(text)] > 1
        if suspect and not self._ids_are_intact:
            raise ValueError(
                f"a spreadsheet writes several of this queue's case ids as {quoted(text)}, "
                f"so the case is not certain. {KEEP_AS_TEXT}"
            )
        return self._items[key]

    def _may_have_become(self, key: str, text: str) -> bool:
        if _SHORTENED.fullmatch(text) and PLAIN_NUMBER.fullmatch(key):
            short = Decimal(text.replace(",", "."))
            return Decimal(f"{Decimal(key):.{len(short.as_tuple().digits) - 1}e}") == short
        if PLAIN_NUMBER.fullmatch(key) and PLAIN_NUMBER.fullmatch(text):
            return Decimal(text) in (Decimal(key), _as_read(key), Decimal(f"{float(key):.14e}"))
        return KnownIds([key]).find(text) is not None

    def _is_in_run(self, key: str) -> bool:
        return self._session.scalar(_IN_RUN, {"run": self._run_id, "key": key}) is not None

    @cached_property
    def _known(self) -> KnownIds:
        return KnownIds(self._items)

    @cached_property
    def _spellings(self) -> Counter[Decimal | str]:
        return Counter(map(_as_read, self._items))

    @cached_property
    def _ids_are_intact(self) -> bool:
        """An id that came back as 007 shows that nothing made a 7 of any other."""
        return any(
            text in self._items and PLAIN_NUMBER.fullmatch(text) and re.match("0[0-9]", text)
            for text in self._written
        )


def _as_read(text: str) -> Decimal | str:
    """What a spreadsheet keeps of an id: of a number, its first 15 digits."""
    if not PLAIN_NUMBER.fullmatch(text):
        return text.casefold()
    sign, digits, exponent = Decimal(text).as_tuple()
    lost = max(0, len(digits) - _KEPT_DIGITS)
    return Decimal((sign, digits[:_KEPT_DIGITS], int(exponent) + lost))
