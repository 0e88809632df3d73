"""How often a queue's reviewers agree. It describes the labelled cases, and decides nothing."""

from functools import lru_cache
from typing import Any

import orjson
from sqlalchemy import Text, select, type_coerce
from sqlalchemy.orm import Session

from secondread.app.labels.case_view import text_to_mark
from secondread.app.models import Case, Item, Label, Queue
from secondread.app.models.bulk import in_chunks
from secondread.app.queues.settings import settings_of
from secondread.app.results.agreement.measures import Rated, full_figures, headline_figures


def headline(session: Session, queue: Queue) -> list[dict[str, Any]]:
    """Pair agreement and alpha, for each question whose answers can be compared."""
    return [headline_figures(rated) for rated in _rated(session, queue)]


def full_report(session: Session, queue: Queue) -> list[dict[str, Any]]:
    report = [full_figures(rated) for rated in _rated(session, queue)]
    for contested in (case for figures in report for case in figures["contested"]):
        item = session.get_one(Item, contested["case"])
        contested.update(case=item.case_key, position=item.position)
    return report


def _rated(session: Session, queue: Queue) -> list[Rated]:
    """Resolutions are no labels, and labels that a disagreement asked for would flatter figures."""
    compared = [
        Rated(question, question.level or "characters")
        for question in settings_of(queue).questions
        if question.level or question.needs_text
    ]
    names = {reviewer.id: reviewer.name for reviewer in queue.reviewers}
    labels = select(Label.item_id, Label.reviewer_id, type_coerce(Label.answers, Text)).where(
        Label.queue_id == queue.id, Label.standing, ~Label.from_boost
    )
    erased: set[int] = set()
    if any(rated.question.needs_text for rated in compared):
        erased.update(session.scalars(select(Item.id).filter_by(queue_id=queue.id, erased=True)))
    decoded = lru_cache(4_096)(orjson.loads)
    for item_id, reviewer_id, text in session.connection().execute(labels):
        answers = decoded(text)
        for rated in compared:
            # Spans are compared over their text, which an erased case no longer has.
            if not (rated.question.needs_text and item_id in erased):
                rated.add(item_id, names[reviewer_id], answers[rated.question.name])
    for rated in compared:
        if rated.question.needs_text:
            rated.texts = _texts(session, queue, set(rated.cases))
    return compared


def _texts(session: Session, queue: Queue, item_ids: set[int]) -> dict[int, str]:
    of_item = (Case.run_id == queue.run_id) & (Case.position == Item.position)
    cases = select(Item.id, Case.input, Case.output).join(Case, of_item)
    return {
        item_id: text_to_mark(given, output)
        for chunk in in_chunks(item_ids)
        for item_id, given, output in session.execute(cases.where(Item.id.in_(chunk)))
    }
