"""The cases on which two versions differ, and those on which the judge and people do."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, case, func, select
from sqlalchemy.orm import Session

from app.labelling.showing import Judged, judged_by
from app.models import Case, Item, Queue, Score
from app.questions import Question
from app.queues.rules import rules_of
from app.results.cases import ReviewedCase, reviewed
from app.results.contrasts import queues_on_either, scored_alike
from app.results.evidence import of_finished_runs
from app.runs.suite import BaselineCase, BaselineScore, Suite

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
        self.session, self.suite = session, suite
        every = queues_on_either(session, suite)
        self.queues = [queue for queue in every if queue.criterion == suite.criterion]

    def between_versions(self) -> Positions:
        found = [self._in(queue, Item.value != 0) for queue in self.queues if queue.baseline_id]
        if self.suite.criterion is None:
            found.append(self._in_suite("answers", Case.fingerprint != BaselineCase.fingerprint))
        elif scored_alike(self.suite):
            found.append(self._in_suite("scores", self.suite.judged != 0))
        return _merged(found)

    def between_judge_and_people(self) -> Positions:
        return _merged(
            [self._in(queue, apart) for queue in self.queues for apart in self._apart(queue)]
        )

    def cases(self, positions: Sequence[int]) -> list[DifferingCase]:
        pairs = self.suite.select(BaselineCase, Case).where(Case.position.in_(positions))
        rows = self.session.execute(pairs.order_by(Case.position)).all()
        items = select(Item.id).where(
            Item.queue_id.in_(queue.id for queue in self.queues),
            Item.case_key.in_(candidate.key for _, candidate in rows),
        )
        opinions: dict[str, list[Opinion]] = defaultdict(list)
        for review in reviewed(self.session, self.session.scalars(items).all()):
            opinions[review.item.case_key] += self._opinions(review)
        return [
            DifferingCase(before, after, self._judged(before, after), opinions[after.key])
            for before, after in rows
        ]

    def _apart(self, queue: Queue) -> Iterator[ColumnElement[bool]]:
        suite = self.suite
        if queue.baseline_id and scored_alike(suite):
            leaning = case((suite.judged > 0, 1), (suite.judged < 0, -1), (suite.judged == 0, 0))
            people = -Item.value if self._is_swapped(queue) else Item.value
            yield func.abs(leaning - people) >= APART
        elif queue.question_type == "verdict":
            for run, score in zip(suite.runs, (Score, BaselineScore), strict=True):
                criterion = run.criterion(suite.criterion)
                if run.digest == queue.run.digest and criterion and not criterion.numeric:
                    yield score.value != Item.value

    def _is_swapped(self, queue: Queue) -> bool:
        return queue.run.digest != self.suite.run.digest

    def _in(self, queue: Queue, differs: ColumnElement[bool]) -> Positions:
        # Naming the drawn cases first keeps the planner on the sample, not on the whole run.
        drawn = select(Item.case_key).where(Item.queue_id == queue.id, Item.value.is_not(None))
        own = (Item.queue_id == queue.id, Item.case_key == Case.key)
        return self._where(Case.key.in_(drawn), select(Item.id).where(*own, differs).exists())

    def _in_suite(self, what: str, differs: ColumnElement[bool]) -> Positions:
        kept: Positions = of_finished_runs(what, [self.suite], lambda: self._where(differs))
        return kept

    def _where(self, *conditions: ColumnElement[bool]) -> Positions:
        query = self.suite.select(Case.position).where(*conditions)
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
        queue, question = review.queue, rules_of(review.queue).question
        for label in review.labels:
            saw_first = None
            if label.candidate_first is not None:
                ours_first = label.candidate_first != self._is_swapped(queue)
                saw_first = "candidate" if ours_first else "baseline"
            said = self._sides(queue, question, label.answers[question.name])
            yield Opinion(label.reviewer.name, queue, *said, label.note, saw_first)
        if resolution := review.resolution:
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
    return np.unique(np.concatenate([np.empty(0, dtype=np.int64), *found]))
