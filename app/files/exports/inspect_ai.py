"""Inspect AI's logs, as .json or .eval: a run per epoch."""

from collections.abc import Iterable, Iterator
from typing import Any

from app.errors import Refusal
from app.files import sources
from app.files.cells import id_text
from app.files.exports.common import Export, measured, optional_text, settled
from app.files.json_records import json_document
from app.files.records import CaseRecord, RunRecord, ScoreRecord
from app.files.run_cases import error_text, score_value

MAX_SAMPLE_BYTES = 100_000_000

_STATES = {"success": "COMPLETE", "cancelled": "CANCELLED", "error": "RUN_ERROR"}
_PARTIAL_CREDIT = 0.5
_GRADES: dict[str, bool | float] = {"C": True, "I": False, "N": False, "P": _PARTIAL_CREDIT}
_DETERMINISTIC = {"match", "includes", "pattern", "answer", "choice", "exact", "f1", "math"}


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("eval"), dict) and "task" in record["eval"]


def read(export: Export) -> Iterator[RunRecord]:
    if sources.is_archive(export.stream):
        log, samples = _unpacked(export)
    else:
        log = export.document()
        samples = log.get("samples") or []
    settings = log["eval"]
    epochs: dict[int, list[CaseRecord]] = {}
    for sample in samples:
        epochs.setdefault(sample.get("epoch", 1), []).append(_case(sample, settings))
    _grade_alike([case for cases in epochs.values() for case in cases])
    order = (settings.get("dataset") or {}).get("sample_ids") or []
    places = {str(sample_id): place for place, sample_id in enumerate(order)}
    for epoch, cases in sorted(epochs.items()):
        cases.sort(key=lambda case: places.get(case.id, len(places)))
        yield RunRecord(cases, _STATES.get(log.get("status", ""), "PARTIAL"), f"epoch{epoch}")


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


def _case(sample: dict[str, Any], settings: dict[str, Any]) -> CaseRecord:
    attachments = sample.get("attachments") or {}

    def text(content: Any) -> str:
        if isinstance(content, list):
            return "\n".join(
                text(part["text"]) if part["type"] == "text" else f"[{part['type']}]"
                for part in content
                if part["type"] != "reasoning"
            )
        if content.startswith("attachment://"):
            return str(attachments.get(content.removeprefix("attachment://"), content))
        return str(content)

    asked = sample["input"]
    choices = (sample.get("output") or {}).get("choices")
    case = CaseRecord(
        id_text(sample["id"]),
        text(asked)
        if isinstance(asked, str)
        else [{"role": turn["role"], "content": text(turn["content"])} for turn in asked],
        text(choices[0]["message"]["content"]) if choices else None,
        sample.get("target") or None,
        error_text(sample.get("error")),
        dict(sample.get("metadata") or {}),
    )
    if sample.get("choices"):
        case.metadata["choices"] = sample["choices"]
    for scorer, score in (sample.get("scores") or {}).items():
        value = score["value"]
        named = (
            {f"{scorer}.{key}": value[key] for key in value} if isinstance(value, dict) else None
        )
        for name, grade in (named or {scorer: value}).items():
            try:
                case.scores[name] = _score(scorer, grade, score.get("explanation"), settings)
            except ValueError:
                case.metadata[name] = grade
    # A sample that was scored without a reply, such as one that hit its limit, did not error.
    if case.output is None and case.scores:
        case.output = (sample.get("output") or {}).get("completion") or ""
    return settled(case)


def _score(scorer: str, grade: Any, reason: Any, settings: dict[str, Any]) -> ScoreRecord:
    if isinstance(grade, float):
        value = measured(grade)
    else:
        value = (
            _GRADES[grade] if isinstance(grade, str) and grade in _GRADES else score_value(grade)
        )
    score = ScoreRecord(value, reason=optional_text(reason), scale=(0, 1) if grade == "P" else None)
    # A scorer that is used twice is logged as match and match1.
    score.deterministic = scorer in _DETERMINISTIC or (
        scorer[:-1] in _DETERMINISTIC and scorer[-1].isdigit()
    )
    if scorer.startswith("model_graded"):
        options = {one["name"]: one.get("options") for one in settings.get("scorers") or []}
        model = (options.get(scorer) or {}).get("model")
        model = model or (settings.get("model_roles") or {}).get("grader") or settings.get("model")
        score.judge = optional_text(model.get("model") if isinstance(model, dict) else model)
    return score


def _grade_alike(cases: list[CaseRecord]) -> None:
    """Where a scorer gives partial credit, its C and I are 1 and 0, as in Inspect's accuracy."""
    scores = [(name, score) for case in cases for name, score in case.scores.items()]
    numeric = {name for name, score in scores if score.value not in (None, 0, 1)}
    scales = {name: score.scale for name, score in scores if score.scale}
    for name, score in scores:
        if name in numeric and score.value is not None:
            score.value, score.scale = float(score.value), scales.get(name)
