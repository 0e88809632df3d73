"""Langfuse's traces, observations and scores, from its tables, its API or its bucket exports."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

import orjson

from secondread.app.errors import Refusal
from secondread.app.files.cells import id_text, name_key
from secondread.app.files.exports.common import Export, optional_text
from secondread.app.files.exports.remarks import Remark
from secondread.app.files.exports.trace_scores import Rating
from secondread.app.files.exports.traces import Kind, Span, cases_of, unpacked
from secondread.app.files.records import RunRecord

_KINDS = {
    "GENERATION": Kind.MODEL,
    "TOOL": Kind.TOOL,
    "RETRIEVER": Kind.RETRIEVER,
    "EMBEDDING": Kind.AID,
    "GUARDRAIL": Kind.AID,
    "EVENT": Kind.AID,
    "EVALUATOR": Kind.EVALUATOR,
}
# A score that came by the API may be anyone's.
_RATERS: dict[str, Literal["model", "person"]] = {"EVAL": "model", "ANNOTATION": "person"}
_METADATA = {
    "sessionid": "session_id",
    "userid": "user_id",
    "environment": "environment",
    "release": "release",
    "version": "version",
    "tags": "tags",
}
# Any other list in a table's row is the values of the score that names its column.
_OWN_LISTS = frozenset(
    {"input", "output", "metadata", "tags", "tracetags", "comments", "scores", "observations"}
    | {"toolcalls", "toolcallnames", "tooldefinitions", "corrections"}
)
_NESTED = ("data", "trace", "traces", "observations", "scores")

# Tables and the API write traceId where buckets have trace_id, so rows go by `name_key`.
_Row = dict[str, Any]


def recognises(record: dict[str, Any]) -> bool:
    return any(map(_row_kind, map(_by_name_key, _rows(record))))


def read(export: Export) -> Iterator[RunRecord]:
    traces: dict[str, list[Span]] = {}
    scores = {}
    columns = []
    for written in (row for record in export.records() for row in _rows(record)):
        row = _by_name_key(written)
        kind = _row_kind(row)
        if kind is None:
            raise KeyError("traceId")
        if kind == "score":
            scores[row["id"]] = row
        # Langfuse traces its own evaluators, in environments of this name.
        elif str(row.get("environment")).startswith("langfuse-llm-as-a-judge"):
            export.remarks.leave_out("row", "of Langfuse's own evaluators")
        else:
            trace_id = id_text(row["id" if kind == "trace" else "traceid"])
            span = _trace(row) if kind == "trace" else _observation(row)
            traces.setdefault(trace_id, []).append(span)
            columns.append((trace_id, span, _score_columns(written)))
    if scores and not traces:
        raise Refusal(
            f"{export.filename} holds Langfuse's scores, but not the traces that they rate.",
            ["Export the traces or observations too, and import one ZIP of all the files."],
        )
    scored = _place_scores(list(scores.values()), traces, export)
    for trace_id, span, ratings in columns:
        # A score's own row says who gave it, which a column does not.
        span.ratings += (rating for rating in ratings if (trace_id, rating.name) not in scored)
    for spans in traces.values():
        _hang_on_the_trace(spans)
    cases = list(cases_of(traces, export.remarks))
    for case in cases:
        if "@@@langfuseMedia:" in str([case.input, case.output, case.context, case.steps]):
            export.remarks.add(case.id, [Remark.MEDIA_ELSEWHERE])
    yield RunRecord(cases)


def _rows(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The record, if it is a row, and those that a download or a page of the API has within."""
    inner = [record.get(key) for key in _NESTED]
    rows = [row for one in inner for row in (one if isinstance(one, list) else [one])]
    if "id" in map(name_key, record) and "traces" not in record:
        yield record
    for row in rows:
        if isinstance(row, dict) and "id" in row:
            yield from _rows(row)


def _by_name_key(row: dict[str, Any]) -> _Row:
    # Reversed, because a score named "Name" or "user id" comes after the row's own fields.
    return {name_key(key): value for key, value in reversed(row.items())}


def _row_kind(row: _Row) -> str | None:
    if {"traceid", "source", "datatype"} <= row.keys():
        return "score"
    if {"traceid", "type", "starttime"} <= row.keys():
        return "observation"
    is_trace = "timestamp" in row and bool(row.keys() & {"bookmarked", "htmlpath", "public"})
    return "trace" if is_trace and "tags" in row else None


def _trace(row: _Row) -> Span:
    span = _span(row, "", None, Kind.TASK, row["timestamp"])
    # A trace's level is that of its worst observation, from which it may have recovered.
    if span.output is not None:
        span.error = None
    return span


def _observation(row: _Row) -> Span:
    parent = optional_text(row.get("parentobservationid"))
    kind = _KINDS.get(row["type"], Kind.TASK)
    span = _span(row, id_text(row["id"]), parent, kind, row["starttime"])
    span.may_be_root = parent == f"t-{row['traceid']}" or row.get("isrootobservation") is True
    return span


def _span(row: _Row, span_id: str, parent: str | None, kind: Kind, start: Any) -> Span:
    span = Span(
        id=span_id,
        parent=parent,
        kind=kind,
        name=str(row.get("name") or ""),
        start=str(start).replace("T", " "),
    )
    span.input = _payload(row.get("input"))
    span.output = _payload(row.get("output"))
    if row.get("level") == "ERROR":
        span.error = str(row.get("statusmessage") or "Langfuse recorded an error.")
    if isinstance(metadata := _payload(row.get("metadata")), dict):
        span.metadata = dict(metadata)
    span.metadata |= {ours: _payload(row[key]) for key, ours in _METADATA.items() if row.get(key)}
    return span


def _payload(written: Any) -> Any:
    """Exports write nothing as a blank or null, and may wrap text or JSON in a JSON string."""
    while isinstance(written, str) and written.startswith('"'):
        unwrapped = None
        with suppress(orjson.JSONDecodeError):
            unwrapped = orjson.loads(written)
        if unwrapped is None:
            break
        written = unwrapped
    return None if written in ("", "null") else unpacked(written)


def _hang_on_the_trace(spans: list[Span]) -> None:
    """The trace's own row, where there is one, stands around its observations."""
    for trace in (span for span in spans if span.id == ""):
        trace.start = min(span.start for span in spans)
        for span in spans:
            if span.id and (span.parent is None or span.may_be_root):
                span.parent = ""


def _score_columns(written: dict[str, Any]) -> list[Rating]:
    columns = {key: unpacked(written[key]) for key in written if name_key(key) not in _OWN_LISTS}
    return [
        Rating(name, value)
        for name, values in columns.items()
        if isinstance(values, list)
        for value in values
    ]


def _place_scores(
    scores: list[_Row], traces: dict[str, list[Span]], export: Export
) -> set[tuple[str, str]]:
    """Gives each score to its span, and returns the trace and name of those that had one."""
    placed = set()
    for row in scores:
        spans = traces.get(row["traceid"] or "")
        if not spans:
            export.remarks.leave_out(
                "score", "of a session, a data set or a trace that is not here"
            )
            continue
        rated = optional_text(row.get("observationid"))
        span = next((span for span in spans if span.id == rated), None)
        value = row.get("value")
        if row["datatype"] not in ("NUMERIC", "BOOLEAN"):
            value = row.get("stringvalue") or value
        rating = Rating(
            row["name"], value, _RATERS.get(row["source"]), optional_text(row.get("comment"))
        )
        if span is None and rated:
            # What it rates is not known, so it must not pass for a score of the answer.
            rating = rating._replace(name=f"observation {rating.name}")
        (span or spans[0]).ratings.append(rating._replace(is_of_the_trace=span is None))
        placed.add((row["traceid"], row["name"]))
    return placed
