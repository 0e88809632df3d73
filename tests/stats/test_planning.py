from dataclasses import replace

import numpy as np
import pytest

from secondread.stats import (
    Bar,
    PlannedStratum,
    Stratum,
    allocate,
    decide,
    judge_check_size,
    labels_to_decide,
    separation_interval,
    stratified_interval,
)

TRIALS = 200
NO_ANSWER = PlannedStratum(60, (0, 1), [], [])


def verdicts(size, rate):
    return PlannedStratum(size, (0, 1), [0, 1], [1 - rate, rate])


def drawn(random, stratum, count):
    values = random.choice(stratum.values, count, p=stratum.weights) if count else []
    return Stratum(stratum.size, values, stratum.bounds)


@pytest.mark.parametrize(
    ("bar", "strata", "expected"),
    [
        (Bar("min", 0.75), [verdicts(2000, 0.85)], "PASS"),
        (Bar("min", 0.75), [verdicts(1560, 0.97), verdicts(440, 0.4), NO_ANSWER], "PASS"),
        (Bar("min", 0.75), [verdicts(1200, 0.9), verdicts(800, 0.15)], "FAIL"),
        (Bar("max", 55), [PlannedStratum(900, (0, 100), range(100), [0.01] * 100)], "PASS"),
        (
            Bar("equivalence", 0.1),
            [PlannedStratum(5000, (-1, 1), [-1, 0, 1], [0.07, 0.85, 0.08])],
            "PASS",
        ),
    ],
)
def test_the_planned_size_decides_about_four_times_in_five(bar, strata, expected):
    plan = labels_to_decide(bar, strata, confidence=0.95)
    assert plan.expected == expected
    random = np.random.default_rng(1)
    counts = allocate([stratum.size if stratum.values else 0 for stratum in strata], plan.size)
    samples = (
        [drawn(random, *part) for part in zip(strata, counts, strict=True)] for _ in range(TRIALS)
    )
    power = np.mean([decide(bar, stratified_interval(sample)) == expected for sample in samples])
    assert 0.72 <= power <= 0.88


def test_a_stricter_look_needs_more_labels():
    first, later = (
        labels_to_decide(Bar("min", 0.75), [verdicts(2000, 0.85)], confidence=confidence).size
        for confidence in (0.95, 0.999)
    )
    assert later > 1.5 * first


@pytest.mark.parametrize(
    ("strata", "reason"),
    [
        ([verdicts(500, 0.76)], "too close"),
        ([verdicts(500, 0.8), NO_ANSWER], "no answer leave it open"),
        ([NO_ANSWER], "no case has an answer"),
    ],
)
def test_a_plan_says_why_no_size_would_decide(strata, reason):
    plan = labels_to_decide(Bar("min", 0.75), strata, confidence=0.95)
    assert plan.size is plan.expected is None
    assert reason in plan.reason


@pytest.mark.parametrize(
    ("sizes", "guided"), [([440, 1560], True), ([440, 1560], False), ([60, 1940], False)]
)
def test_a_judge_halfway_to_perfect_passes_its_check_about_four_times_in_five(sizes, guided):
    n = judge_check_size(sizes, 0.7, confidence=0.95, guided=guided).size
    random = np.random.default_rng(1)

    def passes():
        counts = allocate(sizes, n) if guided else random.multivariate_hypergeometric(sizes, n)
        low, high = (drawn(random, verdicts(sizes[i], 0.85), counts[i]) for i in (0, 1))
        pooled = Stratum(sum(sizes), [*low.values, *high.values], (0, 1))
        agreement = stratified_interval([low, high] if guided else [pooled])
        people = replace(low, values=1 - np.array(low.values))
        return agreement.lower >= 0.7 and separation_interval([high], [people]).lower > 0

    assert 0.72 <= np.mean([passes() for _ in range(TRIALS)]) <= 0.88


@pytest.mark.parametrize("sizes", [[0, 500], [4, 6]])
def test_a_check_that_cannot_pass_has_no_size(sizes):
    plan = judge_check_size(sizes, 0.7, confidence=0.95)
    assert plan.size is None
    assert plan.reason


@pytest.mark.parametrize(
    ("kind", "margin", "size"), [("equivalence", 0.3, 11), ("non_inferiority", 0.2, 17)]
)
def test_plan_for_versions_that_never_differ_is_enough_to_decide(kind, margin, size):
    # All ties give a bound of 1 - 0.025 ** (1 / n) on either side.
    ties = PlannedStratum(100, (-1, 1), [0], [1])
    assert labels_to_decide(Bar(kind, margin), [ties]).size == size
