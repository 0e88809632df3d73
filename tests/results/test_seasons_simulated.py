"""Releases decided in steps, with several criteria and carried labels, on synthetic answers."""

import numpy as np
import pytest

from secondread.stats import Decision
from tests.support.simulations import seasons


@pytest.mark.parametrize(
    "design",
    [{}, {"others": (0.83, 0.9)}, {"mend": True, "size": 1_000}],
    ids=["steps", "three criteria", "failures mended"],
)
def test_a_system_just_below_its_floor_seldom_passes(design):
    assert seasons.passes_below_floor(np.random.default_rng(1), 160, **design) <= 0.05


def test_the_same_simulation_passes_a_system_well_above_its_floor():
    season = seasons.Season(500, 0.3, seasons.synthetic([0.95]), [0.95], [0.8])
    read, decisions = season.read_once(np.random.default_rng(1))
    unaided, _ = season.read_once(np.random.default_rng(1), carry=False)
    assert set(decisions) == {Decision.PASS}
    assert read < unaided


def test_the_shortcut_of_the_simulations_changes_no_decision():
    for seed in range(10):
        random = np.random.default_rng(seed)
        people, scores = seasons.synthetic([0.72, 0.85, 0.95])(random, 300)
        release = (people, scores, random.random(300) < seed / 15, [0.8] * 3)
        quick, exact = (
            seasons.release(np.random.default_rng(seed), *release, screen=screen)
            for screen in (True, False)
        )
        assert (quick[0].tolist(), quick[1]) == (exact[0].tolist(), exact[1])
