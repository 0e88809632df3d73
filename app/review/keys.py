"""Finding and setting keys. Nothing here touches the history or counts that reviewers can read."""

from dataclasses import dataclass
from random import sample

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session, aliased

from secondread.app.errors import Forbidden, Refusal
from secondread.app.labels.leases import commit_as_shown
from secondread.app.models import Account, Case, Item, Key, Queue
from secondread.app.queues.blindfold import Blindfold
from secondread.app.review.key_secrecy import check_may_key, key_blindfold, note_sightings

RANDOM_TRIES = 500


def standing_keys(project_id: int) -> Select[Key]:
    later = aliased(Key)
    replaced = select(later.id).where(
        later.fingerprint == Key.fingerprint,
        later.identity == Key.identity,
        later.criterion == Key.criterion,
        later.project_id + 0 == project_id,
        later.id > Key.id,
    )
    own = (Key.project_id == project_id, Key.verdict.is_not(None))
    return select(Key).where(*own, ~replaced.exists())


@dataclass(frozen=True)
class Keyring:
    """One queue's keys on one criterion, as far as one admin may know them."""

    session: Session
    queue: Queue
    criterion: str
    account: Account
    hidden: Blindfold

    def items(self) -> Select[Item]:
        own = select(Item).where(Item.queue_id == self.queue.id).order_by(Item.id)
        return own.where(self._visible())

    def keyed_items(self) -> Select[Item]:
        # Adding zero keeps the planner on the few keys, not on a million-row queue.
        keyed = (
            Item.queue_id + 0 == self.queue.id,
            Item.fingerprint.in_(self._standing().with_only_columns(Key.fingerprint)),
            Item.identity.in_(self._keyed()),
        )
        return select(Item).where(*keyed, self._visible()).order_by(Item.id)

    def pick_at_random(self) -> Item | None:
        """Each case that has no key is as likely as any other."""
        if self.hidden.veils(self.queue.run):
            return None
        unkeyed = (Item.identity.not_in(self._keyed()), self._visible())
        first, last = (
            self.session.scalar(select(end(Item.id)).where(Item.queue_id == self.queue.id)) or 0
            for end in (func.min, func.max)
        )
        # Trying a few ids first saves shuffling a large queue.
        tried = sample(range(first, last + 1), min(RANDOM_TRIES, last + 1 - first))
        one = select(Item).where(*unkeyed).order_by(func.random()).limit(1)
        among_tried = one.where(Item.id.in_(tried), Item.queue_id + 0 == self.queue.id)
        among_all = one.where(Item.queue_id == self.queue.id)
        return self.session.scalar(among_tried) or self.session.scalar(among_all)

    def show(self, items: list[Item]) -> dict[int, Key]:
        """The keys of these of `items()`, by identity. It records that they were shown."""
        if items:
            commit_as_shown(self.session, self.queue)
        wanted = Key.fingerprint.in_(item.fingerprint for item in items)
        same = Key.identity.in_(item.identity for item in items)
        keys = self.session.scalars(self._standing().where(wanted, same)).all()
        note_sightings(self.session, self.account, keys)
        return {key.identity: key for key in keys}

    def history(self, item: Item) -> list[Key]:
        """Newest first. It records that they were shown."""
        if self.session.scalar(self.items().where(Item.id == item.id)) is None:
            raise Forbidden("You review this answer in another queue, so its key is not for you.")
        commit_as_shown(self.session, self.queue)
        records = select(Key).filter_by(
            fingerprint=item.fingerprint, identity=item.identity, criterion=self.criterion
        )
        own = records.where(Key.project_id + 0 == self.queue.project_id).order_by(Key.id.desc())
        keys = list(self.session.scalars(own))
        note_sightings(self.session, self.account, keys)
        return keys

    def set(self, item: Item, verdict: str | None) -> None:
        """Set the key of an item's answer. None removes the key."""
        if verdict not in ("pass", "fail", None):
            raise Refusal("A key is pass or fail.")
        earlier = self.history(item)
        if verdict != (earlier[0].verdict if earlier else None):
            key = Key(
                project_id=self.queue.project_id,
                queue_id=self.queue.id,
                fingerprint=item.fingerprint,
                identity=item.identity,
                criterion=self.criterion,
                verdict=verdict,
                author_id=self.account.id,
            )
            self.session.add(key)
            note_sightings(self.session, self.account, [key])

    def _standing(self) -> Select[Key]:
        return standing_keys(self.queue.project_id).where(Key.criterion == self.criterion)

    def _keyed(self) -> Select[int]:
        return self._standing().with_only_columns(Key.identity)

    def _visible(self) -> ColumnElement[bool]:
        own = (Case.run_id == self.queue.run_id, Case.position == Item.position)
        return select(Case.key).where(*own, self.hidden.shows_case()).exists()


def open_keyring(
    session: Session, queue: Queue, criterion: str, account: Account, blindfold: Blindfold
) -> Keyring:
    """The one way to a queue's keys. The caller commits, also after only showing some."""
    check_may_key(session, queue, criterion, account)
    hidden = key_blindfold(session, account, criterion, blindfold)
    return Keyring(session, queue, criterion, account, hidden)
