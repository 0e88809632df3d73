"""A reason's share of the suite, from one look at a sample. Nothing here reads the database."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from secondread import stats
from secondread.app.memory import remembered


@dataclass(frozen=True)
class DrawnStratum:
    size: int
    passed: int
    # Drawn cases with no value.
    missing: int
    # The reasons of each failed case, which may be none.
    failed: Sequence[frozenset[str]]

    def as_stratum(
        self, values: Sequence[float], partial: Sequence[tuple[float, float, float]]
    ) -> stats.Stratum:
        return stats.Stratum(
            size=self.size, values=values, bounds=(0, 1), missing=self.missing, partial=partial
        )


@dataclass(frozen=True)
class Failures:
    strata: Sequence[DrawnStratum]
    confidence: float
    census: bool = False

    @property
    def failed(self) -> list[frozenset[str]]:
        return [reasons for stratum in self.strata for reasons in stratum.failed]

    def share(self) -> stats.Interval:
        """Of the cases that fail, for whatever reason."""
        strata = [
            one.as_stratum([0] * one.passed + [1] * len(one.failed), []) for one in self.strata
        ]
        return self._interval(strata, self.confidence)

    def share_of(self, reason: str, confidence: float | None = None) -> stats.Interval:
        """Of the cases that fail for this reason.

        A failure with no reason may have had this one. So the upper bound counts it, the lower
        does not, and the estimate counts it as often as explained failures have the reason.
        """
        overall = self._part_with(reason, self.strata) or 0.0
        strata = []
        for one in self.strata:
            own = self._part_with(reason, [one])
            likely = overall if own is None else own
            known = sorted(float(reason in reasons) for reasons in one.failed if reasons)
            unexplained = [(0.0, likely, 1.0) for reasons in one.failed if not reasons]
            strata.append(one.as_stratum([0.0] * one.passed + known, unexplained))
        return self._interval(strata, confidence or self.confidence)

    @staticmethod
    def _part_with(reason: str, strata: Sequence[DrawnStratum]) -> float | None:
        """Among explained failures, each weighing the cases that it stands for."""
        having = explained = 0.0
        for stratum in strata:
            if stratum.failed:
                weight = stratum.size / (stratum.passed + len(stratum.failed))
                having += weight * sum(reason in reasons for reasons in stratum.failed)
                explained += weight * sum(map(bool, stratum.failed))
        return having / explained if explained else None

    def _interval(self, strata: list[stats.Stratum], confidence: float) -> stats.Interval:
        key = ("reason", sha256(repr(strata).encode()).digest(), confidence, self.census)
        return remembered(
            key,
            lambda: stats.stratified_interval(strata, confidence=confidence, census=self.census),
        )


def change_of(reason: str, now: Failures, before: Failures) -> stats.Interval | None:
    """Each share has half of its error, so this holds even if the two samples share labels."""
    new, old = (one.share_of(reason, (1 + one.confidence) / 2) for one in (now, before))
    if new.estimate is None or old.estimate is None:
        return None
    assert not (new.lower is None or new.upper is None or old.lower is None or old.upper is None)
    return stats.Interval(
        estimate=new.estimate - old.estimate,
        lower=new.lower - old.upper,
        upper=new.upper - old.lower,
        confidence=(now.confidence + before.confidence) / 2,
        method="difference_of_bounds",
    )
