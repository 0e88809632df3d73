"""The cases' own content, set beside the rows of an export."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.models import Case, Queue

_OF_THE_ANSWER = {"output": Case.output, "context": Case.context, "steps": Case.steps}
_OF_THE_CASE = {"input": Case.input, "expected": Case.expected, "metadata": Case.fields}
_ROWS_AT_ONCE = 500


def with_content(
    session: Session, queue: Queue, columns: list[str], rows: Iterator[Sequence[Any]]
) -> tuple[list[str], Iterator[Sequence[Any]]]:
    """Each row starts with its case's id."""
    sources = [(queue.run_id, _OF_THE_CASE | _OF_THE_ANSWER)]
    if queue.baseline_id:
        renamed = {f"baseline_{name}": column for name, column in _OF_THE_ANSWER.items()}
        sources.append((queue.baseline_id, renamed))

    def longer_rows() -> Iterator[Sequence[Any]]:
        while batch := [list(row) for row in islice(rows, _ROWS_AT_ONCE)]:
            keys = {row[0] for row in batch}
            for run_id, parts in sources:
                wanted = select(Case.key, *parts.values()).where(Case.run_id == run_id)
                found = session.execute(wanted.where(Case.key.in_(keys)))
                content = {key: cells for key, *cells in found}
                for row in batch:
                    row += content[row[0]]
            yield from batch

    added = [name for _, parts in sources for name in parts]
    return columns + [f"case.{name}" if name in columns else name for name in added], longer_rows()
