"""How often a judge that was checked on one run passes another wrongly. All is synthetic."""

from collections.abc import Iterator

from bench.report import Row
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

TRIALS = 1000
CHECK_SIZES = (30, 75, 150, 400)


def run() -> Iterator[Row]:
    def worst(name: str, shares: list[float]) -> Row:
        return Row(f"{name}, worst of 30 to 400 labels", 100 * max(shares), "%", at_most=5)

    yield Row("A good judge passes a 90% system at 75%", 100 * power(TRIALS), "%", at_least=85)
    for name, judge in JUDGES.items():
        for change in CHANGES:
            setting = f"{name} judge, a system that {change}"
            seen = [one_check(judge, change, size, TRIALS) for size in CHECK_SIZES]
            yield worst(f"Wrong PASS: {setting}", [one["passed"] / TRIALS for one in seen])
            yield worst("Its upper bound is too low", [one["too low"] / TRIALS for one in seen])
            shares = [persistent_team(judge, change, size, TRIALS // 2) for size in CHECK_SIZES]
            yield worst(f"Wrong PASS under any of {MOST_CHECKS} checks", shares)
        shares = [comparison(judge, size, TRIALS) for size in CHECK_SIZES]
        yield worst(f"Wrong PASS: {name} judge, a comparison", shares)
    shares = [squeezed_scale(size, TRIALS) for size in CHECK_SIZES]
    yield worst("Wrong PASS: a judge that squeezes the scale", shares)
