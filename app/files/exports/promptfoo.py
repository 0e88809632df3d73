"""promptfoo's output file, versions 2 and 3, as JSON or JSONL: a run per provider and prompt."""

from collections.abc import Iterator
from typing import Any

from secondread.app.errors import Refusal
from secondread.app.files.case_parts import as_passages, as_steps
from secondread.app.files.cells import id_text
from secondread.app.files.exports.common import (
    Export,
    UniqueNames,
    digest,
    group_repeats,
    settled,
    slug,
)
from secondread.app.files.exports.promptfoo_checks import provider_name, scores_of
from secondread.app.files.exports.remarks import Remark, Remarks
from secondread.app.files.records import CaseRecord, RunRecord
from secondread.app.files.run_cases import error_text

ERRORED = 2


def recognises(record: dict[str, Any]) -> bool:
    results = record.get("results")
    summary = results if isinstance(results, dict) else record
    return {"results", "stats"} <= summary.keys() or _is_result(record)


def _is_result(record: dict[str, Any]) -> bool:
    return {"provider", "prompt", "success"} <= record.keys()


def read(export: Export) -> Iterator[RunRecord]:
    config: dict[str, Any] = {}
    if export.filename.lower().endswith(".jsonl"):
        results = list(export.lines())
    else:
        document = export.document()
        summary = document["results"] if isinstance(document["results"], dict) else document
        results = summary["results"]
        config = document.get("config") or {}
    default_test = config["defaultTest"] if isinstance(config.get("defaultTest"), dict) else {}
    listed = config.get("providers")
    are_told_apart = all("provider" in result or "promptIdx" in result for result in results)
    if isinstance(listed, list) and len(listed) > 1 and not are_told_apart:
        raise Refusal(
            f"{export.filename} has {len(listed)} providers, and does not say which gave each "
            "answer. Evaluate one provider at a time, or use a newer promptfoo."
        )
    groups: dict[tuple[int, str, str], list[dict[str, Any]]] = {}
    for result in results:
        prompt = result["prompt"]
        label = prompt.get("label") or prompt.get("display") or ""
        key = result.get("promptIdx", 0), provider_name(result.get("provider")) or "", label
        groups.setdefault(key, []).append(result)
    providers = {provider for _, provider, _ in groups}
    prompts = list(dict.fromkeys(label for _, _, label in sorted(groups)))
    variants = UniqueNames()
    for (_, provider, label), group in sorted(groups.items()):
        parts = [slug(provider)] if len(providers) > 1 or len(prompts) == 1 else []
        parts += [f"prompt{prompts.index(label) + 1}"] if len(prompts) > 1 else []
        ids = UniqueNames()
        group.sort(key=lambda result: result.get("testIdx", 0))
        cases = [_case(result, ids, default_test, export) for result in group]
        group_repeats(cases, [_test_name(result) for result in group])
        yield RunRecord(cases, variant=variants("-".join(parts)))


def _test_name(result: dict[str, Any]) -> str:
    """--repeat numbers each repeat as a new test, so only its content tells which it repeats."""
    test = result.get("testCase") or {}
    otherwise = [test.get(key) for key in ("description", "assert", "providerOutput")]
    return digest(test.get("vars") or result.get("vars") or otherwise)


def _case(
    result: dict[str, Any], ids: UniqueNames, default_test: dict[str, Any], export: Export
) -> CaseRecord:
    test = result.get("testCase") or {}
    variables = result.get("vars") or test.get("vars") or {}
    response = result.get("response") or {}
    grading = result.get("gradingResult") or {}
    # The variables are the input, so that runs of different prompts can be paired.
    asked = {name: value for name, value in variables.items() if name != "context"} or variables
    only = next(iter(asked.values())) if len(asked) == 1 else None
    case = CaseRecord(
        ids(id_text(result.get("testIdx", digest(variables)))),
        only or asked or result["prompt"]["raw"],
        response.get("output"),
        metadata={**(test.get("metadata") or {}), "prompt": result["prompt"].get("raw")},
    )
    if len(asked) < len(variables):
        case.context = as_passages(variables["context"], export.remarks.fields)
    _add_work(case, result, export.remarks)
    # `error` also holds the reason of an ordinary failed assertion.
    error = error_text(response.get("error") or result.get("error"))
    if result.get("failureReason") == ERRORED or response.get("error") or (error and not grading):
        case.error = error or "promptfoo recorded an error."
    case.scores = scores_of(result, default_test, export)
    return settled(case)


def _add_work(case: CaseRecord, result: dict[str, Any], remarks: Remarks) -> None:
    """The context, tool calls and images that the provider or an assertion reported."""
    response = result.get("response") or {}
    reported = response.get("metadata") or {}
    checks = list(filter(None, (result.get("gradingResult") or {}).get("componentResults") or []))
    # An assertion with a contextTransform reports what that took from the response.
    transformed = [one for one in checks if (one.get("assertion") or {}).get("contextTransform")]
    contexts = [(one.get("metadata") or {}).get("context") for one in transformed]
    if context := next(filter(None, [*contexts, reported.get("context")]), None):
        case.context = as_passages(context, remarks.fields)
    elif transformed:
        remarks.add(case.id, [Remark.MADE_CONTEXT])
    try:
        case.steps = as_steps(reported.get("toolCalls"), remarks.fields)
    except ValueError:
        remarks.fields.add("toolCalls")
    if reply := _reply_with_calls(case.output):
        # The calls are what the assertions rated, so they stay in the answer.
        case.output = [reply]
    elif response.get("images") and isinstance(case.output, str):
        sources = (one.get("data") for one in response["images"])
        images = [f"![]({one})" for one in sources if one and one not in case.output]
        case.output = "\n".join([case.output, *images])
    if "promptfoo://blob/" in str([case.input, case.output, response.get("images")]):
        remarks.add(case.id, [Remark.MEDIA_ELSEWHERE])
    if response.get("audio") or response.get("video"):
        remarks.add(case.id, [Remark.MEDIA])


def _reply_with_calls(output: Any) -> dict[str, Any] | None:
    """promptfoo gives a reply's tool calls as the output, bare or in their message."""
    if isinstance(output, dict) and output.get("tool_calls"):
        return {"role": "assistant"} | output
    calls = output if isinstance(output, list) else []
    if calls and all(isinstance(call, dict) and call.get("type") == "function" for call in calls):
        return {"role": "assistant", "content": None, "tool_calls": calls}
    return None
