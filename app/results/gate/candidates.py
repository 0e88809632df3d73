"""Several candidates against one baseline, sharing one error rate."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from secondread.app.errors import Refusal
from secondread.app.models import Run
from secondread.app.results.gate.report import EXIT_CODES, EXIT_INCOMPLETE
from secondread.app.results.policy.edits import with_setting
from secondread.app.results.policy.schema import MOST_CANDIDATES
from secondread.app.results.policy.versions import PolicyText
from secondread.app.wording import examples, level
from secondread.stats import Decision


def shared_among(policy: PolicyText, candidates: int) -> PolicyText:
    """The count goes into the text, which is all that a queue or a record keeps of a policy."""
    if candidates > MOST_CANDIDATES:
        raise Refusal(f"At most {MOST_CANDIDATES} candidates can be compared at once.")
    if candidates <= policy.parse("compare").candidates:
        return policy
    return PolicyText(with_setting(policy.text, "candidates", candidates), policy.source)


def policy_for(policy: PolicyText, runs: Sequence[Run], baseline: Run) -> PolicyText:
    """The policy under which each of these candidates is decided."""
    if not runs:
        raise Refusal("Name at least one candidate.")
    if twice := [name for name, count in Counter(run.name for run in runs).items() if count > 1]:
        raise Refusal(f"Name each candidate once: {examples(twice)}.")
    if baseline in runs:
        raise Refusal(f"Run '{baseline.name}' is the baseline, so it cannot be a candidate too.")
    return shared_among(policy, len(runs))


def summary(shared: PolicyText, results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The whole comparison's JSON, from each candidate's. The worst result prevails."""
    policy = shared.parse("compare")
    named = {
        decision: [one["run"] for one in results if one["decision"] == decision]
        for decision in (None, *EXIT_CODES, Decision.PASS)
    }
    worst = next(decision for decision, names in named.items() if names)
    codes = [one["exit_code"] for one in results]
    parts = [
        f"{_HEADINGS[decision]}: {examples(names, MOST_CANDIDATES)}."
        for decision, names in reversed(named.items())
        if names
    ]
    overall = policy.for_one_candidate.confidence_level
    return {
        "baseline": results[0]["baseline"],
        "decision": worst and worst.value,
        "exit_code": min(codes, key=[EXIT_INCOMPLETE, *EXIT_CODES.values(), 0].index),
        "sentence": " ".join(parts),
        "passed": named[Decision.PASS],
        "confidence": overall,
        "shared_among": policy.candidates,
        "note": (
            f"Each candidate is read at {level(policy.confidence_level)} or more, so that a "
            f"rule's intervals hold for all {policy.candidates} together at {level(overall)}."
        ),
        "candidates": list(results),
    }


_HEADINGS = {
    None: "Not complete",
    Decision.FAIL: "Failed",
    Decision.MANUAL_REVIEW: "Waiting for a person",
    Decision.INSUFFICIENT_EVIDENCE: "Not yet decided",
    Decision.PASS: "Passed",
}
