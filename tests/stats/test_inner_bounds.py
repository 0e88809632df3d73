import numpy as np

from secondread import stats


def random_strata(rng):
    def stratum():
        size = int(rng.choice([12, 60, 400, 5000]))
        drawn = int(rng.integers(2, min(size, 120) + 1))
        missing = int(rng.binomial(drawn - 1, rng.choice([0, 0.05, 0.4])))
        top = rng.choice([1, 1, 4])
        values = rng.binomial(top, rng.choice([0.02, 0.2, 0.6, 0.9, 0.99]), drawn - missing) / top
        return stats.Stratum(size, values, (0, 1), missing)

    known = [stats.Stratum(20, [], (0, 1)), stats.Stratum(300, np.arange(300) % 9 > 0, (0, 1))]
    return [stratum() for _ in range(rng.integers(1, 4))] + known[: rng.integers(0, 3)]


def test_the_guess_is_inside_the_interval_and_most_of_it():
    rng = np.random.default_rng(1)
    shares = []
    for _ in range(60):
        strata = random_strata(rng)
        confidence = rng.choice([0.95, 0.988, 0.998])
        real = stats.stratified_interval(strata, confidence=confidence, census=True)
        guess = stats.inner_interval(strata, confidence=confidence)
        assert real.lower - 1e-9 <= guess.lower <= guess.upper <= real.upper + 1e-9
        shares.append((guess.upper - guess.lower) / (real.upper - real.lower))
    assert np.median(shares) > 0.8
