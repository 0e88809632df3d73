"""DeepEval's saved test run."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from app.files.cells import id_text
from app.files.exports.common import (
    Export,
    UniqueNames,
    measured,
    optional_text,
    overall,
    settled,
    verdict_of,
)
from app.files.records import CaseRecord, RunRecord, ScoreRecord
from app.files.run_columns import criterion_name

_DETERMINISTIC = ("exact_match", "pattern_match", "tool_correctness", "json_correctness")


def recognises(record: dict[str, Any]) -> bool:
    return "testRunData" in record or "testCases" in record


def read(export: Export) -> Iterator[RunRecord]:
    document = export.document()
    run = document.get("testRunData", document)
    tests = [*run["testCases"], *(run.get("conversationalTestCases") or [])]
    tests.sort(key=lambda test: test.get("order") or 0)
    ids = UniqueNames()
    yield RunRecord([_case(ids(id_text(test["name"])), test) for test in tests])


def _case(case_id: str, test: dict[str, Any]) -> CaseRecord:
    if "turns" in test:
        turns = [{"role": turn["role"], "content": turn["content"]} for turn in test["turns"]]
        case = CaseRecord(case_id, turns[:-1], turns[-1]["content"], test.get("expectedOutcome"))
    else:
        case = CaseRecord(
            case_id, test["input"], test.get("actualOutput"), test.get("expectedOutput")
        )
    case.metadata = dict(test.get("additionalMetadata") or test.get("metadata") or {})
    case.metadata |= {key: test[key] for key in ("context", "retrievalContext") if test.get(key)}
    checks, names = [], UniqueNames()
    for metric in test.get("metricsData") or []:
        name = names(criterion_name(metric["name"].removesuffix("[GEval]")))
        broke = metric.get("error")
        judge = optional_text(metric.get("evaluationModel"))
        check = ScoreRecord(
            None if broke else measured(metric["success"]),
            judge=judge,
            reason=optional_text(broke or metric.get("reason")),
            deterministic=name in _DETERMINISTIC and not judge,
        )
        checks.append(check)
        case.scores[name] = check
        number = None if broke else measured(metric.get("score"))
        if number is not None and 0 <= number <= 1:
            case.scores[f"{name}_score"] = replace(check, value=float(number), scale=(0, 1))
    if checks:
        case.scores["success"] = overall(checks, verdict_of(test["success"]))
    return settled(case)
