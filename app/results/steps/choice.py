"""Which of a queue's samples grow, or why it stops. Nothing here reads the database."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from secondread.app.models.queues import Stop
from secondread.app.results.steps.needs import Need


@dataclass(frozen=True)
class SampleState:
    id: int
    need: Need
    # The cases of its next step that the queue does not hold yet. None if it has no further step.
    next_cases: Set[str] | None
    has_splits: bool = False


@dataclass(frozen=True)
class QueueState:
    cases: int
    budget: int
    # Whether every case has gone to its reviewers, and one of them would now be idle.
    handed_out: bool = True
    # Whether someone can still give a label that is due.
    labels_to_come: bool = False
    # The further cases that the reviewers' quotas cover. None if they set no limit.
    quota_room: int | None = None
    stranded: bool = False


@dataclass(frozen=True)
class Choice:
    """With neither, the queue goes on serving what it holds."""

    grow: tuple[int, ...] = ()
    stop: Stop | None = None
    budget_needed: int | None = None


def choose(samples: Sequence[SampleState], queue: QueueState) -> Choice:
    read = [one for one in samples if one.need != Need.UNREAD]
    splits = any(one.has_splits for one in read)
    if read and all(one.need == Need.MET for one in read):
        return Choice(stop=Stop.SPLITS if splits else Stop.DECIDED)
    if not queue.handed_out:
        return Choice()
    # A resolution may decide a rule, and costs less than a step.
    steps = {
        one.id: one.next_cases
        for one in read
        if one.need == Need.MORE and one.next_cases is not None and not one.has_splits
    }
    if not queue.stranded and (growing := _that_fit(steps, queue)):
        return Choice(grow=growing)
    if queue.labels_to_come:
        return Choice()
    if splits:
        return Choice(stop=Stop.SPLITS)
    if steps:
        return _held_back(steps, queue)
    if not read:
        return Choice(stop=Stop.NO_RULE)
    hopeless = any(one.need == Need.HOPELESS for one in read)
    return Choice(stop=Stop.MISSING if hopeless else Stop.SUITE)


def _that_fit(steps: dict[int, Set[str]], queue: QueueState) -> tuple[int, ...]:
    """Only whole steps: with part of one at its worst, the rest would seldom decide anything."""
    room = queue.budget - queue.cases
    if queue.quota_room is not None:
        room = min(room, queue.quota_room)
    growing = []
    added: set[str] = set()
    for sample_id, cases in sorted(steps.items(), key=lambda step: len(step[1])):
        if len(added.union(cases)) <= room:
            growing.append(sample_id)
            added.update(cases)
    return tuple(growing)


def _held_back(steps: dict[int, Set[str]], queue: QueueState) -> Choice:
    if queue.stranded:
        return Choice(stop=Stop.STRANDED)
    if queue.cases + min(map(len, steps.values())) <= queue.budget:
        return Choice(stop=Stop.QUOTAS)
    return Choice(stop=Stop.BUDGET, budget_needed=queue.cases + len(set().union(*steps.values())))
