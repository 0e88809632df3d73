"""Some of a run's cases as a data set, which `secondread run` reads as it is."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, Literal, NamedTuple

import orjson
from pydantic import Field
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from secondread.app.errors import NotFound, Refusal
from secondread.app.files.image_marks import ImageMark, digests_in, replace_marks
from secondread.app.files.image_references import is_image_key
from secondread.app.files.records import SAVED_CONTEXT
from secondread.app.labels.leases import commit_as_shown
from secondread.app.limits import LARGEST_INTEGER
from secondread.app.models import Case, Item, Queue, Run
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.queries import find_queue
from secondread.app.results.compare.differing_cases import Differences
from secondread.app.runs.case_filter import CaseFilter
from secondread.app.runs.criterion_defaults import usual_criterion
from secondread.app.runs.group_fields import NO_GROUPS
from secondread.app.runs.images import find_image
from secondread.app.runs.queries import find_run
from secondread.app.runs.suite import Suite

PAGE = 500
# A page also ends once it is this large, as it soon is with images.
PAGE_BYTES = 20_000_000

Row = dict[str, Any]


class Selection(CaseFilter):
    """A filter, within a queue or a comparison if one is named."""

    queue: int | None = Field(None, gt=0, le=LARGEST_INTEGER)
    baseline: str | None = None
    # In the comparison: where the versions differ, or where the judge and people do.
    between: Literal["versions", "judge_and_people"] = "versions"


class RowPage(NamedTuple):
    cases: list[Row]
    # The position to go on from, or None after the last.
    following: int | None


class DataSet:
    """With no blindfold it is a command's, and local samples count too."""

    def __init__(
        self, session: Session, run: Run, wanted: Selection, blindfold: Blindfold | None = None
    ) -> None:
        self._session = session
        self._run = run
        baseline = find_run(session, run.project, wanted.baseline) if wanted.baseline else None
        # A file with the hidden cases left out would pass for the whole.
        if blindfold and blindfold.hides_figures(run, baseline):
            raise blindfold.refusal()
        criterion = wanted.criterion or usual_criterion(run)
        on_criterion = wanted.model_copy(update={"criterion": criterion})
        self._conditions = on_criterion.conditions(run, with_local=blindfold is None)
        if wanted.queue:
            self._conditions.append(self._in_queue(wanted.queue, blindfold))
        self._compared: list[int] | None = None
        if baseline:
            named = wanted.criterion or (criterion if run.criteria else None)
            self._compared = self._differing(Suite(run, baseline, named), wanted.between)

    def page(self, start: int) -> RowPage:
        rows: list[Row] = []
        size = 0
        matching = select(Case).where(
            Case.run_id == self._run.id, Case.position >= start, ~Case.erased, *self._conditions
        )
        after = None
        if self._compared is not None:
            first = bisect_left(self._compared, start)
            matching = matching.where(Case.position.in_(self._compared[first : first + PAGE]))
            if first + PAGE < len(self._compared):
                after = self._compared[first + PAGE]
        for case in self._session.scalars(matching.order_by(Case.position).limit(PAGE + 1)).all():
            if len(rows) == PAGE or size > PAGE_BYTES:
                return RowPage(rows, case.position)
            rows.append(self._row(case))
            size += len(orjson.dumps(rows[-1]))
        return RowPage(rows, after)

    def _in_queue(self, queue_id: int, blindfold: Blindfold | None) -> ColumnElement[bool]:
        session = self._session
        queue = session.get(Queue, queue_id) if blindfold is None else find_queue(session, queue_id)
        if queue is None or self._run.id not in (queue.run_id, queue.baseline_id):
            raise NotFound(f"Run '{self._run.name}' has no queue {queue_id}.")
        if blindfold:
            blindfold.check_whole_queue(queue)
        commit_as_shown(session, queue)
        return select(Item.id).filter_by(queue_id=queue.id, case_key=Case.key).exists()

    def _differing(self, suite: Suite, between: str) -> list[int]:
        if unfinished := suite.unfinished:
            raise Refusal(f"Run '{unfinished.name}' is {unfinished.state}, so it is not compared.")
        # This refuses two runs that cannot be paired.
        suite.total(self._session)
        differences = Differences(self._session, suite)
        if between == "versions":
            return list(differences.between_versions().tolist())
        return list(differences.between_judge_and_people().tolist())

    def _row(self, case: Case) -> Row:
        metadata = dict(case.fields)
        if digests_in(case.input):
            # The import moved these images into the input, and their paths lead nowhere now.
            metadata = {key: value for key, value in metadata.items() if not is_image_key(key)}
        # In a group of its own, a case is not grouped by a repeated input either.
        if group := case.key if self._run.group_option == NO_GROUPS else case.group:
            metadata["group"] = group
        parts = {"expected": case.expected, SAVED_CONTEXT: case.context}
        parts["metadata"] = metadata or None
        row = {"id": case.key, "input": case.input}
        row |= {name: part for name, part in parts.items() if part is not None}
        return replace_marks(row, self._inline) if digests_in(row) else row

    def _inline(self, mark: ImageMark) -> str:
        image = find_image(self._session, mark.digest, self._run)
        return f"![{mark.description}]({image.data_url})" if image else str(mark)


def every_row(page_at: Callable[[int], RowPage]) -> Iterator[Row]:
    start: int | None = 0
    while start is not None:
        rows, start = page_at(start)
        yield from rows


def write_data_set(rows: Iterable[Row], stream: BinaryIO) -> int:
    """Write JSONL, and count the cases."""
    count = 0
    for row in rows:
        stream.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
        count += 1
    if not count:
        raise Refusal("No case matches, so there is no data set to save.")
    return count
