"""How many labels each case gets, and how many each reviewer gives. The names are Potato's."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, ValidationInfo, WrapValidator, model_validator

from secondread import stats
from secondread.app.errors import Refusal
from secondread.app.files.settings import Settings
from secondread.app.names import folded
from secondread.app.wording import counted

MAX_LABELS_PER_CASE = 100
MAX_QUOTA = 10_000_000


def within(allowed: str) -> WrapValidator:
    """Word any fault in a setting as the range that it allows."""

    def check(value: Any, handler: Any, _info: ValidationInfo) -> Any:
        try:
            if isinstance(value, bool):
                raise ValueError
            return handler(value)
        except ValueError:
            raise ValueError(f"must be {allowed}, not {value!r}") from None

    return WrapValidator(check)


def whole_number(low: int, high: int) -> tuple[Any, WrapValidator]:
    return Field(ge=low, le=high), within(f"a whole number from {low} to {high:,}")


Count = Annotated[int, *whole_number(1, MAX_LABELS_PER_CASE)]
Several = Annotated[int, *whole_number(2, MAX_LABELS_PER_CASE)]
Quota = Annotated[int, *whole_number(0, MAX_QUOTA)]
Share = Annotated[float, Field(ge=0, le=1), within("from 0 to 1")]


def _or_default(value: Any) -> Any:
    return value if isinstance(value, dict | Settings) else {"default": value}


class OverlapSample(Settings):
    fraction: Annotated[float, Field(gt=0, le=1), within("above 0 and at most 1")]
    count: Several
    stratify_by: str | None = None
    seed: int | None = None

    def size_among(self, cases: int) -> int:
        # Rounded first, so that 0.35 of 90 is the 31.5 that it reads as, and goes up.
        return max(1, math.floor(round(self.fraction * cases, 6) + 0.5))


class Adaptive(Settings):
    enabled: bool = True
    disagreement_threshold: Share = 0.5
    boost_to: Several = 3


class PerItem(Settings):
    default: Count | None = None
    min: Count | None = None
    overlap_sample: OverlapSample | None = None
    adaptive: Adaptive | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        default = self.default or 1
        if self.min and self.min > default:
            raise ValueError(f"min must be from 1 to default ({default}), not {self.min}")
        if self.overlap_sample and self.overlap_sample.count <= default:
            raise ValueError(
                f"overlap_sample.count must be from {default + 1} (above default) "
                f"to {MAX_LABELS_PER_CASE}, not {self.overlap_sample.count}"
            )
        return self


class Quotas(Settings):
    default: Quota | None = None
    by_user: dict[str, Quota] = Field(default_factory=dict)
    by_user_role: dict[str, Quota] = Field(default_factory=dict)


class Adjudication(Settings):
    enabled: bool = True
    adjudicator_users: list[str] = Field(default_factory=list)
    min_annotations: Several = 2
    agreement_threshold: Share = 0.75


class Coverage(Settings):
    num_annotators_per_item: Annotated[PerItem, BeforeValidator(_or_default)] = Field(
        default_factory=PerItem
    )
    per_annotator_quota: Annotated[Quotas, BeforeValidator(_or_default)] = Field(
        default_factory=Quotas
    )
    user_roles: dict[str, str] = Field(default_factory=dict)
    adjudication: Adjudication | None = None
    random_seed: int | None = None

    @property
    def boost(self) -> Adaptive | None:
        adaptive = self.num_annotators_per_item.adaptive
        return adaptive if adaptive and adaptive.enabled else None

    @property
    def routing(self) -> Adjudication | None:
        return self.adjudication if self.adjudication and self.adjudication.enabled else None

    def quota_of(self, *names: str) -> int | None:
        """The quota of a reviewer, who may be named by their name or their email."""
        quotas = self.per_annotator_quota
        own: int | None = _entry(quotas.by_user, names)
        role = _entry(self.user_roles, names)
        by_role: int | None = _entry(quotas.by_user_role, [role]) if role else None
        return next((quota for quota in (own, by_role, quotas.default) if quota is not None), None)


def _entry(table: dict[str, Any], names: Sequence[str]) -> Any:
    wanted = set(map(folded, names))
    return next((value for name, value in table.items() if folded(name) in wanted), None)


def draw_overlap(
    sample: OverlapSample, cases: Iterable[tuple[str, Any]], fallback_seed: object
) -> set[str]:
    """The ids in the overlap sample, from (id, value of the `stratify_by` field) pairs."""
    strata: defaultdict[str, list[str]] = defaultdict(list)
    stratum_of = cache(folded)
    for key, value in cases:
        strata["" if value is None else stratum_of(str(value))].append(key)
    if sample.stratify_by and set(strata) == {""}:
        raise Refusal(
            f"num_annotators_per_item.overlap_sample.stratify_by: "
            f"no case has a field named '{sample.stratify_by}'."
        )
    seed = f"overlap:{fallback_seed if sample.seed is None else sample.seed}"
    return {
        key
        for keys in strata.values()
        for key in stats.draw(seed, keys, sample.size_among(len(keys)))
    }


def quotas_could_strand(count: int, labels_due: int, quotas: Sequence[int | None]) -> bool:
    """Whether so many reviewers could reach their quotas that fewer than `count` are left."""
    smallest = sorted(math.inf if quota is None else quota for quota in quotas)
    return sum(smallest[: len(quotas) - count + 1]) < labels_due


def boost_notices(
    coverage: Coverage, cases_by_due: dict[int, int], quotas: Sequence[int | None]
) -> list[str]:
    """A warning, where the quotas could not meet a boost of every case that can have one."""
    if coverage.boost is None:
        return []
    boosted: Counter[int] = Counter()
    for due, count in cases_by_due.items():
        boosted[max(due, coverage.boost.boost_to) if due > 1 else due] += count
    short = max(labels - capacity for _, labels, capacity in _demands(boosted, quotas))
    if short <= 0:
        return []
    return [
        f"If every case that can be boosted is, the quotas fall {counted(short, 'label')} short. "
        "The labels that are due now come first."
    ]


def check_capacity(cases_by_due: dict[int, int], quotas: Sequence[int | None]) -> None:
    """Refuse quotas that cannot fill the cases, given that nobody labels a case twice."""
    for cases, labels, capacity in _demands(cases_by_due, quotas):
        if capacity < labels:
            raise Refusal(
                f"per_annotator_quota: the quotas are too small. {cases:,} cases are due "
                f"{labels:,} labels, and these reviewers can give them {capacity:,}."
            )


def _demands(
    cases_by_due: dict[int, int], quotas: Sequence[int | None]
) -> Iterator[tuple[int, int, int]]:
    """The cases that are due most: their number, their labels, and what the quotas can give them.

    All can be filled just if each of these can (Gale 1957, Ryser 1957).
    """
    cases = labels = 0
    for due, count in sorted(cases_by_due.items(), reverse=True):
        cases += count
        labels += due * count
        yield cases, labels, sum(cases if quota is None else min(quota, cases) for quota in quotas)
