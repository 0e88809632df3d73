"""What a queue asks and how its labels are read, as fixed when it was opened."""

from collections.abc import Collection
from functools import cached_property, lru_cache

from secondread.app.files.settings import Settings
from secondread.app.models import Queue, QueueKind, Sample
from secondread.app.questions import AnyQuestion, Question
from secondread.app.queues.coverage import Coverage


class QueueSettings(Settings):
    kind: QueueKind
    questions: list[AnyQuestion]
    majority: bool = False
    # Labels due on a case outside the overlap sample, before any boost.
    due: int
    # Labels with which a case counts as labelled. For a pass/fail, they must agree.
    needed: int
    coverage: Coverage
    # The metadata that reviewers see beside a case.
    show: tuple[str, ...] = ()
    # Quotas are tight, so the cases that need several people go out while those have quota left.
    overlap_first: bool = False

    @property
    def question(self) -> Question:
        """The first question, for code that knows that there is only one."""
        return self.questions[0]

    def question_named(self, name: str) -> Question:
        return next(question for question in self.questions if question.name == name)

    def asking(self, names: Collection[str]) -> "QueueSettings":
        """The settings of a queue that asks only these questions. With none of them, its own."""
        shared = {name: getattr(self, name) for name in QueueSettings.model_fields}
        asked = [question for question in self.questions if question.name in names]
        return QueueSettings.model_validate(shared | {"questions": asked or self.questions})

    @cached_property
    def apart(self) -> dict[str, "QueueSettings"]:
        """By question, the settings of a queue that asks that one alone."""
        return {one.name: self.asking([one.name]) for one in self.questions}

    @cached_property
    def reads_apart(self) -> bool:
        """Each criterion of a measurement queue has its own can't tells, splits and resolutions."""
        return len(self.questions) > 1 and self.kind == QueueKind.MEASUREMENT

    @cached_property
    def paired(self) -> bool:
        return any(question.paired for question in self.questions)

    @cached_property
    def needs_text(self) -> bool:
        return any(question.needs_text for question in self.questions)

    @cached_property
    def can_split(self) -> bool:
        """Whether a disagreement leaves a case without a value until it is resolved."""
        return self.kind != QueueKind.ANNOTATION and any(
            one.type == "verdict" for one in self.questions
        )

    @property
    def value_columns(self) -> list[str]:
        """The column of each question, in sheets and exports."""
        several = len(self.questions) > 1
        return [f"value.{question.name}" if several else "value" for question in self.questions]

    @property
    def most_due(self) -> int:
        """The most labels that a case is due before any boost."""
        overlap = self.coverage.num_annotators_per_item.overlap_sample
        return max(self.due, overlap.count if overlap else 0)

    def due_count(self, required: int, boosted: bool) -> int:
        boost = self.coverage.boost
        return max(required, boost.boost_to) if boosted and boost else required


stored_settings = lru_cache(maxsize=512)(QueueSettings.model_validate_json)


def settings_of(queue: Queue) -> QueueSettings:
    return stored_settings(queue.settings)


def criteria_of(queue: Queue) -> list[str]:
    return [question.name for question in settings_of(queue).questions]


def rubric_text(queue: Queue) -> str:
    """The queue's rubric and each question's own, for a terminal or a sheet."""
    own = [f"{one.name}: {one.rubric}" for one in settings_of(queue).questions if one.rubric]
    return "\n\n".join(filter(None, [queue.rubric, *own]))


def question_of(sample: Sample) -> Question:
    return settings_of(sample.queue).question_named(sample.criterion)


def rubric_words(sample: Sample) -> list[str]:
    """What its reviewers were told, however the lines are broken."""
    return f"{sample.queue.rubric} {question_of(sample).rubric}".split()
