"""Between a queue's rules, which may change with any release, and what a record says of them."""

from app.models import QueueKind
from app.queues.rules import Rules
from app.results.records.schema import Disputes, Question, Reading, Sample


def question_of(rules: Rules) -> Question:
    asked = rules.question
    scale = asked.bounds if asked.type == "score" else None
    return Question.model_validate({"name": asked.name, "type": asked.type, "scale": scale})


def reading_of(rules: Rules) -> Reading:
    routing, disputes = rules.coverage.routing, None
    if routing:
        disputes = Disputes(labels=routing.min_annotations, agreement=routing.agreement_threshold)
    return Reading(
        majority=rules.majority, labels_due=rules.due, labels_needed=rules.needed, disputes=disputes
    )


def rules_from(sample: Sample) -> Rules:
    """Rules that read a case as the sample's own did."""
    reading, routing = sample.reading, None
    if disputes := reading.disputes:
        routing = {"min_annotations": disputes.labels, "agreement_threshold": disputes.agreement}
    return Rules.model_validate(
        {
            "kind": QueueKind.MEASUREMENT,
            "questions": [sample.question.model_dump(exclude_none=True)],
            "majority": reading.majority,
            "due": reading.labels_due,
            "needed": reading.labels_needed,
            "coverage": {"adjudication": routing},
        }
    )
