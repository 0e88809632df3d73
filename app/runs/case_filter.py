"""Searching and filtering a run's cases."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, Text, and_, exists, or_, select, type_coerce
from sqlalchemy.orm import Session

from secondread.app.errors import Refusal
from secondread.app.files.settings import Settings
from secondread.app.models import Case, Item, Label, Queue, Run, Score, Source
from secondread.app.names import folded
from secondread.app.runs.field_patterns import as_stored, field_is
from secondread.app.runs.people_conditions import PeopleOn

PAGE_SIZE = 50
API_PAGE_SIZE = 500
# A search reads this many cases a request, so that a rare word in a million holds up no worker.
SCAN_WINDOW = 10_000


class CaseFilter(Settings):
    text: str = ""
    criterion: str | None = None
    show: Literal["all", "pass", "fail", "unscored", "error", "labelled"] = "all"
    score_at_most: float | None = None
    field: str = ""
    value: str = ""
    # People's verdict on the criterion. An "unexplained" case failed, and was given no reason.
    people: Literal["any", "pass", "fail", "unexplained", "differ"] = "any"
    people_at_most: float | None = None
    reason: str = ""
    note: str = ""

    def conditions(self, run: Run, *, with_local: bool = False) -> list[ColumnElement[bool]]:
        found = self._on_people(PeopleOn(run, self.criterion, with_local))
        if text := self.text.strip():
            columns = (Case.input, Case.output, Case.expected, Case.fields)
            stored = as_stored(text)
            in_json = (
                type_coerce(part, Text).icontains(stored, autoescape=True) for part in columns
            )
            in_plain = (part.icontains(text, autoescape=True) for part in (Case.key, Case.error))
            found.append(or_(*in_plain, *in_json))
        if self.field:
            found.append(field_is(self.field.strip(), self.value.strip()))
        if self.show == "error":
            found.append(~Case.answered)
        elif self.show == "labelled":
            labelled = select(Item.id).join(Label).join(Queue, Queue.id == Item.queue_id)
            same = (Item.fingerprint == Case.fingerprint, Item.identity == Case.identity)
            found.append(
                labelled.where(*same, Queue.source != Source.LOCAL, Label.standing).exists()
            )
        elif self.show == "unscored":
            found += [Case.answered.expression, ~self._scored(run, Score.value.is_not(None))]
        elif self.show != "all":
            found.append(self._scored(run, Score.value == float(self.show == "pass")))
        if self.score_at_most is not None:
            found.append(self._scored(run, Score.value <= self.score_at_most))
        return found

    def _on_people(self, people: PeopleOn) -> list[ColumnElement[bool]]:
        found = []
        if self.people == "differ":
            found.append(self._differs(people))
        elif self.people != "any":
            found.append(people.gave(passed=self.people == "pass"))
        if self.people == "unexplained":
            found.append(~people.gave_reason())
        if self.people_at_most is not None:
            found.append(people.scored_at_most(self.people_at_most))
        if reason := self.reason.strip():
            listed = {folded(one): one for one in people.run.project.reasons or ()}
            spelt = listed.get(folded(reason), reason)
            found += [people.gave(passed=False), people.gave_reason(spelt)]
        if note := self.note.strip():
            found.append(people.noted(note))
        return found

    def _differs(self, people: PeopleOn) -> ColumnElement[bool]:
        run = people.run
        return or_(
            and_(people.gave(passed=True), self._scored(run, Score.value == 0)),
            and_(people.gave(passed=False), self._scored(run, Score.value == 1)),
        )

    def _scored(self, run: Run, condition: ColumnElement[bool]) -> ColumnElement[bool]:
        criterion = run.criterion(self.criterion)
        if criterion is None:
            raise Refusal(
                f"Run '{run.name}' has no scores on '{self.criterion or ''}' to filter by."
            )
        own = and_(Score.criterion_id == criterion.id, Score.position == Case.position)
        return exists().where(own, condition).correlate(Case)


@dataclass(frozen=True)
class CasePage:
    cases: list[Case]
    # By position, then by criterion id.
    scores: dict[int, dict[int, Score]]
    # The position to go on from, or None at the end of the run.
    following: int | None


def page_of_cases(
    session: Session,
    run: Run,
    conditions: list[ColumnElement[bool]],
    start: int = 0,
    size: int = PAGE_SIZE,
) -> CasePage:
    stop = start + SCAN_WINDOW
    window = (Case.run_id == run.id, Case.position >= start, Case.position < stop)
    matching = select(Case).where(*window, *conditions).order_by(Case.position)
    cases = list(session.scalars(matching.limit(size)))
    following = cases[-1].position + 1 if len(cases) == size else stop
    return CasePage(
        cases, scores_of(session, run, cases), following if following < run.case_count else None
    )


def scores_of(session: Session, run: Run, cases: list[Case]) -> dict[int, dict[int, Score]]:
    scores: dict[int, dict[int, Score]] = {case.position: {} for case in cases}
    criteria = [criterion.id for criterion in run.criteria]
    wanted = select(Score).where(Score.criterion_id.in_(criteria), Score.position.in_(scores))
    for score in session.scalars(wanted):
        scores[score.position][score.criterion_id] = score
    return scores
