"""The time that intervals, plans and agreement take, and alpha beside the krippendorff package."""

import timeit
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import krippendorff
import numpy as np

from bench.report import Row
from secondread import stats
from tests.support.simulations.suites import verdicts


def milliseconds(call: Callable[[], object], repeat: int = 5) -> float:
    return 1000 * min(timeit.repeat(call, number=1, repeat=repeat))


def ratings(labels: int, raters: int, points: int) -> np.ndarray:
    """A synthetic table of raters by cases."""
    random = np.random.default_rng(0)
    shape = (raters, labels // raters)
    truth, guesses = random.integers(0, points, shape[1]), random.integers(0, points, shape)
    return np.where(random.random(shape) < 0.7, truth, guesses)


def alpha_rows() -> Iterator[Row]:
    # The package holds cases by values by values, so a million labels on 0 to 100 would not fit.
    for labels, points, level, at_most in (
        (1_000_000, 2, "nominal", 1 / 3),
        (1_000_000, 5, "ordinal", 1 / 3),
        (20_000, 101, "interval", 1 / 100),
    ):
        table = ratings(labels, 4, points)
        cases = np.indices(table.shape)[1].ravel()
        ours = partial(stats.krippendorff_alpha, cases, table.ravel(), level=level, interval=False)
        theirs = partial(krippendorff.alpha, table, level_of_measurement=level)
        if not np.isclose(ours().estimate, theirs()):
            raise AssertionError("the two alphas differ")
        name = f"Alpha, {labels:,} labels on {points} values"
        yield Row(name, milliseconds(ours), "ms", milliseconds(theirs), "krippendorff", at_most)
        yield Row(f"{name}, with its interval", milliseconds(partial(ours, interval=True)), "ms")


def agreement_rows() -> Iterator[Row]:
    for labels, count, repeat in ((3000, 3, 5), (1_000_000, 50, 1)):
        table = ratings(labels, count, 101)
        raters, cases = np.indices(table.shape).reshape(2, -1)
        scores = table.ravel()
        calls = {
            "Alpha with its interval, 0 to 100": partial(
                stats.krippendorff_alpha, cases, scores, level="interval"
            ),
            "Every score measure": partial(stats.score_agreement, cases, raters, scores),
            "Every category measure": partial(stats.category_agreement, cases, raters, scores % 5),
        }
        for name, call in calls.items():
            yield Row(
                f"{name}: {labels:,} labels, {count} raters", milliseconds(call, repeat), "ms"
            )


def interval_rows() -> Iterator[Row]:
    random = np.random.default_rng(0)
    mean = partial(stats.mean_interval, bounds=(1, 5))
    planned = [stats.PlannedStratum(1000, (0, 1), [0, 1], [k, 10 - k]) for k in (1, 6)]
    guided = verdicts(0.75, 0.9, 0.9).draw(random, 200)
    for name, call, at_most in (
        ("Rate interval", partial(stats.rate_interval, 850, 150), 50),
        ("Mean interval, 200 scores", partial(mean, random.integers(1, 6, 200)), 50),
        ("Mean interval, 10,000 continuous", partial(mean, random.uniform(1, 5, 10_000)), 50),
        ("Mean interval, 1,000,000 continuous", partial(mean, random.uniform(1, 5, 10**6)), 50),
        ("Guided interval, 200 verdicts", partial(stats.stratified_interval, guided), 250),
        ("Plan", partial(stats.labels_to_decide, stats.Bar("min", 0.58), planned), None),
    ):
        yield Row(name, milliseconds(call), "ms", at_most=at_most)


def run() -> Iterable[Row]:
    for rows in (alpha_rows, interval_rows, agreement_rows):
        yield from rows()
