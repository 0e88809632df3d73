"""Steps beside a planned size and its rounds, and how often a system below its floor passes."""

from collections.abc import Iterable
from itertools import product
from statistics import fmean, geometric_mean

import numpy as np

from bench.report import Row
from secondread import stats
from secondread.app.queues.schedule import Schedule
from secondread.app.results.gate.forecast import ASSUMED_KAPPA
from tests.support.simulations.seasons import (
    RATE,
    UNDECIDED,
    band_of,
    passes_below_floor,
    remembered_decision,
)

SHARES_THE_MACHINE = True
SIZE = 20_000
FLOOR = 0.75
RATES = (0.60, 0.68, 0.82, 0.86, 0.90, 0.95)
# The shares of good and of bad answers that each judge passes.
JUDGES = ((0.90, 0.10), (0.97, 0.07), (0.98, 0.60), (0.82, 0.08))
RELEASES = 2_000


def planned_size(sizes: list[int]) -> int | None:
    """What the planner advises from the judge's verdicts alone."""
    unrelated = (1 - ASSUMED_KAPPA) * sizes[1] / SIZE
    guess = [
        stats.PlannedStratum(size, RATE, RATE, (1 - rate, rate))
        for size, rate in zip(sizes, (unrelated, ASSUMED_KAPPA + unrelated), strict=True)
    ]
    return stats.labels_to_decide(stats.Bar("min", FLOOR), guess).size


def labels_to_a_decision(schedule: Schedule, rates: list[float], trials: int) -> float:
    random = np.random.default_rng(0)
    numbers = range(1, 2 + len(schedule.sizes_after(1)))
    counts = [tuple(schedule.counts(number)) for number in numbers]
    added = np.diff(counts, axis=0, prepend=0)

    def stop(passed: list[list[int]]) -> int:
        for number, drawn, good in zip(numbers, counts, passed, strict=True):
            look = (schedule.strata, drawn, tuple(good), schedule.first_size, number)
            if remembered_decision(*look, FLOOR) != UNDECIDED:
                break
        return sum(drawn)

    return fmean(
        map(stop, random.binomial(added, rates, (trials, *added.shape)).cumsum(1).tolist())
    )


def steps_beside_rounds() -> Iterable[Row]:
    for rate, (passes_good, passes_bad) in product(RATES, JUDGES):
        passes = rate * passes_good + (1 - rate) * passes_bad
        sizes = [SIZE - round(passes * SIZE), round(passes * SIZE)]
        rates = [rate * (1 - passes_good) / (1 - passes), rate * passes_good / passes]
        strata = tuple(band_of(verdict, size) for verdict, size in enumerate(sizes))
        # Where the judge puts the system on its floor, the planner names no size.
        if planned := planned_size(sizes):
            # A small sample has few outcomes, so more trials cost little.
            trials = 2_000 if rate >= 0.9 else 200
            steps = labels_to_a_decision(Schedule(strata, None), rates, trials)
            rounds = labels_to_a_decision(Schedule(strata, planned), rates, trials)
            name = f"Rate {rate:.2f}, judge passes {passes_good:.0%} and {passes_bad:.0%}"
            yield Row(name, steps, "labels", rounds, "plan and rounds", at_most=1.2)


def run() -> Iterable[Row]:
    cells = list(steps_beside_rounds())
    yield from cells
    steps = geometric_mean(row.ours for row in cells)
    rounds = geometric_mean(row.reference for row in cells)
    yield Row("Geometric mean", steps, "labels", rounds, "plan and rounds", at_most=0.6)

    designs = {
        "steps": {},
        "steps, 4,000 cases": {"size": 4_000},
        "three criteria": {"others": (0.83, 0.9)},
        "carried labels, with the failures mended": {"mend": True, "size": 1_000},
        "all three": {"others": (0.83, 0.9), "mend": True, "size": 1_000},
    }
    for name, design in designs.items():
        share = passes_below_floor(np.random.default_rng(0), RELEASES, **design)
        yield Row(f"PASS just below the floor: {name}", 100 * share, "%", at_most=5)
