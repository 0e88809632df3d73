"""A quick part of `python -m bench coverage`. Each check is shown to fail on a narrowed bound."""

from dataclasses import replace
from functools import partial

import pytest

from secondread import stats
from tests.support.simulations import misses, scenarios
from tests.support.simulations.suites import verdicts


def narrowed(interval, by):
    def narrow(*arguments, **options):
        found = interval(*arguments, **options)
        cut = by * (found.upper - found.lower) / 2
        return replace(found, lower=found.lower + cut, upper=found.upper - cut)

    return narrow


@pytest.mark.parametrize(
    ("worst_miss", "interval", "by"),
    [
        (partial(misses.of_a_rate, 5), stats.rate_interval, 0.01),
        (partial(misses.of_a_rate, 200), stats.rate_interval, 0.01),
        (partial(misses.of_three_points, (0, 0.9, 1), 8), stats.mean_interval, 0.03),
        (partial(misses.of_two_strata, (1560, 440), 20), stats.stratified_interval, 0.03),
        (partial(misses.of_two_strata, (1900, 100), 5), stats.stratified_interval, 0.03),
        (partial(misses.of_separation, 20), stats.separation_interval, 0.03),
    ],
)
def test_no_side_misses_more_than_its_share_unless_narrowed(worst_miss, interval, by):
    assert worst_miss(interval) <= 0.025 < worst_miss(narrowed(interval, by))


def test_skipping_failures_helps_only_if_skipped_cases_are_dropped():
    def dropping(strata):
        return stats.stratified_interval([replace(stratum, missing=0) for stratum in strata])

    def new_suite(random):
        return verdicts(0.75, 0.7, 0.7, random=random)

    miss = partial(misses.simulated, new_suite, 0.75, 100, skips_fails=0.8)
    assert miss(trials=200) <= misses.allowed(0.025, 200) < miss(trials=20, interval=dropping)


def test_a_team_cannot_pass_by_extending_and_restarting():
    suite = verdicts(0.7495, 0.9, 0.9, size=20_000).unjudged()
    assert scenarios.persistent_team(suite, 600) <= 0.05
    assert scenarios.persistent_team(suite, 100, lambda confidence, *_: confidence) > 0.2


def test_a_judge_that_passes_nearly_everything_at_random_fails_its_check():
    agrees, validates = scenarios.judge_check(verdicts(0.85, 0.95, 0.05), 100, 120)
    assert validates <= 0.025 < 0.3 < agrees


def test_alphas_interval_covers_about_as_often_as_it_says():
    assert 0.91 <= scenarios.alpha_coverage([0.5, 0.5], "nominal", 300, 300) <= 0.98
