"""Writing a queue's items and its samples' draws, many at a time."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.models import Case, CaseState, Draw, Item, ItemValue, Lane, Queue, Sample
from secondread.app.models.bulk import in_chunks, insert_rows
from secondread.app.models.runs import IS_ERASED
from secondread.app.queues.sampling import Drawn
from secondread.app.queues.settings import settings_of
from secondread.app.runs.suite import SuiteCase

# Writing this many holds the database's lock for a few hundredths of a second.
BATCH = 1_000


class _ItemRow(NamedTuple):
    queue_id: int
    case_key: str
    position: int
    fingerprint: int
    identity: int
    baseline_position: int | None
    baseline_fingerprint: int | None
    baseline_identity: int | None
    round: int
    overlap: bool
    required_annotations: int
    wanted: int
    free: int
    turn: int
    erased: bool
    state: str
    lane: int = Lane.FRESH.value
    boosted: bool = False
    filled: int = 0
    leases: int = 0


class _DrawRow(NamedTuple):
    sample_id: int
    item_id: int
    stratum: int
    round: int
    group_size: int


def add_items(
    session: Session, queue: Queue, cases: Sequence[SuiteCase], overlap: set[str]
) -> None:
    """Add cases that the queue does not hold yet. They are served in this order."""
    queue.wanted += write_items(session, queue, cases, overlap, queue.round)
    queue.item_count += len(cases)


def write_items(
    session: Session, queue: Queue, cases: Sequence[SuiteCase], overlap: set[str], round_number: int
) -> int:
    """The rows alone, which the queue's counts do not yet cover. Returns the labels due on them."""
    settings = settings_of(queue)
    queue_id = queue.id
    erased = _erased_keys(session, queue)
    rows = []
    for turn, case in enumerate(cases, queue.turns + 1):
        in_overlap = case.key in overlap
        due = settings.most_due if in_overlap else settings.due
        is_erased = case.key in erased
        rows.append(
            _ItemRow(
                queue_id=queue_id,
                case_key=case.key,
                position=case.position,
                fingerprint=case.fingerprint,
                identity=case.identity,
                baseline_position=case.baseline_position,
                baseline_fingerprint=case.baseline_fingerprint,
                baseline_identity=case.baseline_identity,
                round=round_number,
                overlap=in_overlap,
                required_annotations=due,
                wanted=0 if is_erased else due,
                free=0 if is_erased else due,
                turn=turn,
                erased=is_erased,
                state=(CaseState.MISSING if is_erased else CaseState.OPEN).value,
            )
        )
    insert_rows(session, Item, _ItemRow._fields, rows)
    _give_no_value(session, queue, [row.case_key for row in rows if row.erased])
    queue.turns += len(rows)
    queue.version += 1
    return sum(row.wanted for row in rows)


def _give_no_value(session: Session, queue: Queue, keys: list[str]) -> None:
    questions = [one.name for one in settings_of(queue).questions if one.measurable]
    session.add_all(
        ItemValue(item_id=item_id, question=name, state=CaseState.MISSING, filled=0, wanted=0)
        for item_id in item_ids(session, queue.id, keys).values()
        for name in questions
    )


def _erased_keys(session: Session, queue: Queue) -> set[str]:
    """Such a case is drawn like any other, and counts as missing: there is nothing to read."""
    runs = Case.run_id.in_(filter(None, [queue.run_id, queue.baseline_id]))
    return set(session.scalars(select(Case.key).where(runs, IS_ERASED)))


def item_ids(session: Session, queue_id: int, keys: Iterable[str]) -> dict[str, int]:
    """By case id, for those of the cases that the queue holds."""
    held = select(Item.case_key, Item.id).filter_by(queue_id=queue_id)
    return {
        key: item_id
        for chunk in in_chunks(keys)
        for key, item_id in session.connection().execute(held.where(Item.case_key.in_(chunk)))
    }


def add_draws(session: Session, sample: Sample, draws: Sequence[Drawn]) -> None:
    """Note that the sample drew these cases, which its queue already holds."""
    sample_id = sample.id
    ids = item_ids(session, sample.queue_id, (drawn.case.key for drawn in draws))
    rows = [
        _DrawRow(
            sample_id=sample_id,
            item_id=ids[case.key],
            stratum=stratum,
            round=round_number,
            group_size=case.group_size,
        )
        for case, stratum, round_number in draws
    ]
    # A round that is finished after a kill notes some of its draws a second time.
    insert_rows(session, Draw, _DrawRow._fields, rows, replace=True)
