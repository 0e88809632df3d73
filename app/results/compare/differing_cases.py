"""The cases on which two versions differ, and those on which the judge and people do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Select, case, func, select
from sqlalchemy.orm import Session

from secondread.app.labels.case_view import Judged, judged_by
from secondread.app.memory import remembered
from secondread.app.models import Case, Item, ItemValue, Queue, Score
from secondread.app.questions import Question
from secondread.app.queues.settings import criteria_of, settings_of
from secondread.app.results.case_values import ReviewedCase, reviewed
from secondread.app.results.compare.findings import queues_on_either, scored_alike
from secondread.app.results.evidence.run_summaries import (
    of_finished_runs,
    pass_name,
)
from secondread.app.runs.suite import BaselineCase, BaselineScore, Suite

# Positions in the candidate, in its order.
Positions = NDArray[np.int64]
# A case's value is a mean over reviewers. Nearer to the judge than this, most of them are with it.
APART = 0.5


@dataclass(frozen=True)
class Opinion:
    """A label or a resolution, put under the runs as this comparison names them."""

    who: str
    queue: Queue
    baseline: str
    candidate: str
    note: str
    # The run that they saw as A, which is how their note will speak of it.
    saw_first: str | None = None


@dataclass(frozen=True)
class DifferingCase:
    baseline: Case
    candidate: Case
    # The baseline's and the candidate's, or none.
    judged: list[Judged]
    opinions: list[Opinion]


class Differences:
    """On one criterion. With none, versions differ where their answers do.

    Not for a viewer whose blindfold hides either run's figures.
    """

    def __init__(self, session: Session, suite: Suite) -> None:
        self.session = session
        self.suite = suite
        every = queues_on_either(session, suite)
        self.queues = [queue for queue in every if suite.criterion in criteria_of(queue)]

    def between_versions(self) -> Positions:
        found = [
            self._in(queue, ItemValue.value != 0) for queue in self.queues if queue.baseline_id
        ]
        if self.suite.criterion is None:
            found.append(
                self._in_suite("answers differ", Case.fingerprint != BaselineCase.fingerprint)
            )
        elif scored_alike(self.suite):
            found.append(self._in_suite("scores differ", self.suite.judged != 0))
        return _merged(found)

    def between_judge_and_people(self) -> Positions:
        return _merged(
            [self._in(queue, apart) for queue in self.queues for apart in self._apart(queue)]
        )

    def cases(self, positions: Sequence[int]) -> list[DifferingCase]:
        # Reading the scores with their cases spares `judged_by` a query for each.
        scores = (BaselineScore, Score) if self.suite.is_judged else ()
        pairs = self.suite.select(BaselineCase, Case, *scores).where(Case.position.in_(positions))
        rows = self.session.execute(pairs.order_by(Case.position)).all()
        items = select(Item.id).where(
            Item.queue_id.in_(queue.id for queue in self.queues),
            Item.case_key.in_(candidate.key for _, candidate, *_ in rows),
        )
        opinions: dict[str, list[Opinion]] = defaultdict(list)
        for review in reviewed(self.session, self.session.scalars(items).all()):
            opinions[review.item.case_key] += self._opinions(review)
        return [
            DifferingCase(before, after, self._judged(before, after), opinions[after.key])
            for before, after, *_ in rows
        ]

    def _apart(self, queue: Queue) -> Iterator[ColumnElement[bool]]:
        suite = self.suite
        if queue.baseline_id and scored_alike(suite):
            leaning = case((suite.judged > 0, 1), (suite.judged < 0, -1), (suite.judged == 0, 0))
            people = -ItemValue.value if self._is_swapped(queue) else ItemValue.value
            yield func.abs(leaning - people) >= APART
        elif self._question(queue).type == "verdict":
            for run, score in zip(suite.runs, (Score.value, BaselineScore.value), strict=True):
                criterion = run.criterion(suite.criterion)
                if run.digest == queue.run.digest and criterion and not criterion.numeric:
                    yield score != ItemValue.value

    def _question(self, queue: Queue) -> Question:
        return settings_of(queue).question_named(self.suite.criterion or "")

    def _is_swapped(self, queue: Queue) -> bool:
        return queue.run.digest != self.suite.run.digest

    def _in(self, queue: Queue, differs: ColumnElement[bool]) -> Positions:
        return self._positions(self.suite.select_drawn(queue, Case.position).where(differs))

    def _in_suite(self, what: str, differs: ColumnElement[bool]) -> Positions:
        def positions() -> Positions:
            kept = of_finished_runs(
                self.session, what, suites, lambda: self._positions(query).tolist()
            )
            return np.array(kept, dtype=np.int64)

        suites = [self.suite]
        query = self.suite.select(Case.position).where(differs)
        return remembered(("positions", pass_name(what, suites)), positions)

    def _positions(self, query: Select[*tuple[Any, ...]]) -> Positions:
        return np.array(self.session.connection().scalars(query).all(), dtype=np.int64)

    def _judged(self, before: Case, after: Case) -> list[Judged]:
        criteria = [run.criterion(self.suite.criterion) for run in reversed(self.suite.runs)]
        if not any(criteria):
            return []
        return [
            judged_by(self.session, criterion, one.position)
            for criterion, one in zip(criteria, (before, after), strict=True)
        ]

    def _opinions(self, review: ReviewedCase) -> Iterator[Opinion]:
        queue = review.queue
        question = self._question(queue)
        for label in review.labels:
            saw_first = None
            if label.candidate_first is not None:
                ours_first = label.candidate_first != self._is_swapped(queue)
                saw_first = "candidate" if ours_first else "baseline"
            said = self._sides(queue, question, label.answers[question.name])
            yield Opinion(label.reviewer.name, queue, *said, label.note, saw_first)
        if (resolution := review.resolution) and question.name in resolution.answers:
            said = self._sides(queue, question, resolution.answers[question.name])
            yield Opinion("The resolution", queue, *said, resolution.note)

    def _sides(self, queue: Queue, question: Question, answer: Any) -> tuple[str, str]:
        """What an answer says of the baseline, and of the candidate."""
        if not question.paired:
            after, before = (
                question.describe(answer) if run.digest == queue.run.digest else ""
                for run in self.suite.runs
            )
            return before, after
        runs = ("candidate", "baseline") if self._is_swapped(queue) else ("baseline", "candidate")
        before, after = (question.describe_side(answer, run) for run in runs)
        return before, after


def _merged(found: list[Positions]) -> Positions:
    # Sorting runs that are nearly in order is several times faster than np.unique.
    every = np.sort(np.concatenate([np.empty(0, dtype=np.int64), *found]), kind="stable")
    return every[np.diff(every, prepend=-1) > 0]
