"""How often one of several candidates is passed as better than a baseline that it only equals."""

from collections.abc import Iterator

from bench.report import Row
from tests.support.simulations.candidates import wrong_passes
from tests.support.simulations.misses import allowed

SHARES_THE_MACHINE = True
# Name: (candidates, cases in each round, trials)
DESIGNS = {
    "3 candidates, a check on 200 cases": (3, [200], 2000),
    "10 candidates, a check on 200 cases": (10, [200], 2000),
    "5 candidates, people's sample in 2 rounds": (5, [40, 40], 400),
}


def run() -> Iterator[Row]:
    for name, (candidates, sizes, trials) in DESIGNS.items():
        shared = 100 * wrong_passes(candidates, sizes, trials)
        yield Row(f"Any wrong PASS: {name}", shared, "%", at_most=100 * allowed(0.025, trials))
        alone = 100 * wrong_passes(candidates, sizes, trials, shared=False)
        yield Row(f"Any wrong PASS: {name}, if each were compared alone", alone, "%")
