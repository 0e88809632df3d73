"""Between a queue's settings, which any release may change, and what a record says of them."""

from secondread.app.models import QueueKind
from secondread.app.queues.settings import QueueSettings
from secondread.app.results.records.schema import Disputes, Question, Reading, Sample


def question_of(settings: QueueSettings) -> Question:
    asked = settings.question
    scale = asked.bounds if asked.type == "score" else None
    return Question.model_validate({"name": asked.name, "type": asked.type, "scale": scale})


def reading_of(settings: QueueSettings) -> Reading:
    routing = settings.coverage.routing
    disputes = None
    if routing:
        disputes = Disputes(labels=routing.min_annotations, agreement=routing.agreement_threshold)
    return Reading(
        majority=settings.majority,
        labels_due=settings.due,
        labels_needed=settings.needed,
        disputes=disputes,
    )


def settings_from(sample: Sample, reading: Reading | None = None) -> QueueSettings:
    """Settings that read a case as the sample's own did, or as an origin's `reading` does."""
    reading = reading or sample.reading
    routing = None
    if disputes := reading.disputes:
        routing = {"min_annotations": disputes.labels, "agreement_threshold": disputes.agreement}
    return QueueSettings.model_validate(
        {
            "kind": QueueKind.MEASUREMENT,
            "questions": [sample.question.model_dump(exclude_none=True)],
            "majority": reading.majority,
            "due": reading.labels_due,
            "needed": reading.labels_needed,
            "coverage": {"adjudication": routing},
        }
    )
