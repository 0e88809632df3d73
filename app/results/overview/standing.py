"""How a run stands under its project's release policy: what is kept of a decision."""

from datetime import datetime

from pydantic import BaseModel

from secondread import stats
from secondread.app.results.evidence.facts import Bounds, Unit
from secondread.app.results.gate.report import NextStep, RuleResult, Tells, demand


class RuleStanding(BaseModel, frozen=True):
    id: str
    criterion: str
    decision: stats.Decision
    sentence: str
    asks: str
    bar: stats.Bar
    bounds: Bounds
    unit: Unit
    read_from: str
    estimate: float | None
    lower: float | None
    upper: float | None
    confidence: float
    next_step: NextStep | None
    tells: Tells = "cases"

    @classmethod
    def of(cls, rule: RuleResult) -> "RuleStanding":
        where = f" where {rule.segment.name}" if rule.segment else ""
        return cls(
            id=rule.id,
            criterion=rule.criterion,
            decision=rule.decision,
            sentence=rule.sentence,
            asks=demand(rule.bar, rule.unit) + where,
            bar=rule.bar,
            bounds=rule.bounds,
            unit=rule.unit,
            read_from=rule.read_from,
            estimate=rule.interval.estimate,
            lower=rule.interval.lower,
            upper=rule.interval.upper,
            confidence=rule.interval.confidence,
            next_step=rule.next_step,
            tells=rule.tells,
        )


class Standing(BaseModel):
    # None if the policy cannot be used on the run. The sentence then says why.
    decision: stats.Decision | None
    sentence: str
    rules: list[RuleStanding]
    # On segments that surely miss a rule, where the run passes as a whole.
    notices: list[str]
    # The queues in which the judges that it relies on were checked.
    check_queues: list[int]
    # When it was last worked out.
    as_of: datetime
    # When it was first found to be this decision, and which other it was before.
    since: datetime
    previous: stats.Decision | None = None

    @property
    def waits_for(self) -> list[tuple[RuleStanding, NextStep]]:
        """Each different next step, with the first rule that has it."""
        steps: dict[str, tuple[RuleStanding, NextStep]] = {}
        for rule in self.rules:
            if rule.next_step:
                steps.setdefault(rule.next_step.text, (rule, rule.next_step))
        return list(steps.values())
