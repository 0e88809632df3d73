"""A diagnosis as it is stored and worded, in the terminal and on the run's page alike."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict

from secondread.app.wording import counted

Intervention = Literal["gold-context", "top-k", "reranker"]

CAUTION = "A factor says where to look. It does not establish a cause."


class Factor(StrEnum):
    NOT_RETRIEVED = "not_retrieved"
    RANKED_OUT = "ranked_out"
    LOST_IN_ASSEMBLY = "lost_in_assembly"
    WRONG_WITH_RIGHT_CONTEXT = "wrong_with_right_context"
    RECOVERED_BY_CONTROL = "recovered_by_control"
    UNRESOLVED = "unresolved"


WORDING = {
    Factor.NOT_RETRIEVED: (
        "Not retrieved",
        "A gold passage was not among those retrieved, and the intervention passed.",
    ),
    Factor.RANKED_OUT: (
        "Ranked out",
        "A gold passage was retrieved but ranked below the cut, and the intervention passed.",
    ),
    Factor.LOST_IN_ASSEMBLY: (
        "Lost in assembling the context",
        "A gold passage made the cut but did not fit in the context, and the intervention passed.",
    ),
    Factor.WRONG_WITH_RIGHT_CONTEXT: (
        "Wrong even with the right context",
        "The answer failed with every gold passage in its context.",
    ),
    Factor.RECOVERED_BY_CONTROL: (
        "Recovered by the control",
        "It passed when run again unchanged, so the intervention gets no credit.",
    ),
    Factor.UNRESOLVED: ("Unresolved", "This intervention does not tell."),
}


class Finding(BaseModel):
    model_config = ConfigDict(extra="forbid")

    case_id: str
    factor: Factor
    # Whether each rerun passed. None is an error, which is neither.
    control: bool | None = None
    intervention: bool | None = None
    note: str = ""


class FactorGroup(BaseModel):
    factor: Factor
    name: str
    meaning: str
    count: int
    # Case ids by their note, which is empty where the factor says it all.
    cases: dict[str, list[str]]

    @property
    def case_ids(self) -> list[str]:
        return [case_id for ids in self.cases.values() for case_id in ids]


class Report(BaseModel):
    model_config = ConfigDict(extra="forbid")

    criterion: str
    intervention: Intervention
    change: str
    left_out: int
    assumptions: list[str]
    findings: list[Finding]

    @property
    def summary(self) -> str:
        failed = len(self.findings)
        changed = sum(finding.intervention is True for finding in self.findings)
        unchanged = sum(finding.control is True for finding in self.findings)
        text = (
            f"Of {counted(failed, 'failed case')}, {changed:,} passed"
            f" with {self.change} and {unchanged:,} passed unchanged, as a control."
        )
        return text + (f" Left out as missing: {self.left_out:,}." if self.left_out else "")

    @property
    def factors(self) -> list[FactorGroup]:
        groups = {
            factor: FactorGroup(factor=factor, name=name, meaning=meaning, count=0, cases={})
            for factor, (name, meaning) in WORDING.items()
        }
        for finding in self.findings:
            groups[finding.factor].count += 1
            groups[finding.factor].cases.setdefault(finding.note, []).append(finding.case_id)
        return list(groups.values())

    @property
    def caution(self) -> str:
        return CAUTION
