"""lm-evaluation-harness's samples file (--log_samples): a run per filter."""

from collections.abc import Iterator
from typing import Any

from app.files.cells import id_text
from app.files.exports.common import Export, UniqueNames, measured, settled, slug
from app.files.records import CaseRecord, RunRecord, ScoreRecord

# A task can bring any metric, a model's too, so only the harness's own count as deterministic.
_DETERMINISTIC = (
    *("acc", "exact_match", "em", "f1", "mcc", "bleu", "chrf", "ter", "rouge", "perplexity"),
    *("math_verify", "pass@", "pass_at", "prompt_level_", "inst_level_"),
)
_NOT_METRICS = ("doc_id", "target")


def recognises(record: dict[str, Any]) -> bool:
    return {"doc_id", "filtered_resps"} <= record.keys()


def read(export: Export) -> Iterator[RunRecord]:
    filters: dict[str, list[CaseRecord]] = {}
    for sample in export.lines():
        filters.setdefault(sample.get("filter", "none"), []).append(_case(sample))
    variants = UniqueNames()
    for name, cases in filters.items():
        yield RunRecord(cases, variant=variants(slug(name)))


def _case(sample: dict[str, Any]) -> CaseRecord:
    requests = sample.get("arguments") or []
    if isinstance(requests, dict):
        numbered = (requests[f"gen_args_{number}"] for number in range(len(requests)))
        requests = [(request["arg_0"], request.get("arg_1")) for request in numbered]
    responses = sample["filtered_resps"]
    case = CaseRecord(
        id_text(sample["doc_id"]),
        requests[0][0] if requests else sample["doc"],
        responses[0] if responses else None,
        sample.get("target"),
        metadata={
            key: value
            for key, value in (sample.get("doc") or {}).items()
            if isinstance(value, str | int | float)
        },
    )
    if len(requests) == len(responses) > 1 and isinstance(responses[0], list):
        # Multiple choice has a log-likelihood for each choice, and the likeliest is the answer.
        choices = [request[1] for request in requests]
        likelihoods = [float(response[0]) for response in responses]
        case.output = choices[likelihoods.index(max(likelihoods))]
        case.metadata["choices"] = choices
        target = str(case.expected)
        if target.isdecimal() and int(target) < len(choices):
            case.expected = choices[int(target)]
    # Older versions do not list their metrics.
    numbers = (key for key in sample if isinstance(sample[key], int | float))
    for name in sample.get("metrics") or [key for key in numbers if key not in _NOT_METRICS]:
        # Corpus metrics, such as BLEU, log their ingredients and no score for the case.
        if isinstance(sample.get(name), int | float | str):
            case.scores[name] = ScoreRecord(measured(sample[name]), deterministic=_is_builtin(name))
    return settled(case)


def _is_builtin(metric: str) -> bool:
    return any(
        metric.startswith(name) and not (name[-1].isalpha() and metric[len(name) :][:1].islower())
        for name in _DETERMINISTIC
    )
