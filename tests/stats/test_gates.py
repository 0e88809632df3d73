import math

import pytest

from secondread.stats import Bar, Interval, decide, look_confidence

OPEN = "INSUFFICIENT_EVIDENCE"


@pytest.mark.parametrize(
    ("bar", "lower", "upper", "decision"),
    [
        (Bar("min", 0.75), 0.75, 0.9, "PASS"),
        (Bar("min", 0.75), 0.6, 0.75, OPEN),
        (Bar("min", 0.75), 0.6, 0.74, "FAIL"),
        (Bar("max", 0.1), 0.0, 0.1, "PASS"),
        (Bar("max", 0.1), 0.1, 0.2, OPEN),
        (Bar("max", 0.1), 0.11, 0.2, "FAIL"),
        (Bar("superiority"), 0.01, 0.2, "PASS"),
        (Bar("superiority"), 0.0, 0.2, OPEN),
        (Bar("superiority"), -0.2, 0.0, "FAIL"),
        (Bar("non_inferiority", 0.03), -0.03, 0.0, "PASS"),
        (Bar("non_inferiority", 0.03), -0.1, -0.03, OPEN),
        (Bar("non_inferiority", 0.03), -0.1, -0.04, "FAIL"),
        (Bar("equivalence", 0.1), -0.1, 0.1, "PASS"),
        (Bar("equivalence", 0.1), 0.1, 0.2, OPEN),
        (Bar("equivalence", 0.1), -0.2, 0.2, OPEN),
        (Bar("equivalence", 0.1), 0.11, 0.2, "FAIL"),
        (Bar("equivalence", 0.1), -0.2, -0.11, "FAIL"),
    ],
)
def test_a_rule_is_decided_only_by_the_whole_interval(bar, lower, upper, decision):
    assert decide(bar, Interval((lower + upper) / 2, lower, upper, 0.95, "")) == decision


def test_nothing_observed_passes_not_even_a_floor_of_zero():
    assert decide(Bar("min", 0), Interval(None, 0, 1, 0.95, "")) == OPEN


@pytest.mark.parametrize("bar", [("least", 1), ("min", math.nan), ("equivalence", -0.1)])
def test_an_invalid_bar_is_refused(bar):
    with pytest.raises(ValueError):
        Bar(*bar)


def test_later_looks_are_stricter_and_all_together_spend_the_policys_error():
    assert look_confidence(0.95, 1, 1) == 0.95
    assert look_confidence(0.95, 2, 1) == pytest.approx(0.9875)
    assert look_confidence(0.95, 1, 2) == pytest.approx(1 - 0.05 / 3)
    looks = [look_confidence(0.95, j, k) for j in range(1, 40) for k in range(1, 40)]
    assert sum((1 - look) / 2 for look in looks) == pytest.approx(0.05)
    assert max(looks) < 1
    with pytest.raises(ValueError):
        look_confidence(0.95, 0, 1)
