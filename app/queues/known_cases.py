"""A sample's cases that nobody has to read: those with carried labels, and known ties."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import func
from sqlalchemy.orm import Session

from secondread.app.models import Draw, Item, Queue, Sample
from secondread.app.models.bulk import insert_rows
from secondread.app.queues.group_picks import picked_cases, segment_of
from secondread.app.queues.strata import (
    CARRIED_ROUND,
    Band,
    BandKind,
    size_of,
    strata_of,
    stratum_index,
)
from secondread.app.runs.suite import Suite, SuiteCase, select_draws
from secondread.app.wording import counted


class Carried(NamedTuple):
    case: SuiteCase
    # In the earlier queue, which keeps the labels and any resolution.
    item_id: int


@dataclass(frozen=True)
class Known:
    carried: list[Carried] = field(default_factory=list)
    tied: list[SuiteCase] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.carried) + len(self.tied)

    @property
    def strata(self) -> list[Band]:
        stood_for = sum(case.group_size for case in self.tied)
        carried = Band(BandKind.CARRIED, len(self.carried))
        tied = Band(BandKind.TIED, len(self.tied), cases=stood_for)
        return [band for band in (carried, tied) if band.size]


def notices_of(known: Mapping[str, Known]) -> list[str]:
    """What need not be read, given by criterion. What holds for several is said once."""
    criteria_by_count = defaultdict(list)
    for criterion, cases in known.items():
        if cases.carried:
            criteria_by_count[len(cases.carried)].append(f"“{criterion}”")
    carried = [
        f"Labels on {', '.join(criteria)} are carried from earlier queues for "
        f"{counted(count, 'unchanged case')}, which nobody has to read again."
        for count, criteria in criteria_by_count.items()
    ]
    tied = [
        f"The two answers are identical in {counted(count, 'case')}, "
        "which count as ties and are not read."
        for count in sorted({len(cases.tied) for cases in known.values() if cases.tied})
    ]
    return carried + tied


def set_apart(
    cases: Sequence[SuiteCase], items: Mapping[str, int], *, ties: bool = True
) -> tuple[list[SuiteCase], Known]:
    """The answered cases that are left to draw, and the others. `items` has those to carry."""
    rest = []
    known = Known()
    for case in cases:
        if ties and case.identity == case.baseline_identity:
            known.tied.append(case)
        elif case.key in items:
            known.carried.append(Carried(case, items[case.key]))
        else:
            rest.append(case)
    return rest, known


def cases_of(session: Session, sample: Sample) -> tuple[list[SuiteCase], Known]:
    """`set_apart`, as it was when the sample was opened."""
    queue = sample.queue
    suite = Suite(queue.run, queue.baseline, sample.criterion)
    cases, _ = picked_cases(session, suite, queue.seed, segment_of(sample), queue.kept_lots)
    carried = select_draws(sample, Item.case_key, Item.id).where(Draw.round == CARRIED_ROUND)
    # A sample from before ties were set apart has them among the cases that it draws.
    ties = any(band.kind == BandKind.TIED for band in strata_of(sample))
    return set_apart(cases, dict(session.execute(carried).all()), ties=ties)


def drawable_cases(session: Session, sample: Sample) -> list[SuiteCase]:
    return cases_of(session, sample)[0]


def strata_by_case(session: Session, sample: Sample) -> dict[str, int]:
    """The stratum of every answered case that the sample speaks for."""
    strata = strata_of(sample)
    place = {band.kind: index for index, band in enumerate(strata)}
    rest, known = cases_of(session, sample)
    return {
        **{case.key: stratum_index(strata, case.judged) for case in rest},
        **{case.key: place[BandKind.CARRIED] for case, _ in known.carried},
        **{case.key: place[BandKind.TIED] for case in known.tied},
    }


def add_carried(session: Session, sample: Sample, carried: Sequence[Carried]) -> None:
    stratum = [band.kind for band in strata_of(sample)].index(BandKind.CARRIED)
    rows = [
        (sample.id, item_id, stratum, CARRIED_ROUND, case.group_size) for case, item_id in carried
    ]
    insert_rows(session, Draw, ("sample_id", "item_id", "stratum", "round", "group_size"), rows)


def known_in(queue: Queue, kind: BandKind) -> int:
    """The most cases of that kind in any one of its samples."""
    return max((size_of(strata_of(sample), kind) for sample in queue.samples), default=0)


def origins_of(session: Session, sample: Sample) -> list[tuple[Queue, int]]:
    """The queues that the sample carries labels from, each with its number of cases."""
    if not size_of(strata_of(sample), BandKind.CARRIED):
        return []
    counts = select_draws(sample, Item.queue_id, func.count()).where(Draw.round == CARRIED_ROUND)
    rows = session.execute(counts.group_by(Item.queue_id).order_by(Item.queue_id)).all()
    return [(session.get_one(Queue, queue_id), count) for queue_id, count in rows]
