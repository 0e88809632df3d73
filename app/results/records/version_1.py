"""Records in version 1 of the format, which Secondread 0.1 wrote."""

from typing import Any

from secondread.app.errors import Refusal
from secondread.app.files.settings import validate
from secondread.app.queues.strata import BAND_NAMES, BandKind
from secondread.app.results.gate.run_decision import prevailing
from secondread.app.results.records.replay import policy_of, replay_decision
from secondread.app.results.records.schema import VERSION, Evidence, Record
from secondread.stats import Decision

# Every key that a result had, at any depth. A replay's other keys came later.
RESULT_KEYS = {
    "run",
    "baseline",
    "run_status",
    "decision",
    "exit_code",
    "evidence",
    "rules",
    "id",
    "metric",
    "reason",
    "estimate",
    "lower",
    "upper",
    "confidence",
    "method",
    "criterion",
    "counts",
    "total",
    "eligible",
    "observed",
    "missing",
    "missing_fraction",
    "unit",
    "read_from",
    "sample",
    "queue",
    "number",
    "round",
    "local",
    "judge",
    "name",
    "check",
    "bias",
}


def read(content: dict[str, Any], source: str) -> Record:
    """The same record in today's shape. Its digest is still that of the original."""
    try:
        samples = list(map(_sample, content.get("samples", [])))
        evidence = list(map(_evidence, content.get("evidence", [])))
    except (LookupError, TypeError, AttributeError) as error:
        raise Refusal(f"{source} is not a whole decision record ({error}).") from error
    upgraded = content | {"version": VERSION, "samples": samples, "evidence": evidence}
    return validate(Record, upgraded, source)


def _sample(sample: dict[str, Any]) -> dict[str, Any]:
    rules = sample["rules"]
    asked = rules["questions"][0]
    routing = rules["coverage"]["adjudication"]
    disputes = None
    if routing and routing["enabled"]:
        disputes = {
            "labels": routing["min_annotations"],
            "agreement": routing["agreement_threshold"],
        }
    return {key: value for key, value in sample.items() if key != "rules"} | {
        "id": sample["queue"],
        "strata": _bands(sample["strata"]),
        "question": {key: asked.get(key) for key in ("name", "type", "scale")},
        "reading": {
            "majority": rules["majority"],
            "labels_due": rules["due"],
            "labels_needed": rules["needed"],
            "disputes": disputes,
        },
    }


def _bands(bands: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """They were named in English. Any other name was a range of a numeric judge's scores."""
    kinds = {name: kind for kind, name in BAND_NAMES.items()}
    return [
        {key: band[key] for key in ("size", "low", "high")}
        | {"kind": kinds.get(band["name"], BandKind.SCORES)}
        for band in bands
    ]


def _use(use: dict[str, Any]) -> dict[str, Any]:
    """A queue had one sample, which had no id of its own."""
    return {key: value for key, value in use.items() if key != "queue"} | {"sample": use["queue"]}


def _evidence(evidence: dict[str, Any]) -> dict[str, Any]:
    def untimed(checks: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return [_use(one) | {"rounds_before": 0, "bands": _bands(one["bands"])} for one in checks]

    scores = evidence["scores"]
    return evidence | {
        "scores": scores and scores | {"bands": _bands(scores["bands"])},
        "samples": list(map(_use, evidence["samples"])),
        "checks": list(map(untimed, evidence["checks"])),
        "bias_checks": untimed(evidence["bias_checks"]),
        "alike": [],
        "uncounted": 0,
    }


def outdated_rules(record: Record) -> dict[str, str]:
    """Why each rule that rested on a judge's checks cannot be replayed, by its id."""
    how = "took a checked judge's difference as it stood"
    if not record.baseline:
        how = "corrected a checked judge by the bias that it had on another run"
    return {
        evidence.rule: (
            f"The decision on rule {evidence.rule}: Secondread {record.secondread} {how}. That "
            "could pass a system that had got worse, and the method is gone. Decide it again."
        )
        for evidence in record.evidence
        if _is_outdated(evidence)
    }


def _is_outdated(evidence: Evidence) -> bool:
    return any(evidence.checks) or (bool(evidence.checks) and evidence.question == "score")


def replay(record: Record) -> dict[str, Any]:
    """Decide an old record again, with its outdated rules as they were recorded."""
    unchecked = [
        one.model_copy(update={"checks": [[]]}) if _is_outdated(one) else one
        for one in record.evidence
    ]
    result = _known(replay_decision(record.model_copy(update={"evidence": unchecked})))
    local = any(sample.local for sample in record.samples)
    result["evidence"] = "workspace and local" if local else "workspace"
    result["rules"] = [
        recorded if _is_outdated(evidence) else replayed
        for evidence, recorded, replayed in zip(
            record.evidence, record.result["rules"], result["rules"], strict=True
        )
    ]
    decisions = [Decision(rule["decision"]) for rule in result["rules"]]
    decision, exit_code = prevailing(policy_of(record)[0], decisions)
    return {**result, "decision": decision.value, "exit_code": exit_code}


def _known(content: Any) -> Any:
    if isinstance(content, dict):
        return {key: _known(value) for key, value in content.items() if key in RESULT_KEYS}
    return list(map(_known, content)) if isinstance(content, list) else content
