"""promptfoo's output file, versions 2 and 3, as JSON or JSONL: a run per provider and prompt."""

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from app.files.cells import id_text
from app.files.exports.common import (
    Export,
    UniqueNames,
    optional_text,
    overall,
    settled,
    slug,
    verdict_of,
)
from app.files.records import CaseRecord, RunRecord, ScoreRecord
from app.files.run_cases import error_text
from app.files.run_columns import criterion_name

ERRORED = 2

_DETERMINISTIC_PREFIXES = ("contains", "icontains", "is-", "rouge", "trace-", "perplexity")
_DETERMINISTIC = {
    *("equals", "regex", "starts-with", "javascript", "python", "ruby", "levenshtein", "latency"),
    *("cost", "bleu", "gleu", "meteor", "finish-reason", "word-count", "tool-call-f1"),
}


def recognises(record: dict[str, Any]) -> bool:
    results = record.get("results")
    summary = results if isinstance(results, dict) else record
    return {"results", "stats"} <= summary.keys() or _is_result(record)


def _is_result(record: dict[str, Any]) -> bool:
    return {"provider", "prompt", "success"} <= record.keys()


def read(export: Export) -> Iterator[RunRecord]:
    default_test: Any = {}
    if export.filename.lower().endswith(".jsonl"):
        results = list(export.lines())
    else:
        document = export.document()
        summary = document["results"] if isinstance(document["results"], dict) else document
        results = summary["results"]
        default_test = (document.get("config") or {}).get("defaultTest")
    groups: dict[tuple[int, str, str], list[dict[str, Any]]] = {}
    for result in results:
        prompt = result["prompt"]
        label = prompt.get("label") or prompt.get("display") or ""
        key = result.get("promptIdx", 0), _provider(result["provider"]) or "", label
        groups.setdefault(key, []).append(result)
    providers = {provider for _, provider, _ in groups}
    prompts = list(dict.fromkeys(label for _, _, label in sorted(groups)))
    variants = UniqueNames()
    for (_, provider, label), group in sorted(groups.items()):
        parts = [slug(provider)] if len(providers) > 1 or len(prompts) == 1 else []
        parts += [f"prompt{prompts.index(label) + 1}"] if len(prompts) > 1 else []
        ids = UniqueNames()
        group.sort(key=lambda result: result.get("testIdx", 0))
        cases = [_case(result, ids, _grader(default_test)) for result in group]
        yield RunRecord(cases, variant=variants("-".join(parts)))


def _case(result: dict[str, Any], ids: UniqueNames, default_grader: str | None) -> CaseRecord:
    test = result.get("testCase") or {}
    variables = result.get("vars") or test.get("vars") or {}
    response = result.get("response") or {}
    grading = result.get("gradingResult") or {}
    digest = sha256(json.dumps(variables, sort_keys=True).encode()).hexdigest()[:12]
    # The variables are the input, so that runs of different prompts can be paired.
    only = next(iter(variables.values())) if len(variables) == 1 else None
    case = CaseRecord(
        ids(id_text(result.get("testIdx", digest))),
        only or variables or result["prompt"]["raw"],
        response.get("output"),
        metadata={**(test.get("metadata") or {}), "prompt": result["prompt"].get("raw")},
    )
    # `error` also holds the reason of an ordinary failed assertion.
    error = error_text(response.get("error") or result.get("error"))
    if result.get("failureReason") == ERRORED or response.get("error") or (error and not grading):
        case.error = error or "promptfoo recorded an error."
    checks: dict[str, list[ScoreRecord]] = {}
    for part in grading.get("componentResults") or [grading]:
        assertion = part.get("assertion")
        if assertion and assertion.get("type") not in (None, "assert-set"):
            name = criterion_name(assertion.get("metric") or assertion["type"])
            checks.setdefault(name, []).append(_check(part, _grader(test) or default_grader))
    for name, parts in checks.items():
        reasons = "\n".join(part.reason for part in parts if part.reason)
        case.scores[name] = overall(parts, all(part.value for part in parts), reasons)
    every_check = [check for parts in checks.values() for check in parts]
    success = overall(every_check, verdict_of(result["success"]), grading.get("reason"))
    # Assertions that the file does not name may be a model's, and with none every answer passes.
    if not checks:
        success.deterministic, success.judge = False, "promptfoo with no known assertion"
    case.scores["success"] = success
    return settled(case)


def _check(part: dict[str, Any], grader: str | None) -> ScoreRecord:
    assertion = part["assertion"]
    kind = assertion["type"].removeprefix("not-")
    broke = (part.get("metadata") or {}).get("graderError")
    check = ScoreRecord(
        None if broke else verdict_of(part["pass"]), reason=optional_text(part.get("reason"))
    )
    check.deterministic = kind in _DETERMINISTIC or kind.startswith(_DETERMINISTIC_PREFIXES)
    if not check.deterministic:
        check.judge = _provider(assertion.get("provider")) or grader or f"promptfoo {kind}"
    return check


def _grader(test: Any) -> str | None:
    return (
        _provider((test.get("options") or {}).get("provider")) if isinstance(test, dict) else None
    )


def _provider(provider: Any) -> str | None:
    """Only its name: the rest of a provider's settings can hold an API key."""
    if isinstance(provider, dict):
        provider = provider.get("label") or provider.get("id")
    return provider if isinstance(provider, str) else None
