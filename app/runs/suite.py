"""The cases of a run, or of two runs paired by id, with what a judge made of each."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, bindparam, func, null, select
from sqlalchemy.orm import Session, aliased

from secondread.app.errors import Refusal
from secondread.app.models import (
    Case,
    Criterion,
    Draw,
    Item,
    ItemValue,
    Queue,
    Run,
    RunState,
    Sample,
    Score,
)
from secondread.app.wording import counted, examples

BaselineCase = aliased(Case, name="baseline_case")
BaselineScore = aliased(Score, name="baseline_score")
_Drawn = aliased(Item, name="drawn")
_TABLES: list[tuple[type[Case], type[Score]]] = [(Case, Score), (BaselineCase, BaselineScore)]


class SuiteCase(NamedTuple):
    key: str
    position: int
    fingerprint: int
    baseline_position: int | None
    baseline_fingerprint: int | None
    # The judge's score, or for two runs the candidate's less the baseline's.
    judged: float | None
    identity: int
    baseline_identity: int | None
    # In a sample, the cases that it stands for.
    group_size: int = 1


def select_draws(sample: Sample, *columns: Any) -> Select[*tuple[Any, ...]]:
    """Over a sample's cases, from `Draw`, `Item`, and `ItemValue` where it has been labelled."""
    return _select_draws(sample.id, sample.criterion, sample.round, columns)


def select_any_draws(*columns: Any) -> Select[*tuple[Any, ...]]:
    """`select_draws` to be made once, and run with `draws_of` a sample. Making it takes longest."""
    return _select_draws(bindparam("sample"), bindparam("criterion"), bindparam("last"), columns)


def draws_of(sample: Sample) -> dict[str, object]:
    return {"sample": sample.id, "criterion": sample.criterion, "last": sample.round}


def _select_draws(
    sample_id: object, criterion: object, last_round: object, columns: tuple[Any, ...]
) -> Select[*tuple[Any, ...]]:
    value = and_(ItemValue.item_id == Item.id, ItemValue.question == criterion)
    drawn = select(*columns).select_from(Draw).where(Draw.sample_id == sample_id)
    # A later round may be half written.
    drawn = drawn.where(Draw.round <= last_round)
    return drawn.join(Item, Item.id == Draw.item_id).outerjoin(ItemValue, value)


@dataclass(frozen=True)
class Suite:
    run: Run
    baseline: Run | None = None
    criterion: str | None = None

    @property
    def runs(self) -> list[Run]:
        return [self.run, self.baseline] if self.baseline else [self.run]

    @property
    def unfinished(self) -> Run | None:
        """The first of the runs that is not complete."""
        return next((run for run in self.runs if run.state != RunState.COMPLETE), None)

    @property
    def is_grouped(self) -> bool:
        return any(run.group_count for run in self.runs)

    @property
    def criteria(self) -> list[Criterion]:
        """The criterion as each run scored it, for those that did."""
        return [found for run in self.runs if (found := run.criterion(self.criterion))]

    @property
    def is_judged(self) -> bool:
        return all(run.criterion(self.criterion) for run in self.runs)

    @property
    def judged(self) -> ColumnElement[Any]:
        if not self.is_judged:
            return null()
        return Score.value - BaselineScore.value if self.baseline else Score.value.expression

    def select(self, *columns: Any, answered: bool = True) -> Select[*tuple[Any, ...]]:
        """Over the cases that every run has, from `Case`, `BaselineCase` and their scores."""
        query = select(*columns).select_from(Case).where(Case.run_id == self.run.id)
        if self.baseline:
            same = and_(BaselineCase.run_id == self.baseline.id, BaselineCase.key == Case.key)
            query = query.join(BaselineCase, same)
        for run, (case, score) in zip(self.runs, _TABLES, strict=False):
            if answered:
                query = query.where(case.answered)
            query = self._with_score(query, run, case, score)
        return query

    def select_drawn(self, queue: Queue, *columns: Any) -> Select[*tuple[Any, ...]]:
        """The same over a queue's cases, from `Item` and its `ItemValue` on the criterion too."""
        # Naming the drawn cases first keeps the planner on the sample, not on the whole run.
        drawn = Case.key.in_(select(_Drawn.case_key).where(_Drawn.queue_id == queue.id))
        own = and_(Item.queue_id == queue.id, Item.case_key == Case.key)
        value = and_(ItemValue.item_id == Item.id, ItemValue.question == self.criterion)
        return self.select(*columns).join(Item, own).outerjoin(ItemValue, value).where(drawn)

    def select_sample(self, sample: Sample, *columns: Any) -> Select[*tuple[Any, ...]]:
        """The same over a sample's cases, from `Draw`, `Item` and `ItemValue` too."""
        query = select_draws(sample, *columns)
        for run, (case, score) in zip(self.runs, _TABLES, strict=False):
            query = query.join(case, and_(case.run_id == run.id, case.key == Item.case_key))
            query = self._with_score(query, run, case, score)
        return query

    def _with_score(
        self, query: Select[*tuple[Any, ...]], run: Run, case: type[Case], score: type[Score]
    ) -> Select[*tuple[Any, ...]]:
        criterion = run.criterion(self.criterion)
        if criterion is None:
            return query
        own = and_(score.criterion_id == criterion.id, score.position == case.position)
        return query.outerjoin(score, own)

    def cases(
        self, session: Session, *conditions: ColumnElement[bool], answered: bool = True
    ) -> list[SuiteCase]:
        """In the run's order."""
        paired = (BaselineCase.position, BaselineCase.fingerprint)
        columns = (Case.key, Case.position, Case.fingerprint)
        query = self.select(
            *columns,
            *(paired if self.baseline else (null(), null())),
            self.judged,
            Case.identity,
            BaselineCase.identity if self.baseline else null(),
            answered=answered,
        )
        rows = session.connection().execute(query.where(*conditions).order_by(Case.position))
        return [SuiteCase(*row) for row in rows]

    def scores(self, session: Session) -> dict[str, float | None]:
        """`judged` for each answered case, by its id."""
        return dict(session.connection().execute(self.select(Case.key, self.judged)).all())

    def total(self, session: Session) -> int:
        """Every case that any run has. Two runs whose inputs differ are refused."""
        if not self.baseline:
            return self.run.case_count
        bare = Suite(self.run, self.baseline)
        differ = Case.input_fingerprint != BaselineCase.input_fingerprint
        counts = bare.select(func.count(), func.count().filter(differ), answered=False)
        shared, differing = session.execute(counts).one()
        names = f"Runs '{self.run.name}' and '{self.baseline.name}' cannot be paired"
        if not shared:
            raise Refusal(f"{names}: they have no case id in common.")
        if differing:
            keys = session.scalars(bare.select(Case.key, answered=False).where(differ).limit(5))
            raise Refusal(
                f"{names}: {counted(differing, 'case')} with the same id in both "
                f"have different inputs, such as {examples(list(keys))}."
            )
        return int(self.run.case_count + self.baseline.case_count - shared)
