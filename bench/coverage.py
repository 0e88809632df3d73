"""Whether the guarantees hold: one-sided miss rates at 95%, and wrong decisions."""

from collections.abc import Iterable, Iterator

import numpy as np

from bench.report import Row, sized
from tests.support.simulations import misses, scenarios, stepped_samples
from tests.support.simulations.suites import Suite, verdicts

SHARES_THE_MACHINE = True
TRIALS = sized(250, 1000)
ENUMERATED = sized((5, 20, 50), (5, 20, 50, 80))
UP_TO = f"5 to {ENUMERATED[-1]} labels"
# A few trials are allowed their noise.
MOST_WRONG = sized(misses.allowed(0.05, TRIALS), 0.05)
SKEWED = [0.01, 0.01, 0.03, 0.15, 0.8]


def percent(name: str, share: float, at_most: float | None = None) -> Row:
    return Row(name, 100 * share, "%", at_most=at_most and 100 * at_most)


def enumerated() -> Iterator[Row]:
    worst = max(map(misses.of_a_rate, (5, 10, 20, 50, 200, 1000)))
    yield percent("Enumerated miss: rate, 5 to 1,000 labels", worst, 0.025)
    for points in ((0, 0.5, 1), (0, 0.9, 1), (0, 0.02, 1)):
        worst = max(misses.of_three_points(points, n) for n in (5, 12, 30))
        yield percent(f"Enumerated miss: mean of {points}, 5 to 30 labels", worst, 0.025)
    for sizes in ((1000, 1000), (1560, 440), (1900, 100), (99_000, 1000), (240, 60)):
        worst = max(misses.of_two_strata(sizes, n) for n in ENUMERATED)
        yield percent(f"Enumerated miss: strata of {sizes}, {UP_TO}", worst, 0.025)
    worst = max(map(misses.of_separation, ENUMERATED))
    yield percent(f"Enumerated miss: a judge's separation, {UP_TO}", worst, 0.025)


def skewed_scores(random: np.random.Generator) -> Suite:
    people = random.choice([1.0, 2, 3, 4, 5], 2000, p=SKEWED)
    bands = np.digitize(people + random.normal(size=2000), [3, 4.5]).astype(float)
    return Suite("", people, bands, (1, 5))


def skewed_fine_scores(random: np.random.Generator) -> Suite:
    return Suite("", random.beta(0.2, 1.8, 2000), np.zeros(2000))


def small_comparison(random: np.random.Generator) -> Suite:
    """Four strata, two or three of them small: the judge's difference, and unscored cases."""
    people = random.choice([-1.0, 0, 1], 300, p=[0.05, 0.85, 0.1])
    guesses = random.choice([-1, 0, 1, np.nan], 300, p=[0.1, 0.7, 0.1, 0.1])
    return Suite("", people, np.where(random.random(300) < 0.7, people, guesses), (-1, 1))


def simulated() -> Iterator[Row]:
    def judged(rate: float, passes_right: float, fails_right: float):
        return lambda random: verdicts(rate, passes_right, fails_right, random=random), rate

    populations = {
        "good judge, rate 0.75": (*judged(0.75, 0.9, 0.9), (30, 1000), 0),
        "good judge, rate 0.01": (*judged(0.01, 0.9, 0.9), (1000,), 0),
        "good judge, rate 0.99": (*judged(0.99, 0.9, 0.9), (1000,), 0),
        "perfect judge": (*judged(0.75, 1, 1), (1000,), 0),
        "useless judge": (*judged(0.75, 0.8, 0.2), (200, 1000), 0),
        "inverted judge": (*judged(0.75, 0.1, 0.1), (200,), 0),
        "reviewers skip 80% of fails": (*judged(0.75, 0.9, 0.9), (200,), 0.8),
        "skewed 1 to 5 scores, three bands": (skewed_scores, SKEWED @ np.arange(1, 6), (200,), 0),
        "a guided difference on 300 cases": (small_comparison, 0.05, (5, 100, 300), 0),
        "skewed continuous scores": (skewed_fine_scores, 0.1, (5, 100, 1000), 0),
    }
    for name, (new_suite, truth, sizes, skips) in populations.items():
        for n in sizes:
            missed = misses.simulated(new_suite, truth, n, TRIALS, skips)
            limit = misses.allowed(0.025, TRIALS)
            yield percent(f"Simulated miss: {name}, {n:,} labels", missed, limit)


def wrong_decisions() -> Iterator[Row]:
    just_below = verdicts(0.7495, 0.9, 0.9, size=20_000)
    team = "A team that extends and restarts passes a system just below the floor"
    uniform = just_below.unjudged()
    yield percent(f"{team}: uniform", scenarios.persistent_team(uniform, 5 * TRIALS), MOST_WRONG)
    yield percent(f"{team}: guided", scenarios.persistent_team(just_below, TRIALS), MOST_WRONG)
    unadjusted = scenarios.persistent_team(uniform, 2 * TRIALS, lambda confidence, *_: confidence)
    yield percent(f"{team}: if every look were read at 95%", unadjusted)
    agrees, validates = scenarios.judge_check(verdicts(0.85, 0.95, 0.05), 100, TRIALS)
    yield percent(
        "A judge that passes 95% at random passes its check",
        validates,
        misses.allowed(0.025, TRIALS),
    )
    yield percent("The same, if agreement were enough", agrees)


def steps_and_censuses() -> Iterator[Row]:
    designs = ((1, 50, 30), (4, 400, 40), (12, 30, 6), (40, 60, 30), (30, 31, 30), (80, 20, 4))
    worst = max(stepped_samples.miss_beside_a_census(*design) for design in designs)
    yield percent("Enumerated miss: a census beside a sampled stratum", worst, 0.025)

    def just_below(size: int, passes_right: float, fails_right: float):
        return lambda random: verdicts(0.7495, passes_right, fails_right, size, random)

    populations = {
        "no judge, 2,000 cases": lambda random: just_below(2000, 1, 1)(random).unjudged(),
        "good judge, 100 cases": just_below(100, 0.9, 0.9),
        "good judge, 500 cases": just_below(500, 0.9, 0.9),
        "nearly perfect judge, 2,000 cases": just_below(2000, 0.99, 0.99),
        "lenient judge, 500 cases": just_below(500, 0.98, 0.2),
    }
    for name, new_suite in populations.items():
        passed = stepped_samples.stepping_team(new_suite, TRIALS)
        yield percent(f"Some step passes a system just below the floor: {name}", passed, MOST_WRONG)
    team = "A team that mends the failures shown passes a system just below the floor"
    for size, shown in ((500, 300), (2000, 140)):
        passed = stepped_samples.mending_team(size, shown, TRIALS)
        yield percent(f"{team}: {shown} of {size:,} shown", passed, MOST_WRONG)
    kept = stepped_samples.mending_team(2000, 140, TRIALS // 10, keeps_seed=True)
    yield percent(f"{team}: if last week's seed were kept", kept)


def alpha_intervals() -> Iterator[Row]:
    scales = [
        ("two even labels", [0.5, 0.5], "nominal"),
        ("a label on 5% of cases", [0.95, 0.05], "nominal"),
        ("five even points", [0.2] * 5, "ordinal"),
        ("five skewed points", SKEWED, "ordinal"),
        ("five skewed points", SKEWED, "interval"),
    ]
    for name, shares, level in scales:
        for cases in (300, 1000):
            covered = scenarios.alpha_coverage(shares, level, cases, TRIALS)
            yield percent(f"Alpha's 95% interval covers: {name}, {level}, {cases:,} cases", covered)
    covered = scenarios.alpha_coverage([1 / 101] * 101, "interval", 2000, TRIALS // 2)
    yield percent("Alpha's 95% interval covers: 0 to 100, interval, 2,000 cases", covered)


def run() -> Iterable[Row]:
    for rows in (enumerated, simulated, wrong_decisions, steps_and_censuses, alpha_intervals):
        yield from rows()
