"""A row's id ties it to its queue, case and annotator, and says nothing of which run is A."""

import re
from typing import NamedTuple

from secondread.app.labels.coin import opaque_id
from secondread.app.models import Queue

# The annotator of a row that anyone may fill in.
ANYONE = 0

_ROW_ID = re.compile(r"q([0-9]{1,9})-([0-9]{1,10})-[0-9a-f]{10}")


class RowTarget(NamedTuple):
    queue_id: int
    item_id: int


def row_id(queue: Queue, reviewer_id: int, item_id: int) -> str:
    """The id of one annotator's row for one case.

    It starts with a letter, so no spreadsheet takes it for a number or a date.
    """
    return f"q{queue.id}-{item_id}-{opaque_id(queue, 'row', reviewer_id, item_id)[:5].hex()}"


def target_of(text: str) -> RowTarget | None:
    found = _ROW_ID.fullmatch(text)
    return RowTarget(int(found[1]), int(found[2])) if found else None
