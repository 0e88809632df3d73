"""A case made ready for its row, before the write lock is taken."""

from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from secondread.app.files.case_images import Images, ImageTaker
from secondread.app.files.image_marks import digests_in
from secondread.app.files.image_references import may_hold_images
from secondread.app.files.records import CaseRecord

CONTENT_COLUMNS = ("fields", "input", "output", "expected", "context", "steps")


@dataclass(slots=True)
class EncodedCase:
    record: CaseRecord
    # The JSON of its `CONTENT_COLUMNS`.
    content: list[str | None]
    # About how many bytes it adds to a batch.
    size: int
    # Of the images that it marks, and those of them that came with it.
    digests: Sequence[str]
    images: Images


def encoded(record: CaseRecord, taker: ImageTaker | None) -> EncodedCase:
    content = _content(record)
    whole = "".join(filter(None, content))
    size = len(whole) + len(record.error or "")
    for score in record.scores.values():
        size += len(score.reason or "")
    if not may_hold_images(whole):
        return EncodedCase(record, content, size, (), {})
    images: Images = {}
    if taker:
        record, images = taker.take(record)
    size += sum(len(image.content) for image in images.values())
    shown = (record.input, record.output, record.expected, record.context, record.steps)
    return EncodedCase(record, _content(record), size, digests_in(shown), images)


def _content(record: CaseRecord) -> list[str | None]:
    return [
        orjson.dumps(record.metadata).decode(),
        None if record.input is None else orjson.dumps(record.input).decode(),
        None if record.output is None else orjson.dumps(record.output).decode(),
        None if record.expected is None else orjson.dumps(record.expected).decode(),
        None if record.context is None else orjson.dumps(record.context).decode(),
        None if record.steps is None else orjson.dumps(record.steps).decode(),
    ]
