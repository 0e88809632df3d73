"""Removing what people wrote about cases whose content has gone. Their verdicts stay."""

from collections.abc import Sequence

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from secondread.app.models import ERASED, Label, Queue, Resolution, StoredStatistic
from secondread.app.queues.settings import settings_of
from secondread.app.removal.row_changes import without_free_text
from secondread.app.results.heavy_statistics import STATISTICS


def erase_what_was_written(session: Session, queue: Queue, item_ids: Sequence[int]) -> None:
    """The notes, text answers and quotes on these items, also those revised or taken back."""
    settings = settings_of(queue)
    has_texts = any(question.type in ("text", "span") for question in settings.questions)
    connection = session.connection()
    for said in (Label, Resolution):
        own = said.item_id.in_(item_ids)
        connection.execute(update(said).where(own, said.note != "").values(note=ERASED))
        if not has_texts:
            continue
        for row_id, answers in connection.execute(select(said.id, said.answers).where(own)).all():
            kept = without_free_text(settings, answers)
            connection.execute(update(said).where(said.id == row_id).values(answers=kept))


def forget_figures(session: Session, queue: Queue) -> None:
    """Those that were stored, and by its version those that any process remembers."""
    queue.version += 1
    for name in STATISTICS:
        session.execute(
            delete(StoredStatistic).where(StoredStatistic.name.like(f"{name}:{queue.id}:%"))
        )
