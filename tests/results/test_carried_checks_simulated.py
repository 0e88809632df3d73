"""A quick part of the benchmark of a judge that is checked on one run and used on another."""

import pytest

from tests.support.simulations import carried_checks
from tests.support.simulations.carried_checks import (
    JUDGES,
    comparison,
    one_check,
    persistent_team,
    power,
)

TRIALS = 40
# Five in 40 are that unlikely at 2.5%: once in 300 seeds.
MOST = 4


@pytest.mark.parametrize(
    ("judge", "change"),
    [("lenient", "gets worse"), ("strict", "gets better"), ("good", "is mended where flagged")],
)
def test_a_system_below_the_floor_seldom_passes(judge, change):
    assert one_check(JUDGES[judge], change, 150, TRIALS)["passed"] <= MOST


def test_nor_does_it_pass_a_comparison_or_a_team_that_keeps_checking():
    assert comparison(JUDGES["lenient"], 150, TRIALS) <= MOST / TRIALS
    assert persistent_team(JUDGES["lenient"], "gets worse", 75, 12) <= 1 / 12
    assert carried_checks.squeezed_scale(150, 3) == 0


def test_a_good_judge_with_75_labels_passes_a_good_system():
    assert power(TRIALS) >= 0.85


def test_the_simulation_catches_a_judge_taken_at_its_word(monkeypatch):
    def uncorrected(judged, _check, confidence):
        return carried_checks.stats.stratified_interval([judged], confidence=confidence)

    monkeypatch.setattr("secondread.stats.carried_rate", uncorrected)
    assert one_check(JUDGES["lenient"], "gets worse", 151, 10)["passed"] > MOST
