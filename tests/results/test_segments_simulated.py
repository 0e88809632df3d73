"""A seeded slice of the benchmark on segments."""

import numpy as np
import pytest

from tests.support.simulations.misses import allowed
from tests.support.simulations.segments import notices, wrong_passes


@pytest.mark.parametrize(("share", "own_draw"), [(0.05, True), (0.5, False)])
def test_a_segment_at_its_floor_seldom_passes(share, own_draw):
    random = np.random.default_rng(1)
    passed = wrong_passes(random, 60, size=2000, share=share, own_draw=own_draw, carried=0.2)
    assert passed <= allowed(0.05, 60)


@pytest.mark.parametrize(
    ("fields", "by_people", "trials"), [((2, 5, 13), False, 200), ((2, 3), True, 30)]
)
def test_a_notice_is_rare_unless_a_segment_is_below_the_floor(fields, by_people, trials):
    random = np.random.default_rng(2)
    design = {"size": 2000, "fields": fields, "by_people": by_people}
    assert notices(random, trials, **design) <= allowed(0.05, trials)
    assert notices(random, 3, weak=0.5, **design) == 1
