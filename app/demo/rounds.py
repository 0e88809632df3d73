"""A close call: a sample that grew by a round, and can grow again."""

from secondread.app.demo.stage import Stage
from secondread.app.review.rounds import extend

CLOSE = "assistant-1.4-small"


def add(stage: Stage) -> None:
    stage.add_run(CLOSE, 0.80)
    queue = stage.open("The cheaper model", CLOSE, sample=30, reviewers=["ben"])
    stage.label(queue, "ben", stage.verdicts(CLOSE))
    extend(stage.session, queue, 2, stage.owner)
    stage.session.commit()
    stage.label(queue, "ben", stage.verdicts(CLOSE))
