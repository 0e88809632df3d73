"""lm-evaluation-harness's samples file (--log_samples): a run per filter."""

import re
from collections.abc import Iterator
from os.path import commonprefix
from typing import Any

from secondread.app.files.cells import id_text
from secondread.app.files.exports.common import Export, UniqueNames, measured, settled, slug
from secondread.app.files.records import CaseRecord, RunRecord, ScoreRecord

# A task can bring any metric, a model's too, so only the harness's own count as deterministic.
_OF_TEXT = re.compile(
    r"exact_match|em|f1|bleu|chrf|ter|rouge[12L]?|(bleu|rouge[12L])_(max|acc|diff)|math_verify"
    r"|pass(@|_at_)\d+|(prompt|inst)_level_(strict|loose)_acc"
)
# The harness works out an accuracy only from likelihoods. For text, it is the task's own code.
_OF_LIKELIHOODS = re.compile(r"acc(_norm|_bytes|_mutual_info|_all)?|exact_match|f1|mcc|perplexity")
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
    is_likelihood = bool(responses) and _is_likelihood(responses[0])
    if is_likelihood and len(requests) == len(responses) > 1:
        _read_choice(case, requests, [float(response[0]) for response in responses], sample)
    elif not is_likelihood and sample.get("resps"):
        _read_replies(case, sample["resps"][0])
    built_in = _OF_LIKELIHOODS if is_likelihood else _OF_TEXT
    # Older versions do not list their metrics.
    numbers = (key for key in sample if isinstance(sample[key], int | float))
    for name in sample.get("metrics") or [key for key in numbers if key not in _NOT_METRICS]:
        # Corpus metrics, such as BLEU, log their ingredients and no score for the case.
        if isinstance(sample.get(name), int | float | str):
            is_built_in = bool(built_in.fullmatch(name))
            case.scores[name] = ScoreRecord(measured(sample[name]), deterministic=is_built_in)
    return settled(case)


def _is_likelihood(response: Any) -> bool:
    """A log-likelihood, and whether the model would have written that text itself."""
    is_pair = isinstance(response, list) and len(response) == 2
    return is_pair and str(response[1]) in ("True", "False")


def _read_replies(case: CaseRecord, replies: Any) -> None:
    """The answer is what the model wrote, of which a filter keeps a part, or [invalid]."""
    said = replies[0] if isinstance(replies, list) and len(replies) == 1 else replies
    if said != case.output:
        case.metadata["filtered_answer"] = case.output
        case.output = said


def _read_choice(
    case: CaseRecord, requests: list[Any], likelihoods: list[float], sample: dict[str, Any]
) -> None:
    """Multiple choice has a log-likelihood for each choice, and the likeliest is the answer."""
    if "acc_mutual_info" in sample:
        # Each choice is then asked for a second time, without the question.
        requests = requests[: len(requests) // 2]
        likelihoods = likelihoods[: len(requests)]
    starts = [request[0] for request in requests]
    choices = [request[1] for request in requests]
    chosen = likelihoods.index(max(likelihoods))
    target = str(case.expected)
    if len(set(choices)) == 1 < len(set(starts)):
        # As in Winogrande, the choices come before an ending that they share.
        shared = commonprefix(starts)  # noqa: RUF071 (text, not paths)
        shared = shared[: max(shared.rfind(" "), shared.rfind("\n")) + 1]
        case.input = f"{shared}_{choices[0]}"
        choices = [start.removeprefix(shared) for start in starts]
        # The target is that ending. Of two choices, the score shows which was right.
        was_right = measured(sample.get("acc"))
        case.expected = None
        if len(choices) == 2 and was_right is not None:
            case.expected = choices[chosen if was_right else 1 - chosen]
    elif target.isdecimal() and int(target) < len(choices):
        case.expected = choices[int(target)]
    case.output = choices[chosen]
    case.metadata["choices"] = choices
