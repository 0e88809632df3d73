import random

import pytest
from scipy import special

from secondread.stats import rate_interval


def test_bounds_are_the_beta_quantiles_at_any_size_and_confidence():
    chance = random.Random(0)
    for _ in range(2_000):
        total = int(10 ** chance.uniform(0, 6.3))
        passed = chance.choice([0, 1, total - 1, total, chance.randint(0, total)])
        failed = total - passed
        missing = chance.choice([0, 0, chance.randint(0, total)])
        confidence = chance.choice([0.95, 0.001, 1 - 10 ** chance.uniform(-15, -0.1)])
        tail = (1 - confidence) / 2

        found = rate_interval(passed, failed, missing=missing, confidence=confidence)

        lower = special.betaincinv(passed, failed + missing + 1, tail) if passed else 0
        upper = special.betainccinv(passed + missing + 1, failed, tail) if failed else 1
        assert found.lower == pytest.approx(lower, rel=1e-7, abs=0)
        assert (found.lower, found.upper) == pytest.approx((lower, upper), abs=1e-10)
