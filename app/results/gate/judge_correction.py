"""A judge's scores, corrected by a check on other answers, and what a decision says of that."""

from secondread import stats
from secondread.app.memory import remembered
from secondread.app.results.evidence.facts import RuleFacts, ScoreFacts
from secondread.app.results.evidence.looks import stratum_of_scores
from secondread.app.results.gate.judge_checks import Check, Outcome, verdicts_by_band


def corrected(scores: ScoreFacts, total: int, check: Check) -> stats.Interval:
    """At the level of the check's own look, so a judge that took many attempts pays for them."""
    level = check.agreement.confidence
    carry = stats.carried_difference if scores.bounds[0] < 0 else stats.carried_rate

    def compute() -> stats.Interval:
        judged = stratum_of_scores(scores, total)
        return carry(judged, verdicts_by_band(check.facts, check.round), confidence=level)

    key = ("carried", repr(scores), total, check.facts.digest, check.round, level)
    return remembered(key, compute)


def assumption(check: Check) -> str:
    sample = check.facts.sample
    return (
        f"Corrected by how often the judge passed good and bad answers in the "
        f"{'local check' if sample.local else 'check'} “{sample.name}” on run “{check.facts.run}”. "
        "That it errs in the same way here is an assumption."
    )


def why_unchecked(scores: ScoreFacts, withdrawn_by: Check | None) -> str:
    cause = "has passed no check against people"
    if withdrawn_by and withdrawn_by.outcome == Outcome.BELOW_BAR:
        cause = "agreed too little with people"
    elif withdrawn_by:
        cause = "did not err in the same way from one check to another"
    return f"The judge ({scores.judge}) {cause}, so its scores decide nothing."


def why_not(facts: RuleFacts, scores: ScoreFacts) -> str:
    """For scores that no check could correct."""
    if facts.question == "score":
        return (
            f"The judge ({scores.judge}) gives a number, and no check shows that its scale holds "
            "on other answers, so people have to read these."
        )
    return (
        f"The two runs were scored differently ({scores.judge}), so the gap between their scores "
        "decides nothing."
    )
