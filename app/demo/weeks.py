"""Two weekly releases: the second has carried labels, ties, and queues that stop themselves."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from secondread.app.demo.stage import Stage
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.results.steps.progress import keep_up
from secondread.app.review import queue_changes
from secondread.app.runs.stored_cases import answers_of

FIRST = "assistant-week-1"
SECOND = "assistant-week-2"


def add(stage: Stage) -> None:
    stage.add_run(FIRST, 0.80, greeting="Hi there. ")
    _read_until_decided(stage, "Week one", FIRST, stage.verdicts(FIRST))
    queue_changes.close(stage.session, stage.queues["Week one"], stage.owner)

    stage.truth[SECOND] = dict(stage.truth[FIRST])
    cases = answers_of(stage.session, stage.runs[FIRST], 0, None).cases
    stage.store_tickets(SECOND, [_a_week_later(stage, case) for case in cases])
    before = stage.verdicts(FIRST)
    after = stage.verdicts(SECOND)
    _read_until_decided(stage, "Week two", SECOND, after)
    _read_until_decided(
        stage,
        "Week two beside week one",
        SECOND,
        lambda case: {"baseline": before(case), "candidate": after(case)},
        baseline=FIRST,
        question="paired_verdict",
    )


def _a_week_later(stage: Stage, case: CaseRecord) -> CaseRecord:
    """Half of the wrong answers are mended, a few right ones reworded, and the rest unchanged."""
    truth = stage.truth[SECOND]
    if stage.random.random() > (0.1 if truth[case.id] else 0.5):
        return case
    truth[case.id] = True
    output = f"Hi there. {case.expected}"
    scores = {
        "correct": replace(case.scores["correct"], value=True, reason="It follows the policy."),
        "concise": ScoreRecord(len(output) <= 225, deterministic=True),
    }
    return replace(case, output=output, scores=scores)


def _read_until_decided(
    stage: Stage, name: str, run: str, answer: Callable[[str], Any], **settings: Any
) -> None:
    queue = stage.open(name, run, sample="until_decided", reviewers=["chidi"], **settings)
    while not queue.stopped and stage.label(queue, "chidi", answer):
        keep_up(stage.session, queue)
