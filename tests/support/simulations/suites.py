"""Suites in which people's value is known for every case: public ones, and synthetic ones."""

import csv
import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondread import stats
from secondread.app.queues.strata import thirds
from tests.support.paths import SHARED

DATA = SHARED / "data"
VALUES = {"pass": 1, "fail": 0, "candidate": 1, "tie": 0, "baseline": -1}


@dataclass(frozen=True)
class Suite:
    """People's and the judge's value of each case. The judge's is NaN where it gave none."""

    name: str
    people: np.ndarray
    judge: np.ndarray
    bounds: tuple[float, float] = (0, 1)

    @cached_property
    def bands(self) -> list[np.ndarray]:
        """People's values, split by the judge's verdict, lowest first and unscored last."""
        verdicts = np.nan_to_num(self.judge, nan=np.inf)
        return [self.people[verdicts == verdict] for verdict in np.unique(verdicts)]

    @property
    def sizes(self) -> list[int]:
        return [len(band) for band in self.bands]

    def draw(self, random: np.random.Generator, n: int) -> list[stats.Stratum]:
        """A guided sample, which is a uniform one where no judge scored the suite."""
        return [
            stats.Stratum(len(band), random.choice(band, count, replace=False), self.bounds)
            for band, count in zip(self.bands, stats.allocate(self.sizes, n), strict=True)
        ]

    def unjudged(self) -> "Suite":
        return unjudged(self.name, self.people, self.bounds)


def unjudged(name: str, people: np.ndarray, bounds: tuple[float, float]) -> Suite:
    return Suite(name, people, np.full(len(people), np.nan), bounds)


def verdicts(
    rate: float,
    passes_right: float,
    fails_right: float,
    size: int = 2000,
    random: np.random.Generator | None = None,
) -> Suite:
    """A synthetic pass/fail suite: with exactly these shares, or drawn at random with them."""
    shares = np.array([passes_right, 1 - passes_right, 1 - fails_right, fails_right])
    shares = shares * [rate, rate, 1 - rate, 1 - rate]
    counts = random.multinomial(size, shares) if random else np.rint(size * shares).astype(int)
    name = f"{size:,} cases, rate {rate:g}, judge right on {passes_right:.0%}/{fails_right:.0%}"
    return Suite(name, np.repeat([1.0, 1, 0, 0], counts), np.repeat([1.0, 0, 1, 0], counts))


def scale(name: str, counts: list[int], lowest: int) -> Suite:
    """A synthetic suite of whole-number values, with no judge."""
    points = np.arange(lowest, lowest + len(counts), dtype=float)
    return unjudged(name, np.repeat(points, counts), (points[0], points[-1]))


def judged_twice(differences: Suite, right: float) -> Suite:
    """The same paired differences, with a judge that is that often right on each of two runs."""
    random = np.random.default_rng(0)
    people = differences.people
    baseline = np.where(people == 0, random.random(len(people)) < 0.75, people < 0)
    runs = np.array([baseline, baseline + people])
    first, second = np.where(random.random(runs.shape) < right, runs, 1 - runs)
    return Suite(f"{differences.name}, judge right on {right:.0%}", people, second - first, (-1, 1))


def judged_roughly(suite: Suite, right: float) -> Suite:
    """The same values, with a judge that is that often right and else guesses by prevalence.

    Its scores are banded as in a guided draw: thirds of a scale, or the sign of a preference.
    """
    random, people = np.random.default_rng(0), suite.people
    judge = np.where(random.random(len(people)) < right, people, random.permutation(people))
    if suite.bounds[0] >= 0:
        points, counts = (column.tolist() for column in np.unique(judge, return_counts=True))
        bands = thirds(points, dict(zip(points, counts, strict=True)))
        judge = np.digitize(judge, [band[0] for band in bands[1:]])
    name = f"{suite.name}, judge guesses on {1 - right:.0%}"
    return Suite(name, people, judge.astype(float), suite.bounds)


def case_means(path: str) -> dict[str, float]:
    labels = defaultdict(list)
    with (DATA / path).open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            labels[row["case_id"]].append(float(VALUES.get(row["value"], row["value"])))
    return {case: float(np.mean(values)) for case, values in labels.items()}


def public_means(name: str, bounds: tuple[float, float]) -> Suite:
    return unjudged(name, np.array(list(case_means(f"{name}/labels.csv").values())), bounds)


def public_verdicts(answers: str, labels: str) -> dict[str, tuple[float, float]]:
    """The annotators' majority and the judge's verdict, for each case that has a majority."""
    means = case_means(labels)
    with (DATA / answers).open(encoding="utf-8") as file:
        scores = {
            case["id"]: case.get("scores", {}).get("correct") for case in map(json.loads, file)
        }
    return {
        case: (round(means[case]), VALUES.get((score or {}).get("value"), np.nan))
        for case, score in scores.items()
        if means.get(case, 0.5) != 0.5
    }


def nq301() -> Suite:
    cases = public_verdicts("nq301/answers.jsonl", "nq301/labels.csv")
    return Suite("nq301", *np.array(list(cases.values())).T)


def nq301_pair() -> tuple[Suite, Suite, Suite]:
    """The baseline, the candidate, and the difference between them."""
    runs = [
        public_verdicts(f"nq301-pair/{run}.jsonl", f"nq301-pair/{run}-labels.csv")
        for run in ("baseline", "candidate")
    ]
    both = sorted(runs[0].keys() & runs[1].keys())
    baseline, candidate = (np.array([run[case] for case in both]).T for run in runs)
    return (
        Suite("nq301-pair baseline", *baseline),
        Suite("nq301-pair candidate", *candidate),
        Suite("nq301-pair", *(candidate - baseline), (-1, 1)),
    )
