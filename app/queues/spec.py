"""A queue as a file, the form and the API all describe it."""

from datetime import date, datetime
from typing import Annotated, Any, Final, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from secondread.app.files.cells import name_key
from secondread.app.files.settings import Settings
from secondread.app.models import QueueKind
from secondread.app.questions import AnyQuestion
from secondread.app.questions.base import MAX_RUBRIC_LENGTH
from secondread.app.queues.coverage import Count, Coverage, whole_number
from secondread.app.runs.case_filter import CaseFilter

MAX_QUESTIONS = 50
MOST_SAMPLED = 1_000_000
USUAL_BUDGET = 350
UNTIL_DECIDED: Final = "until_decided"
MAX_SHOWN_FIELDS = 20
_QUESTION: TypeAdapter[AnyQuestion] = TypeAdapter(AnyQuestion, config={"defer_build": True})


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _day(value: Any) -> Any:
    return value.date() if isinstance(value, datetime) else value


def _listed(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def _two_ends(value: Any) -> Any:
    if value is not None and not (isinstance(value, list | tuple) and len(value) == 2):
        raise ValueError("write it as [lowest, highest], such as [1, 5]")
    return value


Names = Annotated[list[str], BeforeValidator(_listed)]
Lowered = BeforeValidator(_lowered)
SampleSize = Annotated[int, *whole_number(1, MOST_SAMPLED)]
_SIZE: TypeAdapter[int] = TypeAdapter(SampleSize, config={"defer_build": True})


def _size_or_word(value: Any) -> Any:
    if isinstance(value, str) and name_key(value) == name_key(UNTIL_DECIDED):
        return UNTIL_DECIDED
    if value is None or _lowered(value) == "all":
        return None
    try:
        return _SIZE.validate_python(value)
    except ValidationError:
        raise ValueError(
            f"must be a whole number from 1 to {MOST_SAMPLED:,}, all, or {UNTIL_DECIDED}"
        ) from None


Scale = Annotated[tuple[float, float] | None, BeforeValidator(_two_ends)]


class CriterionSpec(Settings):
    """One of a queue's `criteria`. A name alone will do."""

    name: str
    question: Annotated[str | None, Lowered] = None
    scale: Scale = None
    description: str = ""
    rubric: str = Field(default="", max_length=MAX_RUBRIC_LENGTH)

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, given: Any) -> Any:
        return given if isinstance(given, dict | cls) else {"name": given}


class QueueSpec(Coverage):
    name: str | None = None
    project: str | None = None
    kind: Annotated[QueueKind, Lowered] = QueueKind.MEASUREMENT
    run: str
    baseline: str | None = None

    criterion: str | None = None
    question: Annotated[str | None, Lowered] = None
    criteria: Annotated[list[CriterionSpec], BeforeValidator(_listed)] = Field(
        default_factory=list, max_length=MAX_QUESTIONS
    )
    scale: Scale = None
    labels: list[Any] | None = None
    questions: list[AnyQuestion] = Field(default_factory=list, max_length=MAX_QUESTIONS)
    rubric: str = Field("", max_length=MAX_RUBRIC_LENGTH)
    show: Names = Field(default_factory=list, max_length=MAX_SHOWN_FIELDS)

    # Absent, or `all`, is every case that has an answer.
    sample: Annotated[int | Literal["until_decided"] | None, BeforeValidator(_size_or_word)] = None
    # These three go with `until_decided`. `policy` is a policy's text, in place of the project's.
    budget: SampleSize | None = None
    policy: str | None = None
    check_judge: bool = False
    draw: Annotated[Literal["guided", "uniform"] | None, Lowered] = None
    # Whether a measurement sample keeps earlier labels on cases that have not changed.
    carry: bool = True
    cases: list[str] | None = None
    filter: CaseFilter | None = None

    reviewers: Names = Field(default_factory=list)
    vendor_annotators: Names = Field(default_factory=list)
    reading: Annotated[Literal["unanimous", "majority"], Lowered] = "unanimous"
    deadline: Annotated[date | None, BeforeValidator(_day)] = None
    max_annotations_per_item: Count | None = None
    open_without_resolver: bool = False

    @property
    def until_decided(self) -> bool:
        return self.sample == UNTIL_DECIDED

    @property
    def size(self) -> int | None:
        """The number of cases asked for, if it is one."""
        return self.sample if isinstance(self.sample, int) else None

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        blank = {key for key in cls.model_fields if given.get(key) is None}
        return {key: value for key, value in given.items() if key not in blank}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.reviewers and self.vendor_annotators:
            raise ValueError("name either reviewers or vendor_annotators, not both")
        if (self.cases is not None or self.filter) and self.kind == QueueKind.MEASUREMENT:
            raise ValueError("a measurement sample is drawn at random: it takes no cases or filter")
        if self.cases is not None and self.filter:
            raise ValueError("give either cases or filter, not both")
        if self.draw and self.kind != QueueKind.MEASUREMENT:
            raise ValueError("draw: only a measurement queue takes it")
        self._settle_budget()
        self._read_deprecated_count()
        self._settle_questions()
        if self.vendor_annotators:
            self._check_fits_a_sheet()
        return self

    def _settle_budget(self) -> None:
        if not self.until_decided:
            if given := [key for key in ("budget", "policy", "check_judge") if getattr(self, key)]:
                raise ValueError(f"{given[0]}: it goes with sample: {UNTIL_DECIDED}")
            return
        if self.kind != QueueKind.MEASUREMENT:
            raise ValueError("sample: only a measurement queue runs until decided")
        if self.check_judge and self.baseline:
            raise ValueError("check_judge: a judge is checked on one run, with no baseline")
        if self.budget is None:
            self.budget = USUAL_BUDGET
            # Nobody chose it, so it may be raised for a policy with many segments.
            self.model_fields_set.discard("budget")

    def _check_fits_a_sheet(self) -> None:
        if any(question.needs_text for question in self.questions):
            raise ValueError("vendor_annotators: a sheet cannot carry spans, so name reviewers")
        if len({name_key(question.name) for question in self.questions}) < len(self.questions):
            raise ValueError("questions: two names are too alike to head two columns of a sheet")
        several = [one for one in self.questions if one.type == "multi_choice"]
        if any(";" in option.value for one in several for option in one.options):
            raise ValueError("labels: a sheet puts ; between labels, so a name cannot hold one")

    def _read_deprecated_count(self) -> None:
        per_item, count = self.num_annotators_per_item, self.max_annotations_per_item
        if count and per_item.default not in (None, count):
            raise ValueError("max_annotations_per_item contradicts num_annotators_per_item")
        if count:
            settings = {**per_item.model_dump(), "default": count}
            self.num_annotators_per_item = per_item.model_validate(settings)

    def _settle_questions(self) -> None:
        """Afterwards `questions` holds them, in whichever form they were given."""
        if self.questions and (self.question or self.scale or self.labels):
            raise ValueError("give either questions, or question with its scale or labels")
        if self.criteria and (self.criterion or self.questions):
            raise ValueError("give either criteria, or criterion or questions")
        if not self.questions:
            self.questions = list(map(self._question_on, self.criteria or [CriterionSpec(name="")]))
        for question in self.questions:
            question.name = question.name.strip() or (self.criterion or "").strip()
        names = [question.name for question in self.questions]
        if not all(names):
            raise ValueError("criterion: name what is judged, such as 'correct'")
        if len(set(names)) < len(names):
            raise ValueError(
                f"{'criteria' if self.criteria else 'questions'}: two have the same name"
            )
        if self.kind == QueueKind.FLAGGED and len(names) > 1:
            raise ValueError(f"a {self.kind} queue asks one question")
        if self.kind == QueueKind.MEASUREMENT and not all(one.measurable for one in self.questions):
            raise ValueError(
                "question: a measurement queue asks a verdict, score, preference or paired_verdict"
            )
        paired = {question.paired for question in self.questions}
        if paired != {self.baseline is not None}:
            raise ValueError(
                "baseline: preference and paired_verdict need one, and other questions take none"
            )
        self.criterion = names[0] if len(names) == 1 else self.criterion

    def _question_on(self, criterion: CriterionSpec) -> AnyQuestion:
        """The queue's `question` and `scale` stand for a criterion that gives neither."""
        own = criterion if criterion.question or criterion.scale else self
        usual = "preference" if self.baseline else "score" if own.scale else "verdict"
        given = criterion.model_dump(include={"name", "description", "rubric"})
        given |= {"type": own.question or usual, "scale": own.scale, "labels": self.labels}
        return read_question({key: value for key, value in given.items() if value is not None})


def read_question(given: dict[str, Any]) -> AnyQuestion:
    """A ValueError names the key that is wrong."""
    try:
        return _QUESTION.validate_python(given)
    except ValidationError as error:
        problem = error.errors()[0]
        key = str(problem["loc"][1]) if len(problem["loc"]) > 1 else "question"
        types = problem.get("ctx", {}).get("expected_tags")
        cause = {
            "missing": f"a {given['type']} question needs it",
            "too_short": "give two ends" if key == "scale" else "give at least one",
            "extra_forbidden": f"a {given['type']} question takes none",
            "union_tag_invalid": f"must be one of {types}",
        }.get(problem["type"], problem["msg"].removeprefix("Value error, "))
        raise ValueError(f"{key}: {cause}") from None
