"""How often a queue's reviewers agree. It describes the labelled cases, and decides nothing."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

import stats
from app.models import Label, Queue
from app.queues.rules import rules_of


def independent_labels(queue: Queue) -> Select[int, int, dict[str, Any]]:
    """(item, reviewer, answers). Labels that a disagreement asked for would flatter figures."""
    columns = select(Label.item_id, Label.reviewer_id, Label.answers)
    return columns.where(Label.queue_id == queue.id, Label.standing, ~Label.from_boost)


@dataclass(frozen=True)
class Headline:
    question: str
    level: str
    cases: int
    labels: int
    pair_agreement: stats.Interval
    alpha: stats.Interval


def headline(session: Session, queue: Queue) -> list[dict[str, Any]]:
    """Pair agreement and alpha for each question whose answers are categories or numbers."""
    rows = session.connection().execute(independent_labels(queue)).all()
    figures = []
    for question in rules_of(queue).questions:
        if question.level is None or question.needs_text:
            continue
        cases: list[int] = []
        values: list[Hashable] = []
        for item_id, _, answers in rows:
            if question.is_answer(answer := answers[question.name]):
                cases.append(item_id)
                values.append(question.category(answer))
        pairs = stats.pair_agreement(cases, values)
        alpha = stats.krippendorff_alpha(cases, values, level=question.level)
        counts = (len(set(cases)), len(values))
        figures.append(asdict(Headline(question.name, question.level, *counts, pairs, alpha)))
    return figures
