import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline

from secondread.stats import (
    Stratum,
    allocate,
    mean_interval,
    rate_interval,
    separation_interval,
    stratified_interval,
)

UNIT = (0, 1)
SCORES = np.repeat([1, 2, 3, 4, 5], [3, 7, 20, 40, 30])
PASSED = Stratum(1560, [1] * 64 + [0], UNIT)
FAILED = Stratum(440, [1] * 13 + [0] * 22, UNIT)
confidences = st.sampled_from([0.8, 0.95, 0.999, 1 - 1e-7])
strata = st.builds(
    lambda spare, values: Stratum(len(values) + spare, values, UNIT),
    st.integers(0, 300),
    st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=1, max_size=30),
)


def ends(interval):
    return interval.lower, interval.upper


def simulated_lower_means(parts, random, draws=200_000):
    """The melded distribution, straight from its definition."""
    means = [np.full(draws, min(part.bounds[0] for part in parts))]
    for part in parts:
        padded = [*part.values, *[part.bounds[0]] * (part.missing + 1)]
        values, counts = np.unique(padded, return_counts=True)
        means.append(random.dirichlet(counts, draws) @ values)
    if len(parts) == 1:
        return means[1]
    return (random.dirichlet([1, *(part.size for part in parts)], draws).T * means).sum(axis=0)


@pytest.mark.parametrize(
    ("interval", "expected"),
    [
        (rate_interval(85, 15), (0.7647, 0.9135)),
        (rate_interval(800, 62, missing=138), (0.7738, 0.9521)),
        (mean_interval(SCORES, bounds=(1, 5)), (3.6295, 4.0710)),
        (mean_interval(SCORES, bounds=(1, 5), missing=10), (3.3381, 4.1634)),
        (mean_interval(np.repeat([-1, 0, 1], [16, 254, 30]), bounds=(-1, 1)), (-0.0008, 0.0948)),
        (stratified_interval([PASSED, FAILED]), (0.7834, 0.8947)),
        (
            stratified_interval([replace(PASSED, missing=5), FAILED, Stratum(100, [], UNIT)]),
            (0.6783, 0.9001),
        ),
    ],
)
def test_reference_values(interval, expected):
    assert ends(interval) == pytest.approx(expected, abs=3e-4)
    assert {type(value) for value in (interval.estimate, *ends(interval))} == {float}


@given(st.integers(0, 300), st.integers(1, 300), confidences)
def test_a_rate_is_clopper_pearson_by_every_route(passed, failed, confidence):
    expected = scipy.stats.binomtest(passed, passed + failed).proportion_ci(confidence)
    values = [1] * passed + [0] * failed
    alone = [Stratum(5000, values, UNIT), Stratum(0, [], UNIT)]
    for interval in (
        rate_interval(passed, failed, confidence=confidence),
        mean_interval(values, bounds=UNIT, confidence=confidence),
        stratified_interval(alone, confidence=confidence),
    ):
        assert ends(interval) == pytest.approx(tuple(expected), abs=1e-9)


@given(st.lists(st.integers(1, 100), min_size=2, max_size=40), confidences)
def test_a_mean_bound_is_just_outside_the_exact_quantile(scores, confidence):
    # A flat Dirichlet mean has the B-spline on its values as density (Curry and Schoenberg).
    area = BSpline.basis_element([0, *sorted(scores)]).antiderivative()
    lower = mean_interval(scores, bounds=(0, 100), confidence=confidence).lower
    at, inside = (area([lower, min(lower + 0.01, max(scores) - 1e-9)]) - area(0)) * len(scores)
    assert at <= (1 - confidence) / 2 * max(scores) * (1 + 1e-6) <= inside


@pytest.mark.parametrize(
    "parts",
    [
        [Stratum(9000, [1] * 3000 + [0.99] * 500, UNIT)],
        [Stratum(500, np.linspace(0, 1, 31) ** 4, UNIT)],
        [Stratum(3, [1, 0.5], UNIT), Stratum(2, [1], UNIT)],
        [Stratum(800, [1] * 800, UNIT), Stratum(200, [0] * 200, UNIT)],
        [Stratum(10**6, [0.9, 1, 0.4] * 9, UNIT, 2), Stratum(1, [1], UNIT), Stratum(50, [], UNIT)],
        [Stratum(90, [-1, 0, -1], (-2, 0)), Stratum(700, [0] * 30, (-1, 1)), FAILED],
    ],
)
def test_bounds_match_a_simulation_of_their_definition(parts):
    means = simulated_lower_means(parts, np.random.default_rng(0))
    assert 0.023 < (means < stratified_interval(parts).lower).mean() < 0.026


@pytest.mark.parametrize("confidence", [0.8, 0.95, 1 - 1e-4, 1 - 1e-7])
@pytest.mark.parametrize(("first", "second"), [(1, 3), (40, 9), (900, 100)])
def test_melded_bounds_err_outward_far_into_the_tail(first, second, confidence):
    # With one label fewer than cases in each stratum, the melded weights are one flat Dirichlet.
    parts = [Stratum(n + 2, [1] * n + [0], UNIT) for n in (first, second)]
    exact = scipy.stats.beta.ppf((1 - confidence) / 2, first + second, 5)
    slack = 0.005 if confidence > 0.999 else 0.001
    assert exact - slack < stratified_interval(parts, confidence=confidence).lower <= exact


def test_a_confidence_beyond_the_arithmetic_claims_only_the_range():
    assert ends(stratified_interval([PASSED, FAILED], confidence=1 - 1e-15)) == UNIT


@given(st.lists(st.floats(0, 1), min_size=1, max_size=60), st.integers(0, 3), confidences)
def test_losing_a_value_never_narrows_a_mean(values, missing, confidence):
    before = mean_interval(values, bounds=UNIT, missing=missing, confidence=confidence)
    after = mean_interval(values[1:], bounds=UNIT, missing=missing + 1, confidence=confidence)
    assert after.lower <= before.lower + 1e-9
    assert after.upper >= before.upper - 1e-9


@given(st.lists(strata, min_size=2, max_size=4))
def test_losing_a_value_never_narrows_a_stratified_mean(parts):
    before = stratified_interval(parts)
    after = stratified_interval(
        [replace(parts[0], values=parts[0].values[1:], missing=1), *parts[1:]]
    )
    assert after.lower <= before.lower + 1e-9
    assert after.upper >= before.upper - 1e-9


@given(st.lists(strata, min_size=1, max_size=4))
def test_order_changes_nothing(parts):
    turned = [replace(part, values=part.values[::-1]) for part in reversed(parts)]
    assert stratified_interval(turned) == stratified_interval(parts)


def test_a_case_still_owed_labels_gives_each_bound_its_own_value():
    interval = stratified_interval([Stratum(9, [4, 5], (1, 5), partial=[(3, 4.5, 4.75)])])
    assert interval.estimate == 4.5
    assert interval.lower == mean_interval([4, 5, 3], bounds=(1, 5)).lower
    assert interval.upper == mean_interval([4, 5, 4.75], bounds=(1, 5)).upper


def test_the_estimate_reads_only_strata_that_have_values():
    parts = [Stratum(30, [1, 1], UNIT), Stratum(10, [0], UNIT, 4), Stratum(60, [], UNIT)]
    assert stratified_interval(parts).estimate == 0.75


def test_with_nothing_observed_the_bounds_are_the_range():
    for interval, bounds in (
        (rate_interval(0, 0, missing=4), UNIT),
        (mean_interval([], bounds=(1, 5), missing=2), (1, 5)),
        (stratified_interval([Stratum(0, [], (1, 5))]), (1, 5)),
        (stratified_interval([Stratum(4, [], (-1, 0)), Stratum(4, [], UNIT, 2)]), (-1, 1)),
    ):
        assert (interval.estimate, ends(interval)) == (None, bounds)
        assert interval.reason


def test_a_million_values_give_nearly_the_normal_interval():
    values = np.random.default_rng(0).random(10**6)
    interval = mean_interval(values, bounds=UNIT)
    reach = 1.96 * values.std() / 1000
    assert reach < interval.estimate - interval.lower < reach + 2e-4
    assert reach < interval.upper - interval.estimate < reach + 2e-4


@pytest.mark.parametrize(
    "call",
    [
        lambda: rate_interval(-1, 3),
        lambda: rate_interval(1.5, 3),
        lambda: rate_interval(1, 3, confidence=95),
        lambda: mean_interval([6], bounds=(1, 5)),
        lambda: mean_interval([math.nan], bounds=(1, 5)),
        lambda: mean_interval([1], bounds=(1, 1)),
        lambda: mean_interval([1], bounds=UNIT, missing=-1),
        lambda: stratified_interval([]),
        lambda: stratified_interval([Stratum(-2, [1], UNIT)]),
        lambda: stratified_interval([Stratum(2, [], UNIT, partial=[(1, 0.5, 1)])]),
    ],
)
def test_invalid_arguments_are_refused(call):
    with pytest.raises(ValueError):
        call()


@pytest.mark.parametrize("top", [[PASSED], [PASSED, Stratum(300, [1, 0.5, 1], UNIT, 1)]])
def test_separation_matches_a_simulation_of_its_definition(top):
    random = np.random.default_rng(0)
    mirrored = replace(FAILED, values=[-value for value in FAILED.values], bounds=(-1, 0))
    differences = simulated_lower_means(top, random) + simulated_lower_means([mirrored], random)
    interval = separation_interval(top, [FAILED])
    assert 0.023 < (differences < interval.lower).mean() < 0.026
    assert interval.upper == -separation_interval([FAILED], top).lower
    assert interval.estimate == pytest.approx(stratified_interval(top).estimate - 13 / 35)


def test_separation_is_undefined_for_a_judge_with_one_verdict():
    interval = separation_interval([PASSED], [Stratum(0, [], UNIT)])
    assert (interval.estimate, *ends(interval)) == (None, None, None)
    unlabelled = separation_interval([PASSED], [Stratum(5, [], UNIT, 2)])
    assert unlabelled.estimate is None
    assert unlabelled.lower < 0


def test_importing_stats_leaves_out_the_slow_part_of_scipy():
    check = "from secondread.stats import *; import sys; sys.exit('scipy.stats' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_values_and_counts_may_come_in_any_container_or_type_of_number():
    values = {"a": 1, "b": 4, "c": 2}
    plain = mean_interval([1, 4, 2], bounds=(1, 5))
    for container in (values.values(), iter(values.values()), np.array([1, 4, 2], np.uint8)):
        assert mean_interval(container, bounds=(1, 5)) == plain
    assert rate_interval(np.uint8(200), np.uint8(100)) == rate_interval(200, 100)
    for sizes in (iter([200, 100]), np.array([200, 100], np.uint8)):
        assert allocate(sizes, 50) == [29, 21]
    with pytest.raises(ValueError, match="passed must be a whole number"):
        rate_interval("5", 1)
    with pytest.raises(ValueError, match="every value must be a number"):
        mean_interval([[1, 2]], bounds=(1, 5))
