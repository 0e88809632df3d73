"""A sample's interval as it stood while the labels came in."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.models import Draw, Item, Label, Sample
from secondread.app.queues.strata import CARRIED_ROUND
from secondread.app.results.evidence.facts import Bounds, SampleFacts, Tally
from secondread.app.results.evidence.looks import look_at
from secondread.app.results.evidence.queries import ALIKE, sign_of, tally_of
from secondread.app.runs.suite import Suite, select_draws

# Over all rounds, though each keeps its two ends.
MOST_POINTS = 24


@dataclass(frozen=True)
class RoundPath:
    round: int
    # The sample's size before this round and after it.
    start: int
    size: int
    # (cases labelled in this round, the interval then).
    points: list[tuple[int, stats.Interval]]
    is_step: bool = False

    @property
    def name(self) -> str:
        return f"{'Step' if self.is_step else 'Round'} {self.round}"


def convergence(
    session: Session, sample: SampleFacts, suite: Suite, bounds: Bounds, confidence: float
) -> list[RoundPath]:
    """A case enters with its last label. Until then it counts at its worst, as in the decision."""
    stored = session.get_one(Sample, sample.id)
    sign = sign_of(stored.queue, suite)
    last = select(func.max(Label.id)).where(Label.item_id == Item.id, Label.standing.is_(True))
    rows = select_draws(stored, *ALIKE)
    rounds: list[list[Any]] = [[] for _ in range(sample.round)]
    rows = rows.where(Draw.round != CARRIED_ROUND)
    for row in session.execute(
        rows.where(Draw.round <= sample.round).order_by(last.scalar_subquery())
    ):
        rounds[row.round - 1].append(row)

    def tallied(cases: list[Any]) -> list[Tally]:
        return [tally_of((*row, None, count), sign) for row, count in Counter(cases).items()]

    paths = []
    start = 0
    earlier = [tally for tally in sample.tallies if tally.round == CARRIED_ROUND]
    steps = max(1, MOST_POINTS // sample.round - 1)
    for number, cases in enumerate(rounds, 1):
        cases.sort(key=_is_waiting)
        labelled = len(cases) - sum(map(_is_waiting, cases))
        points = []
        for count in sorted({round(labelled * step / steps) for step in range(steps + 1)}):
            waiting = [replace(tally, value=None) for tally in tallied(cases[count:])]
            then = replace(sample, tallies=[*earlier, *tallied(cases[:count]), *waiting])
            points.append((count, look_at(then, number, bounds, confidence).interval))
        paths.append(RoundPath(number, start, start + len(cases), points, sample.until_decided))
        earlier += tallied(cases)
        start += len(cases)
    return paths


def _is_waiting(case: Any) -> bool:
    return case.value is None and case.wanted > 0
