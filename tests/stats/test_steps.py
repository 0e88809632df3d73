from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from secondread import stats
from tests.support.simulations import stepped_samples
from tests.support.simulations.suites import verdicts


def sizes_of(steps):
    return [step.size for step in steps]


def rate(size, passed, failed, missing=0):
    return stats.Stratum(size, [1] * passed + [0] * failed, (0, 1), missing)


def ends(interval):
    return interval.lower, interval.upper


def test_steps_are_the_documented_ones_since_records_are_replayed_through_them():
    steps = stats.sample_steps([1700, 300], 2000)
    assert sizes_of(steps) == [30, 45, 70, 100, 140, 200, 300, 450, 675, 1012, 1519, 2000]
    assert [step.share for step in steps[:9]] == pytest.approx(
        [0.16, 0.09, 0.14, 0.18, 0.16, 0.11, 0.09, 0.07 / 3, 0.14 / 9]
    )
    assert steps[3].counts == (79, 21)


def test_steps_shrink_with_the_share_of_the_suite_that_can_be_drawn():
    steps = stats.sample_steps([0, 160, 40], 1000)
    assert sizes_of(steps)[:5] == [6, 9, 14, 20, 28]
    assert steps[-1].counts == (0, 160, 40)


def test_steps_of_one_size_are_one_step_with_all_their_shares():
    steps = stats.sample_steps([50], 1000)
    assert sizes_of(steps)[:2] == [4, 5]
    assert steps[0].share == pytest.approx(0.16 + 0.09 + 0.14)
    assert stats.sample_steps([100], 100)[-1] == stats.Step((100,), 0.61)


@pytest.mark.parametrize(("sizes", "total"), [([0, 0], 40), ([], 0), ([2, 1], 1000)])
def test_next_to_nothing_to_draw_is_one_step(sizes, total):
    assert stats.sample_steps(sizes, total) == [stats.Step(tuple(sizes), 1.0)]


def test_no_stratum_ever_shrinks_and_the_last_step_takes_every_case():
    random = np.random.default_rng(0)
    for _ in range(150):
        sizes = [int(10 ** random.uniform(0, 5)) - 1 for _ in range(random.integers(1, 6))]
        steps = stats.sample_steps(sizes, sum(sizes) + int(10 ** random.uniform(0, 5)) - 1)
        for earlier, later in pairwise(steps):
            assert earlier.size < later.size
            assert (np.array(earlier.counts) <= later.counts).all()
        assert list(steps[-1].counts) == sizes
        assert sum(step.share for step in steps) == pytest.approx(1)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_samples_steps_spend_what_a_fixed_samples_rounds_do(number):
    steps = stats.sample_steps([5000], 5000)
    by_steps = sum(1 - stats.step_confidence(0.95, number, step.share) for step in steps)
    by_rounds = sum(1 - stats.look_confidence(0.95, number, k) for k in range(1, 30))
    assert by_steps == pytest.approx(by_rounds)


def test_no_step_is_read_below_the_policys_confidence_or_at_certainty():
    assert stats.step_confidence(0.95, 1, 1.0) == 0.95
    assert stats.step_confidence(0.95, 100, 0.1) < 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (partial(stats.sample_steps, [10, 5], 12), "more than the total"),
        (partial(stats.sample_steps, [-1], 12), "size must be"),
        (partial(stats.step_confidence, 0.95, 0, 0.1), "counted from 1"),
        (partial(stats.step_confidence, 0.95, 1, 0), "share must be"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_a_census_of_every_stratum_is_clopper_pearson_over_the_suite():
    strata = [rate(70, 68, 2), rate(25, 12, 10, missing=3), rate(5, 5, 0)]
    found = stats.stratified_interval(strata, census=True)
    assert ends(found) == pytest.approx(ends(stats.rate_interval(85, 12, missing=3)))


def test_a_census_changes_nothing_where_every_stratum_has_unseen_cases():
    strata = [rate(1560, 64, 1), rate(440, 13, 22), rate(100, 0, 0)]
    assert stats.stratified_interval(strata, census=True) == stats.stratified_interval(strata)


def test_known_ties_count_as_no_difference_in_both_bounds():
    ties = stats.Stratum(60, np.zeros(60), (-1, 1))
    changed = stats.Stratum(40, [1] * 9 + [0] * 4 + [-1] * 2, (-1, 1), partial=[(-1, 0, 0.5)])
    found = stats.stratified_interval([ties, changed], census=True)
    random = np.random.default_rng(0)

    def simulated(end, partial_value):
        values = [*changed.values, partial_value, end]
        means = random.dirichlet(np.ones(len(values)), 200_000) @ values
        weights = random.dirichlet([60, 40, 1], 200_000)
        return weights[:, 1] * means + weights[:, 2] * end

    expected = np.quantile(simulated(-1, -1), 0.025), np.quantile(simulated(1, 0.5), 0.975)
    assert ends(found) == pytest.approx(expected, abs=0.003)
    assert found.estimate == pytest.approx(0.4 * 7 / 16)


def test_a_missing_case_in_a_census_takes_the_end_of_its_own_stratums_range():
    strata = [stats.Stratum(20, [0] * 18, (0, 2), 2), stats.Stratum(10, [-1] * 10, (-2, 0))]
    found = stats.stratified_interval(strata, census=True)
    lowest = stats.mean_interval([0] * 20 + [-1] * 10, bounds=(-2, 2)).lower
    highest = stats.mean_interval([0] * 18 + [2] * 2 + [-1] * 10, bounds=(-2, 2)).upper
    assert ends(found) == pytest.approx((lowest, highest))


@pytest.mark.parametrize("design", [(12, 30, 6), (4, 400, 15)])
def test_no_side_misses_more_than_its_share_beside_a_census_unless_narrowed(design):
    def narrowed(strata, census):
        found = stats.stratified_interval(strata, census=census)
        cut = 0.06 * (found.upper - found.lower)
        return replace(found, lower=found.lower + cut, upper=found.upper - cut)

    miss = partial(stepped_samples.miss_beside_a_census, *design)
    assert miss() <= 0.025 < miss(narrowed)


def test_a_system_just_below_its_floor_seldom_passes_at_any_step():
    def guided(random):
        return verdicts(0.7495, 0.9, 0.9, 500, random)

    def uniform(random):
        return guided(random).unjudged()

    assert stepped_samples.stepping_team(guided, 100) <= 0.05
    assert stepped_samples.stepping_team(uniform, 600) <= 0.05
    assert stepped_samples.stepping_team(uniform, 600, lambda confidence, *_: confidence) > 0.05


def test_mending_the_failures_shown_helps_only_if_last_weeks_seed_is_kept():
    miss = partial(stepped_samples.mending_team, 1000, 140)
    assert miss(80) <= 0.05 < 0.9 < miss(20, keeps_seed=True)
