"""Whether the intervals of reasons' shares cover the truth, however reasons are left out."""

from collections.abc import Iterator

from bench.report import Row
from tests.support.simulations.misses import allowed
from tests.support.simulations.reasons import (
    DESIGNS,
    change_misses,
    misses_if_silence_meant_no,
    share_misses,
)

SHARES_THE_MACHINE = True
TRIALS = 1_000


def run() -> Iterator[Row]:
    limit = 100 * allowed(0.025, TRIALS)
    for name, design in DESIGNS.items():
        yield Row(f"Miss: {name}", 100 * share_misses(design, TRIALS), "%", at_most=limit)
        if design.silence[0] > 0.5:
            missed = misses_if_silence_meant_no(design, TRIALS)
            yield Row("The same, if no reason were read as another reason", 100 * missed, "%")
    missed = change_misses(DESIGNS["every failure has its reason"], TRIALS)
    yield Row("Miss: the change since a baseline", 100 * missed, "%", at_most=limit)
