"""Whether rules on segments keep their error rate, and how often a pass has a false notice."""

from collections.abc import Iterator

import numpy as np

from bench.report import Row, sized
from tests.support.simulations.segments import notices, wrong_passes

SHARES_THE_MACHINE = True
TRIALS = 1_000
DRAW_TRIALS = sized(300, 1_000)
DESIGNS = {
    "own draw, 5% of 4,000": {"size": 4_000, "share": 0.05, "own_draw": True},
    "own draw, 30% carried": {"size": 4_000, "share": 0.05, "own_draw": True, "carried": 0.3},
    "wider sample, 20% of 2,000": {"size": 2_000, "share": 0.2, "own_draw": False},
    "wider sample, half, 30% carried": {
        "size": 2_000,
        "share": 0.5,
        "own_draw": False,
        "carried": 0.3,
    },
}


def run() -> Iterator[Row]:
    random = np.random.default_rng(15)
    for name, design in DESIGNS.items():
        passed = wrong_passes(random, DRAW_TRIALS, **design)
        yield Row(f"Passes at the floor: {name}", 100 * passed, "%", at_most=5)
    by_check = {"size": 5_000, "fields": (2, 5, 13), "by_people": False}
    by_people = {"size": 2_000, "fields": (2, 5), "by_people": True}
    for name, design, trials in (("a check", by_check, TRIALS), ("people", by_people, 400)):
        told = notices(random, trials, **design)
        yield Row(f"Notices with every segment at the floor, by {name}", 100 * told, "%", at_most=5)
        told = notices(random, 50, weak=0.55, **design)
        yield Row(f"Notices with half of the suite at 55%, by {name}", 100 * told, "%")
