"""DeepEval's saved test run."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from secondread.app.files.case_parts import as_passages, step
from secondread.app.files.cells import id_text
from secondread.app.files.exports.common import (
    Export,
    UniqueNames,
    measured,
    optional_text,
    overall,
    settled,
    verdict_of,
)
from secondread.app.files.exports.messages import split_conversation
from secondread.app.files.exports.remarks import Remark, Remarks
from secondread.app.files.records import CaseRecord, RunRecord, ScoreRecord
from secondread.app.files.run_columns import criterion_name

# DeepEval's own checks in code, each with how its reasons begin. A team's metric can take any name.
_CHECKS = {
    "Exact Match": "The actual and expected outputs",
    "Pattern Match": "The actual output",
    "Tool Correctness": "",
    "Json Correctness": "",
}
_MEDIA = re.compile(r"\[DEEPEVAL:(IMAGE|PDF):(\w+)\]")
_SIGNS_OF_A_MODEL = ("evaluationModel", "evaluationCost", "inputTokenCount")


def recognises(record: dict[str, Any]) -> bool:
    return "testRunData" in record or "testCases" in record


def read(export: Export) -> Iterator[RunRecord]:
    document = export.document()
    run = document.get("testRunData", document)
    tests = [*run["testCases"], *(run.get("conversationalTestCases") or [])]
    tests.sort(key=lambda test: test.get("order") or 0)
    ids = UniqueNames()
    cases = [_case(ids(id_text(test["name"])), test, export) for test in tests]
    _drop_broken_scales(cases)
    _drop_verdicts_never_given(cases)
    yield RunRecord(cases)


def _case(case_id: str, test: dict[str, Any], export: Export) -> CaseRecord:
    case = _unscored_case(case_id, test, export.remarks)
    checks = []
    names = UniqueNames()
    for metric in test.get("metricsData") or []:
        name = names(criterion_name(metric["name"].removesuffix("[GEval]")))
        check = _check(metric)
        export.declare(name, check)
        case.scores[name] = check
        # Neither a flaky metric nor one that only scores decides the test.
        if not metric.get("flaky") and metric.get("success") is not None:
            checks.append(check)
        number = None if metric.get("error") else measured(metric.get("score"))
        value = None if number is None else float(number)
        case.scores[f"{name}_score"] = replace(check, value=value, scale=(0, 1))
    if checks:
        case.scores["success"] = overall(checks, verdict_of(test.get("success")))
    return settled(case)


def _unscored_case(case_id: str, test: dict[str, Any], remarks: Remarks) -> CaseRecord:
    def shown(text: Any) -> Any:
        return _MEDIA.sub(image, text) if isinstance(text, str) else text

    def image(mark: re.Match[str]) -> str:
        media = (test.get("imagesMapping") or {}).get(mark[2]) or {}
        if mark[1] == "IMAGE" and media.get("dataBase64"):
            return f"![](data:{media['mimeType']};base64,{media['dataBase64']})"
        if mark[1] == "IMAGE" and str(media.get("url")).startswith("http"):
            return f"![]({media['url']})"
        remarks.add(case_id, [Remark.MEDIA_ELSEWHERE if mark[1] == "IMAGE" else Remark.MEDIA])
        return f"[{mark[1].lower()}]"

    if "turns" in test:
        turns = [{"role": one["role"], "content": shown(one["content"])} for one in test["turns"]]
        exchange = split_conversation(turns)
        case = CaseRecord(case_id, exchange.asked, exchange.answer, test.get("expectedOutcome"))
        remarks.add(case_id, exchange.remarks)
    else:
        case = CaseRecord(case_id, shown(test["input"]), shown(test.get("actualOutput")))
        case.expected = shown(test.get("expectedOutput"))
    # A conversation's metrics rate all its turns, so the case has the work of them all.
    parts = test.get("turns") or [test]
    retrieved = [text for part in parts for text in part.get("retrievalContext") or []]
    case.context = as_passages(list(map(shown, retrieved or test.get("context") or [])))
    calls = [call for part in parts for call in part.get("toolsCalled") or []]
    case.steps = [
        step(call["name"], call.get("inputParameters"), call.get("output")) for call in calls
    ] or None
    remarks.fields |= {
        key for call in calls for key in ("description", "reasoning") if call.get(key)
    }
    case.metadata = dict(test.get("additionalMetadata") or test.get("metadata") or {})
    # Beside what was retrieved, DeepEval's `context` is what should have been.
    kept = ("context", "expectedTools") if retrieved else ("expectedTools",)
    case.metadata |= {key: test[key] for key in kept if test.get(key)}
    return case


def _check(metric: dict[str, Any]) -> ScoreRecord:
    broke = metric.get("error")
    reason = metric.get("reason")
    wording = _CHECKS.get(metric["name"])
    is_built_in = wording is not None and (not reason or reason.startswith(wording))
    return ScoreRecord(
        None if broke else verdict_of(metric.get("success")),
        judge=optional_text(metric.get("evaluationModel")),
        reason=optional_text(broke or reason),
        deterministic=is_built_in and not any(map(metric.get, _SIGNS_OF_A_MODEL)),
    )


def _drop_verdicts_never_given(cases: list[CaseRecord]) -> None:
    """A metric with no threshold gives only a number."""
    given = {name for case in cases for name, one in case.scores.items() if one.value is not None}
    for case in cases:
        case.scores = {
            name: score
            for name, score in case.scores.items()
            if name in given or f"{name}_score" not in given
        }


def _drop_broken_scales(cases: list[CaseRecord]) -> None:
    """DeepEval's own metrics score from 0 to 1, and a team's need not."""
    scores = [(name, score) for case in cases for name, score in case.scores.items()]
    off_scale = {name for name, score in scores if not 0 <= (score.value or 0) <= 1}
    for name, score in scores:
        if name in off_scale:
            score.scale = None
