"""The labels that give the mean interval width which Oloproof has with 200, on the same suite."""

import json
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
from scipy.special import ndtri

from bench.report import Row, peer, sized
from secondread import stats
from tests.support.simulations import suites
from tests.support.simulations.suites import Suite, scale, verdicts

SHARES_THE_MACHINE = True
LABELS = 200
DRAWS = sized(100, 200)


def oloproof_width(suite: Suite, method: str) -> float:
    random = np.random.default_rng(0)
    job = {
        "method": method,
        "people": suite.people.tolist(),
        "judge": suite.judge.tolist(),
        "bounds": suite.bounds,
        "draws": [random.permutation(len(suite.people))[:LABELS].tolist() for _ in range(DRAWS)],
    }
    # Isolated, so that the modules beside the script cannot shadow any of the peer's.
    command = [peer("oloproof") / "python", "-I", Path(__file__).with_name("oloproof_widths.py")]
    return float(subprocess.check_output(command, input=json.dumps(job), text=True))


def our_width(suite: Suite, n: int, draws: int) -> float:
    random = np.random.default_rng(0)
    intervals = (stats.stratified_interval(suite.draw(random, n)) for _ in range(draws))
    return fmean(interval.upper - interval.lower for interval in intervals)


def labels_for(suite: Suite, width: float) -> float:
    """Close in on the size, using that the width falls a little faster than its square root."""
    n = float(LABELS)
    for draws in sized((10, 20, 2 * DRAWS), (20, 20, 40, 40, 2 * DRAWS)):
        drawn = min(round(n), len(suite.people))
        n = drawn * (our_width(suite, drawn, draws) / width) ** 1.8
    return n


def normal_limit(suite: Suite, width: float) -> float:
    """The labels that a normal approximation needs with the best allocation: no guarantee."""
    shares = np.array(suite.sizes) / len(suite.people)
    spreads = np.array([band.std() for band in suite.bands])
    between = (suite.people.var() - shares @ spreads**2) / len(suite.people)
    return (shares @ spreads) ** 2 / ((width / 2 / ndtri(0.975)) ** 2 - between)


def compare(
    title: str, method: str, group: list[Suite], at_most: float | None = None, *, each: bool = False
) -> Iterator[Row]:
    """The target is for the group's geometric mean, and with `each` for every suite in it too."""
    needed = []
    for suite in group:
        width = oloproof_width(suite, method)
        needed.append(labels_for(suite, width))
        name = f"{title}: {suite.name} (normal limit {normal_limit(suite, width):.0f})"
        target = at_most if each or len(group) == 1 else None
        yield Row(name, needed[-1], "labels", LABELS, "Oloproof", at_most=target)
    if len(group) > 1:
        name = f"{title}: geometric mean"
        yield Row(name, geometric_mean(needed), "labels", LABELS, "Oloproof", at_most=at_most)


def run() -> Iterable[Row]:
    good = [verdicts(rate, 0.9, 0.9) for rate in (0.55, 0.65, 0.75, 0.85)]
    noise = [verdicts(0.75, passes, 1 - passes) for passes in (0.5, 0.75, 0.9)]
    noise += [verdicts(rate, rate, 1 - rate) for rate in (0.55, 0.85, 0.95)]
    weak = [verdicts(0.75, 0.98, 0.3), verdicts(0.95, 0.9, 0.9), verdicts(0.75, 0.9, 0.9, 300)]
    scores = [
        scale("1 to 5, mostly 4", [60, 140, 400, 800, 600], 1),
        scale("1 to 5, mostly 5", [40, 40, 120, 400, 1400], 1),
    ]
    preferences = [scale("few ties", [700, 400, 900], -1), scale("many ties", [300, 1200, 500], -1)]
    differences = [
        scale("15% differ", [100, 1700, 200], -1),
        scale("30% differ", [250, 1400, 350], -1),
    ]
    guided = [suites.judged_twice(suite, 0.9) for suite in differences]
    judged_scores = [suites.judged_roughly(suite, 0.8) for suite in scores]
    judged_preferences = [suites.judged_roughly(suite, 0.8) for suite in preferences]
    poorly_judged = [suites.judged_roughly(suite, 0.4) for suite in scores + preferences]
    poorly_judged += [suites.judged_twice(suite, 0.7) for suite in differences]
    large, small = [], []
    if suites.DATA.is_dir():
        *small, difference = suites.nq301_pair()
        large = [suites.nq301()]
        scores.append(suites.public_means("definitions", (1, 4)))
        preferences.append(suites.public_means("pandalm", (-1, 1)))
        differences.append(difference.unjudged())
        guided.append(difference)
    else:
        print(f"| Public data sets skipped: there is no {suites.DATA} | | | | |")

    yield from compare("Judge-assisted rate", "judge", large + small + good, 1 / 4)
    yield from compare("Judge-assisted rate, judge helps little", "judge", weak + noise[:3])
    yield from compare("Score, uniform", "mean", scores, 1 / 2)
    yield from compare("Score, guided", "mean", judged_scores, 1 / 2)
    yield from compare("Preference, uniform", "mean", preferences, 1 / 2)
    yield from compare("Preference, guided", "mean", judged_preferences, 1 / 2)
    yield from compare("Difference, uniform", "mean", differences, 1 / 2)
    yield from compare("Difference, guided", "mean", guided, 1 / 2)
    yield from compare("Guided mean, judge helps little", "mean", poorly_judged)
    yield from compare("People-only rate", "people", large, 0.7)
    yield from compare("People-only rate, good judge", "people", good, 0.7, each=True)
    yield from compare("People-only rate, judge is noise", "people", noise, 1.35)
    yield from compare("People-only rate, judge helps little", "people", weak + small)
