"""A grouped suite's scores, counted so that each group counts once."""

from collections import Counter
from dataclasses import astuple, dataclass
from typing import Any

from sqlalchemy.orm import Session

from secondread import stats
from secondread.app.results.evidence.facts import Grouping
from secondread.app.results.evidence.run_summaries import of_finished_runs
from secondread.app.runs.groups import groups_of
from secondread.app.runs.suite import Suite


@dataclass(frozen=True)
class GroupScores:
    means: list[stats.GroupMean]
    # The answered cases that one pick from each group is expected to give, by score.
    # None is not scored.
    typical: dict[float | None, int]

    @classmethod
    def of(cls, summed: list[Any]) -> "GroupScores":
        """From what `summed_up` gives."""
        means, typical = summed
        return cls([stats.GroupMean(*mean) for mean in means], dict(typical))

    @property
    def groups(self) -> int:
        return sum(mean.count for mean in self.means)


def group_scores(session: Session, suite: Suite) -> GroupScores:
    def count() -> list[Any]:
        return summed_up(groups_of(session, suite.runs), suite.scores(session))

    return GroupScores.of(of_finished_runs(session, "groups", [suite], count))


def histogram_of(counts: dict[float | None, int]) -> list[tuple[float, int]]:
    return sorted((value, count) for value, count in counts.items() if value is not None)


def grouping_of(session: Session, suite: Suite, answered_cases: int) -> Grouping | None:
    if not suite.is_grouped:
        return None
    means = group_scores(session, suite).means
    return Grouping(
        cases=sum(mean.size * mean.count for mean in means),
        answered_cases=answered_cases,
        sources=sorted({source for run in suite.runs for source in run.grouped_by or []}),
        unequal=len({mean.size for mean in means}) > 1,
    )


def summed_up(groups: list[list[str]], scores: dict[str, float | None]) -> list[Any]:
    """As JSON, so that it can be stored."""
    means = stats.group_means([scores.get(key) for key in group] for group in groups)
    answered = Counter(
        (scores[key], len(group)) for group in groups for key in group if key in scores
    )
    return [list(map(astuple, means)), list(stats.typical_pick(answered).items())]
