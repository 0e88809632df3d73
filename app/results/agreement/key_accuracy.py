"""How often each reviewer's first pass or fail on a keyed answer matched the key."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.models import (
    Account,
    Item,
    Key,
    KeySighting,
    Label,
    Project,
    Retraction,
    Reviewer,
)
from secondread.app.models.bulk import in_chunks
from secondread.app.names import folded
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.queries import queues_of
from secondread.app.queues.reviewers import person_of
from secondread.app.queues.settings import settings_of
from secondread.app.review.key_secrecy import key_blindfold
from secondread.app.review.keys import standing_keys


class Keyed(NamedTuple):
    """What a key is on."""

    fingerprint: int
    identity: int
    criterion: str


@dataclass(frozen=True)
class Accuracy:
    matched: int
    missed: int
    # Keyed answers on which they said nothing else.
    cant_tell: int

    @cached_property
    def interval(self) -> stats.Interval:
        return stats.rate_interval(self.matched, self.missed)


@dataclass(frozen=True)
class ReviewerAccuracy:
    name: str
    from_vendor: bool
    overall: Accuracy
    # By the month's first day, oldest first.
    months: dict[date, Accuracy]
    criteria: dict[str, Accuracy]


class _Verdict(NamedTuple):
    label_id: int
    reviewer_id: int
    keyed: Keyed
    said: str | None
    month: date


def reviewer_accuracy(
    session: Session, project: Project, viewer: Account, blindfold: Blindfold
) -> list[ReviewerAccuracy]:
    """From the keys that the viewer may know, so no label or key moves a figure to reveal one."""
    keys = _known_keys(session, project, viewer, blindfold)
    fingerprints = list({keyed.fingerprint for keyed in keys})
    seen = _sightings(session, fingerprints)
    reviewers: dict[int, Reviewer] = {}
    firsts: dict[int | str, dict[Keyed, _Verdict]] = defaultdict(dict)
    for verdict in sorted(_verdicts(session, project, fingerprints), key=lambda one: one.label_id):
        if verdict.reviewer_id not in reviewers:
            reviewers[verdict.reviewer_id] = session.get_one(Reviewer, verdict.reviewer_id)
        reviewer = reviewers[verdict.reviewer_id]
        sighting = (reviewer.account_id, verdict.keyed.fingerprint, verdict.keyed.criterion)
        if verdict.keyed in keys and sighting not in seen:
            own = firsts[person_of(reviewer)]
            first = own.setdefault(verdict.keyed, verdict)
            if first.said is None and verdict.said is not None:
                own[verdict.keyed] = verdict
    people = {person_of(reviewer): reviewer for reviewer in reviewers.values()}
    rows = [_row(people[who], list(own.values()), keys) for who, own in firsts.items()]
    return sorted(rows, key=lambda row: (folded(row.name), row.from_vendor))


def _known_keys(
    session: Session, project: Project, viewer: Account, blindfold: Blindfold
) -> dict[Keyed, str | None]:
    criteria = select(Key.criterion).where(Key.project_id == project.id).distinct()
    standing = standing_keys(project.id).with_only_columns(
        Key.fingerprint, Key.identity, Key.verdict
    )
    keys = {}
    for criterion in session.scalars(criteria).all():
        known = key_blindfold(session, viewer, criterion, blindfold).shows(Key.fingerprint)
        rows = session.execute(standing.where(Key.criterion == criterion, known))
        keys.update({Keyed(row.fingerprint, row.identity, criterion): row.verdict for row in rows})
    return keys


def _sightings(session: Session, fingerprints: Sequence[int]) -> set[tuple[int | None, int, str]]:
    """Who has seen which key, its author among them."""
    columns = select(KeySighting.account_id, KeySighting.fingerprint, KeySighting.criterion)
    return {
        (account_id, fingerprint, criterion)
        for chunk in in_chunks(fingerprints)
        for account_id, fingerprint, criterion in session.execute(
            columns.where(KeySighting.fingerprint.in_(chunk))
        )
    }


def _verdicts(
    session: Session, project: Project, fingerprints: Sequence[int]
) -> Iterator[_Verdict]:
    """Each pass, fail and can't tell on these answers that was not taken back, revised or not."""
    if not fingerprints:
        return
    asked = {
        queue.id: settings_of(queue).questions for queue in session.scalars(queues_of(project))
    }
    kept = ~select(Retraction.label_id).where(Retraction.label_id == Label.id).exists()
    columns = (Label.id, Label.reviewer_id, Label.queue_id, Label.answers, Label.created_at)
    sides = {
        "candidate": (Item.fingerprint, Item.identity),
        "baseline": (Item.baseline_fingerprint, Item.baseline_identity),
    }
    for side, (answer, case) in sides.items():
        labels = select(answer, case, *columns).join_from(Item, Label).where(kept)
        for chunk in in_chunks(fingerprints):
            rows = session.connection().execute(labels.where(answer.in_(chunk)))
            for fingerprint, identity, label_id, reviewer_id, queue_id, answers, when in rows:
                for question in asked.get(queue_id, ()):
                    said = answers[question.name]
                    if question.type == "paired_verdict":
                        said = said and said[side]
                    elif question.type != "verdict":
                        continue
                    keyed = Keyed(fingerprint or 0, identity or 0, question.name)
                    month = when.date().replace(day=1)
                    yield _Verdict(label_id, reviewer_id, keyed, said, month)


def _row(
    reviewer: Reviewer, verdicts: list[_Verdict], keys: dict[Keyed, str | None]
) -> ReviewerAccuracy:
    months: dict[date, Counter[bool | None]] = defaultdict(Counter)
    criteria: dict[str, Counter[bool | None]] = defaultdict(Counter)
    for one in verdicts:
        matched = None if one.said is None else one.said == keys[one.keyed]
        months[one.month][matched] += 1
        criteria[one.keyed.criterion][matched] += 1
    return ReviewerAccuracy(
        reviewer.name,
        reviewer.account_id is None,
        _accuracy(sum(months.values(), Counter())),
        {month: _accuracy(months[month]) for month in sorted(months)},
        {name: _accuracy(criteria[name]) for name in sorted(criteria)},
    )


def _accuracy(outcomes: Counter[bool | None]) -> Accuracy:
    return Accuracy(outcomes[True], outcomes[False], outcomes[None])
