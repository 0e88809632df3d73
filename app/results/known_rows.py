"""For the export of values: the cases that count in a queue's samples without being read there."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from sqlalchemy.orm import Session

from secondread.app.labels.case_state import read_case
from secondread.app.models import Draw, Item, Label, Queue, Resolution, Sample
from secondread.app.queues.known_cases import cases_of
from secondread.app.queues.settings import settings_of
from secondread.app.queues.strata import CARRIED_ROUND, BandKind, size_of, strata_of
from secondread.app.runs.suite import select_draws

ORIGIN = "carried_from"


def known_rows(session: Session, queue: Queue, weights: list[str]) -> Iterator[dict[str, Any]]:
    """By column, a row for each case and origin. `weights` names each sample's weight column."""
    settings = settings_of(queue)
    column_of = dict(zip(settings.apart, settings.value_columns, strict=True))
    rows: dict[tuple[str, int | None], dict[str, Any]] = defaultdict(dict)
    for sample, weight in zip(queue.whole_samples, weights, strict=True):
        for key, origin, value in (*_carried(session, sample), *_tied(session, sample)):
            rows[key, origin] |= {
                "case_id": key,
                column_of[sample.criterion]: value,
                weight: 1,
                "state": BandKind.CARRIED.value if origin else BandKind.TIED.value,
                ORIGIN: origin,
            }
    return iter(rows.values())


def _carried(session: Session, sample: Sample) -> Iterator[tuple[str, int | None, Any]]:
    labels = (
        select_draws(sample, Item, Label.answers, Resolution.answers)
        .join(Label, (Label.item_id == Item.id) & Label.standing)
        .outerjoin(Resolution, Resolution.id == Item.resolution_id)
        .where(Draw.round == CARRIED_ROUND)
        .order_by(Item.id, Label.id)
    )
    origins: dict[int, Queue] = {}
    for item, of_item in groupby(session.execute(labels), lambda row: row[0]):
        rows = list(of_item)
        if item.queue_id not in origins:
            origins[item.queue_id] = session.get_one(Queue, item.queue_id)
        reading = read_case(
            settings_of(origins[item.queue_id]),
            [answers for _, answers, _ in rows],
            required=item.required_annotations,
            reviewers_left=item.wanted,
            resolution=rows[0][2],
        )
        yield item.case_key, item.queue_id, reading.final[sample.criterion]


def _tied(session: Session, sample: Sample) -> list[tuple[str, int | None, Any]]:
    if not size_of(strata_of(sample), BandKind.TIED):
        return []
    return [(case.key, None, 0.0) for case in cases_of(session, sample)[1].tied]
