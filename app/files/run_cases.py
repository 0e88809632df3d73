"""One record of a run file, a JSON object or a table's row, as a case."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import orjson

from secondread.app.files.case_ids import InputIds, joined_id
from secondread.app.files.case_parts import as_steps
from secondread.app.files.cells import (
    NO_VALUE,
    Problems,
    id_text,
    is_missing,
    name_key,
    quoted,
)
from secondread.app.files.grades import LetterGrades
from secondread.app.files.json_records import has_too_many_parts, written_out
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.files.rows import Styled, Unreadable
from secondread.app.files.run_columns import Field, field_of, value_at
from secondread.app.files.score_values import described_score, score_value

_NO_ERROR = NO_VALUE | {"false", "0"}
_ROUNDED_ID = re.compile(r"[0-9][.,][0-9]+[Ee]\+[1-9][0-9]")
_MAX_REMEMBERED_KEYS = 10_000


class CaseBuilder:
    """Turns a file's records into cases.

    `id_parts` are the columns of an id that has several. `made_ids` names cases with none.
    """

    def __init__(
        self,
        mapped: Mapping[str, Field],
        problems: Problems,
        is_table: bool,
        grades: LetterGrades,
        id_parts: Sequence[str] = (),
        made_ids: InputIds | None = None,
    ) -> None:
        self._mapped = mapped
        self._problems = problems
        self._is_table = is_table
        self._grades = grades
        self._id_parts = id_parts
        self._made_ids = made_ids
        self._fields = dict(mapped)
        self._paths = [] if is_table else [column for column in mapped if "." in column]

    def build(self, row: int, record: dict[str, Any]) -> CaseRecord:
        for path in self._paths:
            _lift(record, path)
        own: dict[str, Any] = {}
        metadata: dict[str, Any] = {}
        parts: dict[str, dict[str, Any]] = {}
        for column, value in record.items():
            field, name = self._fields.get(column) or self._field(column)
            if not name:
                if field in own:
                    self._problems.add(row, f"has {quoted(field)} twice")
                own[field] = value
            elif field != "metadata":
                parts.setdefault(name, {})["value" if field == "score" else field] = value
            elif value != "" or not self._is_table:
                metadata[name] = value
        if self._is_table:
            self._read_cells(row, own)
        else:
            self._read_numbers(row, own)
        if "context" in own or "steps" in own:
            self._keep_namesakes(own, metadata)
        if "metadata" in own:
            metadata |= self._object(row, "metadata", own["metadata"])
        written = self._object(row, "scores", own["scores"]) if "scores" in own else {}
        if parts:
            self._add_score_columns(parts, written, metadata)
        return CaseRecord(
            id=self._id(row, record, own),
            input=own.get("input"),
            output=own.get("output"),
            expected=own.get("expected"),
            error=case_error(own["error"]) if "error" in own else None,
            metadata=metadata,
            scores=self._scores(row, written),
            context=own.get("context"),
            steps=own.get("steps"),
        )

    def _keep_namesakes(self, own: dict[str, Any], metadata: dict[str, Any]) -> None:
        """A `context` that is a length, or `steps` that are a count or a recipe, are metadata."""
        if isinstance(own.get("context"), int | float):
            metadata["context"] = own.pop("context")
        if ("steps", "") not in self._mapped.values():
            try:
                as_steps(own.get("steps"))
            except ValueError:
                metadata["steps"] = own.pop("steps")
        elif isinstance(own.get("steps"), str) and is_missing(own["steps"]):
            own["steps"] = None

    def _add_score_columns(
        self, parts: dict[str, dict[str, Any]], written: dict[str, Any], metadata: dict[str, Any]
    ) -> None:
        """Join score.NAME, judge.NAME and the like. A judge of no score is only metadata."""
        for name, part in _by_criterion(parts, written).items():
            if "value" in part and not isinstance(part["value"], dict):
                written[name] = part
                continue
            known = part.pop("value") if "value" in part else written.get(name)
            if name in written or known is not None or self._is_scored(name):
                written[name] = (known if isinstance(known, dict) else {"value": known}) | part
            else:
                metadata |= {f"{key}.{name}": value for key, value in part.items()}

    def _id(self, row: int, record: dict[str, Any], own: dict[str, Any]) -> str:
        try:
            if self._id_parts:
                return joined_id(id_text(value_at(record, part)) for part in self._id_parts)
            if self._made_ids is not None and "id" not in own:
                return self._made_ids.make(own.get("input"))
            return id_text(own.get("id"))
        except ValueError as error:
            self._problems.add(row, f"the id {error}")
            return f"{self._problems.unit} {row}"

    def _is_scored(self, criterion: str) -> bool:
        return ("score", criterion) in self._fields.values()

    def _field(self, column: str) -> Field:
        field = field_of(column)
        # A column named like a field gives way to the one that was mapped to that field.
        if field in self._mapped.values():
            field = "metadata", column
        if len(self._fields) < _MAX_REMEMBERED_KEYS:
            self._fields[column] = field
        return field

    def _read_cells(self, row: int, own: dict[str, Any]) -> None:
        """A table has no null, and holds JSON as text."""
        if _ROUNDED_ID.fullmatch(own.get("id", "")):
            self._problems.add(
                row,
                f"the id {quoted(own['id'])} was rounded by a spreadsheet. "
                "Format the column as text, and enter the ids again",
            )
        if "error" in own and case_error(own["error"]) is None:
            del own["error"]
        for field, text in own.items():
            if type(text) is Styled and field not in ("id", "error"):
                own[field] = text.shown
                if type(text.shown) is Unreadable:
                    self._problems.add(row, f"the {field} {text.shown}")
            if not text and (field != "output" or "error" in own):
                own[field] = None
            elif text[:1] in ("[", "{") and field not in ("id", "error"):
                if has_too_many_parts(text):
                    continue
                if field in ("context", "steps"):
                    own[field] = written_out(text)
                    continue
                with suppress(orjson.JSONDecodeError):
                    content = orjson.loads(text)
                    if field in ("metadata", "scores") or _is_chat(content):
                        own[field] = content

    def _read_numbers(self, row: int, own: dict[str, Any]) -> None:
        """pandas writes NaN for a blank, and orjson rounds a whole number of over 64 bits."""
        for field, value in own.items():
            if type(value) is not float:
                continue
            if math.isnan(value):
                own[field] = None
            elif abs(value) >= 2**63 and field != "id":
                self._problems.add(row, f"the {field} is too large a number. Put it in quotes")

    def _object(self, row: int, field: str, value: Any) -> dict[str, Any]:
        if type(value) is dict:
            return value
        if value not in (None, "", []):
            self._problems.add(row, f"{quoted(field)} must be a JSON object, in {{ and }}")
        return {}

    def _scores(self, row: int, written: dict[str, Any]) -> dict[str, ScoreRecord]:
        scores = {}
        for name, score in written.items():
            try:
                scores[name] = self._score(name, score)
            except ValueError as error:
                self._problems.add(row, f"the score {quoted(name)}: {error}")
                scores[name] = ScoreRecord(None)
        return scores

    def _score(self, name: str, written: Any) -> ScoreRecord:
        if type(written) is not dict:
            return self._grades.read(name, written) or ScoreRecord(score_value(written))
        graded = self._grades.read(name, written.get("value"))
        if graded is None:
            return described_score(written)
        scale = written.get("scale") or graded.scale
        return described_score(written | {"value": graded.value, "scale": scale})


def _lift(record: dict[str, Any], path: str) -> None:
    """Make a path such as reply.text a key. A score is moved, so that it is not read twice."""
    outer, _, name = path.partition(".")
    if name_key(outer) == "scores" and isinstance(record.get(outer), dict):
        if name in record[outer]:
            record[path] = record[outer].pop(name)
    else:
        record[path] = value_at(record, path)


def _by_criterion(
    parts: dict[str, dict[str, Any]], written: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """judge.correct belongs with score.Correct."""
    for name in [name for name in parts if "value" not in parts[name] and name not in written]:
        scored = [*written, *(one for one in parts if "value" in parts[one])]
        if twin := next((one for one in scored if name_key(one) == name_key(name)), None):
            parts.setdefault(twin, {}).update(parts.pop(name))
    return parts


def error_text(error: Any) -> str | None:
    if isinstance(error, dict):
        error = error.get("message") or error
    return (str(error).strip() or None) if error else None


def case_error(written: Any) -> str | None:
    """The error that a cell reports.

    None for the words that files have where nothing went wrong.
    """
    text = error_text(written)
    return None if text and text.casefold() in _NO_ERROR else text


def _is_chat(content: Any) -> bool:
    is_list = isinstance(content, list) and bool(content)
    return is_list and all(isinstance(turn, dict) and "role" in turn for turn in content)
