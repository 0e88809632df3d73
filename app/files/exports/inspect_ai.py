"""Inspect AI's logs, as .json or .eval: a run per epoch, or one of them all."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from secondread.app.errors import Refusal
from secondread.app.files import sources
from secondread.app.files.cells import quoted
from secondread.app.files.exports.common import (
    Export,
    digest,
    group_repeats,
    measured,
    optional_text,
    settled,
)
from secondread.app.files.exports.inspect_samples import unscored_case
from secondread.app.files.exports.inspect_scorers import Scorers
from secondread.app.files.exports.remarks import Remarks
from secondread.app.files.json_records import json_document
from secondread.app.files.records import CaseRecord, RunRecord, ScoreRecord
from secondread.app.files.score_values import score_value
from secondread.app.wording import counted

MAX_SAMPLE_BYTES = 100_000_000

_STATES = {"success": "COMPLETE", "cancelled": "CANCELLED", "error": "RUN_ERROR"}
_PARTIAL_CREDIT = 0.5
_GRADES: dict[str, bool | float] = {"C": True, "I": False, "N": False, "P": _PARTIAL_CREDIT}
_NOT_GRADED = ("grader_failed", "scoring_failed", "excluded")


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("eval"), dict) and "task" in record["eval"]


def read(export: Export) -> Iterator[RunRecord]:
    if sources.is_archive(export.stream):
        log, samples = _unpacked(export)
    else:
        log = export.document()
        samples = log.get("samples") or []
    reader = _Samples(log, export.remarks)
    epochs: dict[int, list[CaseRecord]] = {}
    for sample in samples:
        epochs.setdefault(sample.get("epoch", 1), []).append(reader.case(sample))
    reader.finish()
    _grade_alike([case for cases in epochs.values() for case in cases])
    order = (log["eval"].get("dataset") or {}).get("sample_ids") or []
    places = {str(sample_id): place for place, sample_id in enumerate(order)}
    for cases in epochs.values():
        cases.sort(key=lambda case: places.get(case.id, len(places)))
    state = _STATES.get(log.get("status", ""), "PARTIAL")
    if export.options.merge and len(epochs) > 1:
        yield RunRecord(_merged(epochs), state, notes=reader.notes)
        return
    for epoch, cases in sorted(epochs.items()):
        yield RunRecord(cases, state, f"epoch{epoch}", notes=reader.notes)


def _merged(epochs: dict[int, list[CaseRecord]]) -> list[CaseRecord]:
    numbered = [(epoch, case) for epoch, cases in sorted(epochs.items()) for case in cases]
    cases = [case for _, case in numbered]
    # Samples that ask the same are one group too, unless all do: then something else varies.
    asked = [digest([case.input, case.expected]) for case in cases]
    group_repeats(cases, asked if len(set(asked)) > 1 else [case.id for case in cases])
    for epoch, case in numbered:
        case.id = f"{case.id}-epoch{epoch}"
    return cases


def _unpacked(export: Export) -> tuple[Any, Iterable[Any]]:
    archive = sources.open_archive(export.stream, export.filename)

    def member(name: str) -> Any:
        if (size := archive.getinfo(name).file_size) > MAX_SAMPLE_BYTES:
            raise Refusal(f"{export.filename} has a sample over the limit of 100 MB.")
        with sources.archive_faults(export.filename), archive.open(name) as part:
            return json_document(part.read(size), export.filename)

    # A sample that was retried is in the archive twice, and its name gives the later one.
    names = dict.fromkeys(archive.namelist())
    # The header is written last, so a log that was cut off has only its journal.
    header = next((name for name in ("header.json", "_journal/start.json") if name in names), None)
    if header is None:
        raise KeyError("header.json")
    samples = (name for name in names if name.startswith("samples/") and name.endswith(".json"))
    return member(header), map(member, samples)


class _Samples:
    """Reads samples one by one. Only the whole log shows who graded, so `finish` says that."""

    def __init__(self, log: dict[str, Any], remarks: Remarks) -> None:
        self._remarks = remarks
        self._scorers = Scorers(log)
        self._scores: list[tuple[str, ScoreRecord]] = []
        self._unread: Counter[str] = Counter()
        self._invalidated = 0
        self.notes: list[str] = []

    def case(self, sample: dict[str, Any]) -> CaseRecord:
        case = unscored_case(sample, self._remarks)
        completion = (sample.get("output") or {}).get("completion")
        self._scorers.observe(sample, completion or case.output or "")
        invalidation = sample.get("invalidation")
        if invalidation:
            self._invalidated += 1
            case.metadata["invalidated"] = invalidation.get("reason") or True
        for scorer, written in (sample.get("scores") or {}).items():
            for name, grade in _grades(scorer, written["value"]).items():
                try:
                    score = _score(grade, written)
                except ValueError:
                    case.metadata[name] = grade
                    self._unread[name] += 1
                    continue
                if invalidation:
                    score.value = None
                case.scores[name] = score
                self._scores.append((scorer, score))
        # A sample that was scored without a reply, such as one that hit its limit, did not error.
        if case.output is None and case.scores:
            case.output = completion or ""
        return settled(case)

    def finish(self) -> None:
        for scorer, score in self._scores:
            self._scorers.attribute(scorer, score)
        if self._invalidated:
            samples = counted(self._invalidated, "invalidated sample")
            self.notes.append(f"The log has {samples}, whose scores count as missing.")
        for name, count in self._unread.items():
            self.notes.append(
                f"The log has {counted(count, 'value')} of {quoted(name)} with no grade or number, "
                "kept as metadata."
            )


def _grades(scorer: str, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {f"{scorer}.{key}": grade for key, grade in value.items()}
    return {scorer: value}


def _score(grade: Any, written: dict[str, Any]) -> ScoreRecord:
    reason = optional_text(written.get("explanation"))
    # Older versions give I where the grader's reply held no grade.
    has_no_grade = (reason or "").startswith("Grade not found in model output")
    if written.get("reason") in _NOT_GRADED or (has_no_grade and not written.get("history")):
        return ScoreRecord(None, reason=reason)
    if isinstance(grade, float):
        value = measured(grade)
    else:
        value = (
            _GRADES[grade] if isinstance(grade, str) and grade in _GRADES else score_value(grade)
        )
    return ScoreRecord(value, reason=reason, scale=(0, 1) if grade == "P" else None)


def _grade_alike(cases: list[CaseRecord]) -> None:
    """Where a scorer gives partial credit, its C and I are 1 and 0, as in Inspect's accuracy."""
    scores = [(name, score) for case in cases for name, score in case.scores.items()]
    numeric = {name for name, score in scores if score.value not in (None, 0, 1)}
    scales = {name: score.scale for name, score in scores if score.scale}
    for name, score in scores:
        if name in numeric and score.value is not None:
            score.value = float(score.value)
            score.scale = scales.get(name)
