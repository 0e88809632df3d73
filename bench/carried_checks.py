"""How often a judge that was checked on one run passes another wrongly. All is synthetic."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle
from statistics import fmean

from bench.report import FULL, Row, sized
from tests.support.simulations.carried_checks import (
    CHANGES,
    JUDGES,
    MOST_CHECKS,
    comparison,
    one_check,
    persistent_team,
    power,
    squeezed_scale,
)
from tests.support.simulations.misses import allowed

SHARES_THE_MACHINE = True
TRIALS = sized(100, 1000)
CHECK_SIZES = (30, 75, 150, 400)


def run() -> Iterator[Row]:
    """The usual run gives each setting one size of check, in turn. The full run gives it all."""
    yield Row("A good judge passes a 90% system at 75%", 100 * power(300), "%", at_least=85)
    turns = cycle(CHECK_SIZES)
    # By event, how often it happened in each setting.
    shares: dict[str, dict[str, float]] = defaultdict(dict)
    for name, judge in JUDGES.items():
        for change in CHANGES:
            for size in CHECK_SIZES if FULL else [next(turns)]:
                setting = f"{name} judge, a system that {change}, {size} labels"
                seen = one_check(judge, change, size, TRIALS)
                shares["Wrong PASS"][setting] = seen["passed"] / TRIALS
                shares["The upper bound is too low"][setting] = seen["too low"] / TRIALS
                passed = persistent_team(judge, change, size, TRIALS)
                shares[f"Wrong PASS under any of {MOST_CHECKS} checks"][setting] = passed
        for size in CHECK_SIZES if FULL else [next(turns)]:
            setting = f"{name} judge, {size} labels"
            shares["Wrong PASS of a comparison"][setting] = comparison(judge, size, TRIALS)
    squeezed = {f"{size} labels": squeezed_scale(size, TRIALS) for size in CHECK_SIZES}
    shares["Wrong PASS by a judge that squeezes the scale"] = squeezed
    for event, found in shares.items():
        yield Row(f"{event}, in all settings", 100 * fmean(found.values()), "%", at_most=5)
        worst = max(found, key=found.__getitem__)
        limit = sized(100 * allowed(0.05, TRIALS), 5)
        yield Row(f"In the worst: {worst}", 100 * found[worst], "%", at_most=limit)
