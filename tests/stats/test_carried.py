"""A judge's scores, read through its check on another run."""

import numpy as np
import pytest
from scipy.stats import beta

from secondread.stats import (
    JudgeCheck,
    Stratum,
    carried_difference,
    carried_rate,
    pass_rates,
    rate_interval,
)


def verdicts(size, passed, labelled, missing=0):
    return Stratum(size, [1] * passed + [0] * (labelled - passed), (0, 1), missing)


GOOD = JudgeCheck([verdicts(1560, 128, 130)], [verdicts(440, 14, 70)])
LENIENT = JudgeCheck([verdicts(1960, 61, 66)], [verdicts(40, 0, 9)])


def ends(interval):
    return interval.lower, interval.upper


@pytest.mark.parametrize(
    ("passed", "check", "expected", "within"),
    [(1700, GOOD, (0.828, 0.927), 0.005), (1860, LENIENT, (0.189, 0.917), 0.02)],
)
def test_a_carried_rate_has_its_reference_bounds(passed, check, expected, within):
    assert ends(carried_rate(verdicts(1, passed, 2000), check)) == pytest.approx(
        expected, abs=within
    )


@pytest.mark.parametrize("confidence", [0.95, 0.999])
def test_the_false_pass_rate_is_bounded_as_plain_simulation_bounds_it(confidence):
    random, tail = np.random.default_rng(0), (1 - confidence) / 2
    # It is highest where the judge passes most, and people least on its passes and most elsewhere.
    r, a, b = (
        beta.rvs(*shape, size=400_000, random_state=random)
        for shape in ((1561, 440), (128, 3), (15, 56))
    )
    highest = np.quantile(r * (1 - a) / (r * (1 - a) + (1 - r) * (1 - b)), 1 - tail)
    rates = pass_rates(GOOD, confidence=confidence)
    assert highest - 0.002 < rates.bad.upper < highest + 0.01
    assert rates.good.estimate == pytest.approx(1536 / (1536 + 88))


def test_a_judge_that_is_not_shown_to_discern_says_nothing():
    blind = JudgeCheck([verdicts(1800, 18, 20)], [verdicts(200, 9, 10)])
    assert ends(carried_rate(verdicts(1, 1800, 2000), blind)) == (0, 1)
    assert carried_rate(verdicts(1, 9, 10), JudgeCheck(GOOD.passed, [])).estimate is None


def test_a_run_that_the_judge_passes_whole_is_no_better_than_its_passes_were():
    carried = carried_rate(verdicts(1, 2000, 2000), LENIENT)
    assert carried.lower <= rate_interval(61, 5).lower


def test_unscored_cases_get_no_credit_from_a_judge_that_is_often_wrong_to_fail():
    strict = JudgeCheck([verdicts(1000, 200, 200)], [verdicts(1000, 160, 200)])
    assert carried_rate(verdicts(1, 1600, 1600, missing=400), strict).lower < 0.8


def test_a_loss_is_enlarged_by_what_the_judge_misses_and_a_gain_is_not():
    def differences(each):
        return Stratum(1, [each] * 100 + [0] * 1900, (-1, 1))

    loss, gain = (carried_difference(differences(each), LENIENT) for each in (-1, 1))
    assert loss.estimate == pytest.approx(-0.05 / (40 / (40 + 1960 * 5 / 66)))
    assert loss.lower < -0.25
    assert 0 < gain.lower < 0.05
