"""What the blind queues that someone has yet to finish hide from them."""

from dataclasses import dataclass

from sqlalchemy import (
    ColumnElement,
    Select,
    SQLColumnExpression,
    and_,
    exists,
    func,
    or_,
    select,
    true,
)
from sqlalchemy.orm import Session, aliased

from secondread.app.errors import Forbidden
from secondread.app.memory import remembered
from secondread.app.models import (
    Case,
    Item,
    Queue,
    Run,
)

_BlindItem = aliased(Item)
_Drawable = aliased(Case)
# A figure over fewer cases than this says much about each of them.
FEW_CASES = 20


class Blinded(Forbidden):
    """A refusal that lasts only until the viewer has done their labelling."""


@dataclass(frozen=True)
class Blindfold:
    """False when it hides nothing."""

    queues: tuple[Queue, ...] = ()
    # The viewer's queues that can still grow by themselves. Any case of their runs may come next.
    growing: tuple[Queue, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.queues or self.growing)

    @property
    def all_queues(self) -> list[Queue]:
        return list(dict.fromkeys([*self.queues, *self.growing]))

    def shows(self, fingerprint: SQLColumnExpression[int | None] | int) -> ColumnElement[bool]:
        """A condition that holds for an answer that the viewer may know about."""
        if not self.queues:
            return true()
        blind = _BlindItem
        # Adding zero keeps the planner on the fingerprint's index, not on a million-row queue's.
        drawn = select(blind.id).where((blind.queue_id + 0).in_(queue.id for queue in self.queues))
        as_candidate = drawn.where(blind.fingerprint == fingerprint).exists()
        as_baseline = drawn.where(blind.baseline_fingerprint == fingerprint).exists()
        return and_(~as_candidate, ~as_baseline)

    def shows_item(self) -> ColumnElement[bool]:
        answers = (Item.fingerprint, Item.baseline_fingerprint)
        # A queue's own items are drawn already, so someone who is done with them can resolve them.
        undrawable = (
            or_(Item.queue_id == queue.id, ~_could_draw(queue, Item.case_key, *answers))
            for queue in self.growing
        )
        return and_(*map(self.shows, answers), *undrawable)

    def shows_case(self) -> ColumnElement[bool]:
        if not (digests := self._veiled_answers()):
            return self.shows(Case.fingerprint)
        veiled = select(Run.id).where(Run.answers_digest.in_(digests))
        undrawable = (~_could_draw(queue, Case.key, Case.fingerprint) for queue in self.growing)
        return and_(Case.run_id.not_in(veiled), self.shows(Case.fingerprint), *undrawable)

    def veils(self, run: Run) -> bool:
        """Whether every case of the run is hidden, drawn or not."""
        return run.answers_digest in self._veiled_answers()

    def _veiled_answers(self) -> set[str | None]:
        # Gaps in the list would give away a draw that can still be voided and drawn again.
        unseen = [queue for queue in self.queues if queue.shown_at is None]
        return _digests([*unseen, *self.growing])

    def hides_item(self, session: Session, item: Item) -> bool:
        shown = select(Item.id).where(Item.id == item.id, self.shows_item())
        return bool(self) and session.scalar(shown) is None

    def hides_case(self, session: Session, case: Case) -> bool:
        this = select(Case.key).where(Case.run_id == case.run_id, Case.position == case.position)
        return bool(self) and session.scalar(this.where(self.shows_case())) is None

    def hides_figures(self, *runs: Run | None) -> bool:
        """For lists of cases, files and figures over few cases, which tell of any answer."""
        return bool(self.on(*runs))

    def hides_totals(self, *runs: Run | None) -> bool:
        """For a figure over a whole run. It tells of a hidden answer only if most are hidden."""
        return any(
            self.hides_figures(run)
            if run.case_count < FEW_CASES
            else any(_holds(queue, run, run.case_count // 2 + 1) for queue in self.all_queues)
            for run in runs
            if run
        )

    def on(self, *runs: Run | None) -> "Blindfold":
        """The part that hides an answer of these runs."""
        given = [run for run in runs if run]
        drawn = [one for one in self.queues if any(_holds(one, run, 1) for run in given)]
        drawable = [one for one in self.growing if any(_could_hold(one, run) for run in given)]
        return Blindfold(tuple(drawn), tuple(drawable))

    def hides_queue(self, queue: Queue) -> bool:
        return self.hides_figures(queue.run, queue.baseline)

    def check_whole_queue(self, queue: Queue) -> None:
        """For a file of a queue's cases, which would mislead if rows were left out of it."""
        self.check_figures(queue.run, queue.baseline)

    def check_figures(self, *runs: Run | None) -> None:
        """Refuse a viewer from whom these runs' figures are hidden."""
        if self.hides_figures(*runs):
            raise self.refusal()

    def reason_to_hide(self, queue: Queue) -> str | None:
        """What a page says in place of the queue's figures, if they are hidden."""
        return self.reason if self.hides_queue(queue) else None

    @property
    def reason(self) -> str:
        names = ", ".join(f"“{queue.name}”" for queue in self.all_queues)
        verb = "is" if len(self.all_queues) == 1 else "are"
        have = "still have" if len(self.all_queues) == len(self.queues) else "may get more"
        return f"Hidden while you {have} cases to label in {names}, which {verb} blind."

    def refusal(self) -> Forbidden:
        return Blinded(self.reason)


def _could_draw(
    queue: Queue, key: SQLColumnExpression[str], *fingerprints: SQLColumnExpression[int | None]
) -> ColumnElement[bool]:
    """Whether one of the queue's runs has one of these answers to that case."""
    runs = [run_id for run_id in (queue.run_id, queue.baseline_id) if run_id]
    same = or_(*(_Drawable.fingerprint == fingerprint for fingerprint in fingerprints))
    return exists().where(_Drawable.run_id.in_(runs), _Drawable.key == key, same)


def _digests(queues: list[Queue]) -> set[str | None]:
    return {run.answers_digest for queue in queues for run in (queue.run, queue.baseline) if run}


def _holds(queue: Queue, run: Run, least: int) -> bool:
    """Whether the queue is on this run's answers, or has drawn at least so many of them."""
    if run.answers_digest in _digests([queue]):
        return True
    if queue.item_count < least:
        return False
    same = or_(Item.fingerprint == Case.fingerprint, Item.baseline_fingerprint == Case.fingerprint)
    item = (Item.queue_id == queue.id, Item.case_key == Case.key, same)
    case = (Case.run_id == run.id, *item)

    def look() -> bool:
        # Walk the smaller of the two, and look each up in the other.
        if run.case_count < queue.item_count:
            shared = select(Case.key).where(case[0], exists().where(*item))
        else:
            shared = select(Item.case_key).where(item[0], exists().where(*case))
        return _has_rows(queue, shared, least)

    return remembered(
        ("holds", queue.coin_secret, queue.item_count, run.uid, run.case_count, least), look
    )


def _could_hold(queue: Queue, run: Run) -> bool:
    if run.answers_digest in _digests([queue]):
        return True
    drawable = _could_draw(queue, Case.key, Case.fingerprint)
    shared = select(Case.key).where(Case.run_id == run.id, drawable)
    return remembered(
        ("could hold", queue.coin_secret, run.uid, run.case_count),
        lambda: _has_rows(queue, shared, 1),
    )


def _has_rows(queue: Queue, rows: Select[str], least: int) -> bool:
    count = select(func.count()).select_from(rows.limit(least).subquery())
    return Session.object_session(queue).scalar(count) == least  # type: ignore[union-attr]
