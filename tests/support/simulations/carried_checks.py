"""A judge checked on one run and used on another, through the code that decides releases.

Every answer and label is synthetic. Each system that should not pass is just below its floor.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from secondread import stats
from secondread.app.queues.strata import Band, BandKind
from secondread.app.results.evidence.facts import (
    CheckFacts,
    RuleFacts,
    SampleFacts,
    ScoreFacts,
    Tally,
)
from secondread.app.results.gate.report import RuleResult
from secondread.app.results.gate.rule_decision import read_rule
from secondread.app.results.policy.schema import Policy

CASES = 2000
MOST_CHECKS = 6
JUST = 0.001
UNIT = (0.0, 1.0)

Random = np.random.Generator
# The share of answers with each judge's verdict (rows) and people's (columns), fail first.
System = np.ndarray


@dataclass(frozen=True)
class Judge:
    passes_good: float
    passes_bad: float

    def on(self, rate: float) -> System:
        passes = np.array([self.passes_bad, self.passes_good])
        return np.array([1 - passes, passes]) * [1 - rate, rate]


JUDGES = {"lenient": Judge(1.0, 0.8), "strict": Judge(0.8, 0.03), "good": Judge(0.97, 0.07)}


def mended(system: System) -> System:
    """Every answer that the judge failed is made good. Those that it missed stay bad."""
    missed = system[1, 0]
    return np.array([[0, 0], [missed, 1 - missed]])


# The rate of the checked system, and what becomes of it.
CHANGES: dict[str, tuple[float, Callable[[Judge], System]]] = {
    "gets worse": (0.9, lambda judge: judge.on(0.75)),
    "stays the same": (0.75, lambda judge: judge.on(0.75)),
    "gets better": (0.6, lambda judge: judge.on(0.85)),
    "is mended where flagged": (0.75, lambda judge: mended(judge.on(0.75))),
}


def rate_of(system: System) -> float:
    return float(system[:, 1].sum())


def answers(random: Random, system: System) -> np.ndarray:
    return random.multinomial(CASES, system.ravel()).reshape(system.shape)


def bands_of(counts: np.ndarray, scores: tuple[float, ...] = UNIT) -> list[Band]:
    sizes = zip(scores, counts.sum(axis=1).tolist(), strict=True)
    return [Band(BandKind.SCORES, size, score, score) for score, size in sizes if size]


def checked(
    random: Random, system: System, size: int, *, place: int = 1, before: bool = True
) -> CheckFacts:
    """A guided sample of a new run of the system, labelled in full."""
    counts = answers(random, system)
    bands = bands_of(counts)
    tallies = []
    for stratum, drawn in enumerate(stats.allocate([band.size for band in bands], size)):
        verdict = bands[stratum].low
        said = random.multivariate_hypergeometric(counts[int(verdict)], drawn).tolist()
        tallies += [
            Tally(stratum, 1, split=False, value=value, filled=1, wanted=0, judged=verdict, count=n)
            for value, n in enumerate(said)
        ]
    sample = SampleFacts(
        queue_id=place,
        name="Simulated",
        local=False,
        number=1,
        is_open=False,
        question="verdict",
        bounds=UNIT,
        strata=bands,
        tallies=tallies,
        round=1,
        later_sizes=[],
        labels_per_case=1,
    )
    cells = [(stratum, band.low, band.size) for stratum, band in enumerate(bands)]
    return CheckFacts(sample, "checked", UNIT, cells, bands, rounds_before=int(before))


def scored(bands: list[Band], bounds: tuple[float, float] = UNIT) -> RuleFacts:
    histogram = [(band.low, band.size) for band in bands]
    return RuleFacts(
        criterion="correct",
        question="verdict",
        bounds=bounds,
        unit="share",
        total=CASES,
        answered=CASES,
        reads_scores=True,
        scores=ScoreFacts("judge", False, bounds, histogram, bands),
    )


def decided(facts: RuleFacts, checks: list[CheckFacts], **ask: object) -> RuleResult:
    policy = Policy.model_validate({"rules": [{"id": "rule", "metric": "correct", **ask}]})
    return read_rule(policy, policy.rules[0], replace(facts, checks=[checks]))


def one_check(judge: Judge, change: str, size: int, trials: int) -> Counter[str]:
    """How often the system passes a floor just above it, and how often it is put too low."""
    random, seen = np.random.default_rng(size), Counter[str]()
    rate, become = CHANGES[change]
    truth = rate_of(become(judge))
    for _ in range(trials):
        facts = scored(bands_of(answers(random, become(judge))))
        result = decided(facts, [checked(random, judge.on(rate), size)], min=truth + JUST)
        seen["passed"] += result.decision == "PASS"
        seen["too low"] += result.read_from == "corrected judge" and result.interval.upper < truth
    return seen


def persistent_team(judge: Judge, change: str, size: int, trials: int) -> float:
    """It stores the run, and then takes check after check until the run passes."""
    random, passed = np.random.default_rng(size), 0
    rate, become = CHANGES[change]
    floor = rate_of(become(judge)) + JUST
    for _ in range(trials):
        facts, checks = scored(bands_of(answers(random, become(judge)))), []
        for place in range(1, MOST_CHECKS + 1):
            checks.append(checked(random, judge.on(rate), size, place=place, before=False))
            if decided(facts, checks, min=floor).decision == "PASS":
                passed += 1
                break
    return passed / trials


def comparison(judge: Judge, size: int, trials: int) -> float:
    """A 90% system spoils enough of its good answers to fall just past a margin of 10 points."""
    random, passed = np.random.default_rng(size), 0
    good, bad, spoilt = judge.passes_good, judge.passes_bad, 0.1 + JUST
    lost, gained = spoilt * good * (1 - bad), spoilt * (1 - good) * bad
    differences = np.array([[lost], [1 - lost - gained], [gained]])
    for _ in range(trials):
        facts = scored(bands_of(answers(random, differences), (-1.0, 0.0, 1.0)), (-1.0, 1.0))
        checks = [checked(random, judge.on(0.9), size)]
        passed += decided(facts, checks, kind="non_inferiority", margin=0.1).decision == "PASS"
    return passed / trials


def squeezed_scale(size: int, trials: int) -> float:
    """The judge gives 0.6 and 0.9 for people's 0 and 1, so it puts a system of 0.65 at 0.795."""
    random, passed = np.random.default_rng(size), 0
    exact, scores = Judge(1, 0), (0.6, 0.9)
    for _ in range(trials):
        check = checked(random, exact.on(0.9), size)
        bands = [
            replace(band, low=at, high=at) for band, at in zip(check.bands, scores, strict=True)
        ]
        tallies = [replace(one, judged=scores[one.stratum]) for one in check.sample.tallies]
        sample = replace(check.sample, question="score", strata=bands, tallies=tallies)
        cells = [(stratum, scores[stratum], count) for stratum, _, count in check.cells]
        check = replace(check, sample=sample, cells=cells, bands=bands)
        facts = scored(bands_of(answers(random, exact.on(0.65)), scores))
        passed += decided(replace(facts, question="score"), [check], min=0.75).decision == "PASS"
    return passed / trials


def power(trials: int) -> float:
    """A good judge, checked with 75 labels, on a 90% system against a floor of 75%."""
    random, system = np.random.default_rng(0), JUDGES["good"].on(0.9)
    results = (
        decided(scored(bands_of(answers(random, system))), [checked(random, system, 75)], min=0.75)
        for _ in range(trials)
    )
    return sum(result.decision == "PASS" for result in results) / trials
