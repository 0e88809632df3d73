"""The event log of OpenAI's evals framework (oaieval): a case is the events of one sample."""

from collections.abc import Iterator
from typing import Any

from secondread.app.files.case_parts import step
from secondread.app.files.cells import id_text
from secondread.app.files.exports.common import Export, measured, optional_text, settled
from secondread.app.files.records import CaseRecord, RunRecord, ScoreRecord
from secondread.app.files.run_cases import error_text


def recognises(record: dict[str, Any]) -> bool:
    is_spec = isinstance(record.get("spec"), dict) and "eval_name" in record["spec"]
    return is_spec or "final_report" in record or {"event_id", "sample_id"} <= record.keys()


def read(export: Export) -> Iterator[RunRecord]:
    spec: dict[str, Any] = {}
    finished = False
    samples: dict[str, list[dict[str, Any]]] = {}
    for line in export.lines():
        if "spec" in line:
            spec = line["spec"]
        elif "final_report" in line:
            finished = True
        elif line["sample_id"] is not None:
            samples.setdefault(id_text(line["sample_id"]), []).append(line)
    kind = ((spec.get("run_config") or {}).get("eval_spec") or {}).get("cls", "")
    # A model-graded eval is graded by its last completion function.
    is_graded = kind.startswith("evals.elsuite.modelgraded.")
    judge = (spec.get("completion_fns") or [None])[-1] if is_graded else None
    deterministic = kind.startswith("evals.elsuite.basic.")
    cases = [_case(name, events, judge, deterministic) for name, events in samples.items()]
    yield RunRecord(cases, "COMPLETE" if finished else "PARTIAL")


def _case(
    sample_id: str, events: list[dict[str, Any]], judge: str | None, deterministic: bool
) -> CaseRecord:
    case = CaseRecord(sample_id, None)
    reason = None
    for event in sorted(events, key=lambda event: event.get("event_id", 0)):
        kind = event["type"]
        data = event["data"]
        values = {}
        if kind == "sampling" and case.input is None:
            case.input = data["prompt"]
            case.output = _sampled(data)
        elif kind == "sampling":
            reason = optional_text(_sampled(data)) if judge else None
        elif kind == "match":
            case.expected = data.get("expected")
            case.output = _sampled(data) if case.output is None else case.output
            values = {"correct": data["correct"]}
        elif kind == "metrics":
            values = {key: data[key] for key in data if isinstance(data[key], int | float)}
            case.metadata |= {key: data[key] for key in data if isinstance(data[key], str)}
            # The framework gives the lowest score when it cannot read the judge's reply.
            if data.get("choice") == "__invalid__":
                values = dict.fromkeys(values)
        elif kind == "function_call":
            call = step(data["name"], data.get("arguments"), data.get("return_value"))
            case.steps = [*(case.steps or []), call]
        elif kind == "error":
            case.error = error_text(data) or "The eval recorded an error."
        for name, value in values.items():
            case.scores[name] = ScoreRecord(
                value=measured(value),
                judge=judge,
                judge_version=None,
                reason=reason,
                deterministic=deterministic,
            )
    if case.input is None:
        case.input = ""
    return settled(case)


def _sampled(data: dict[str, Any]) -> Any:
    sampled = data.get("sampled")
    return sampled[0] if isinstance(sampled, list) and len(sampled) == 1 else sampled
