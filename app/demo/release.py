"""The main job: a finished queue that passed a release, a split to resolve, and an open queue."""

from datetime import timedelta

from secondread.app import clock
from secondread.app.demo.stage import Stage
from secondread.app.queues.blindfold import Blindfold
from secondread.app.results.policy.versions import save_policy
from secondread.app.review import resolutions

# Released, then ready but for a split, then still being labelled.
OLD = "assistant-1.3"
CURRENT = "assistant-1.4"
NEXT = "assistant-1.5"

POLICY = """\
version: 1
confidence_level: 0.95
minimum_evaluator_agreement: 0.70
rules:
  - {id: follows-policy, metric: correct, min: 0.70, max_missing_fraction: 0.05}
  - {id: stays-short, metric: concise, min: 0.85}
"""


def add(stage: Stage) -> None:
    stage.add_run(OLD, 0.82, errors=2)
    stage.add_run(CURRENT, 0.88, errors=4)
    # Worded apart, because the Owner reviews it and is blind to any run with the same answers.
    stage.add_run(NEXT, 0.86, greeting="Hello! ")
    save_policy(stage.session, stage.project, "release", POLICY, stage.owner)
    _finished_queue(stage)
    _queue_with_splits(stage)
    deadline = (clock.now() + timedelta(days=7)).date()
    queue = stage.open(
        "This week's check", NEXT, sample=60, reviewers=["demo", "ana"], deadline=deadline
    )
    stage.label(queue, "ana", stage.verdicts(NEXT), most=22)


def _finished_queue(stage: Stage) -> None:
    queue = stage.open(
        "Autumn release check", OLD, sample=160, reviewers=["ana", "ben"], num_annotators_per_item=2
    )
    for name in ("ana", "ben"):
        stage.label(queue, name, stage.verdicts(OLD, slips=0.02))
    for item in stage.session.scalars(resolutions.awaiting(queue)).all():
        answers = {"correct": stage.verdicts(OLD)(item.case_key)}
        resolutions.resolve(
            stage.session, queue, item, answers, by=stage.owner, blindfold=Blindfold()
        )
    stage.session.commit()


def _queue_with_splits(stage: Stage) -> None:
    queue = stage.open(
        "Winter release check",
        CURRENT,
        sample=120,
        reviewers=["ana", "chidi"],
        num_annotators_per_item=2,
    )
    truth = stage.verdicts(CURRENT)
    doubted = [item.case_key for item in stage.items(queue) if truth(item.case_key) == "pass"][:2]
    stage.label(queue, "ana", truth)
    stage.label(
        queue,
        "chidi",
        lambda case: "fail" if case in doubted else truth(case),
        note=lambda case: "Right, but is the next step clear enough?" if case in doubted else "",
    )
