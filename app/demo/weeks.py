"""Eight weekly releases in a project of their own. One regresses, in German above all."""

import random
from collections.abc import Callable
from typing import Any

from secondread.app.demo.stage import Stage
from secondread.app.demo.weekly_answers import CRITERIA, Answer, a_week_later, first_week
from secondread.app.demo.weekly_reasons import REASONS, note_on, reasons_for
from secondread.app.labels.blind_viewers import blindfold_of
from secondread.app.models import Label, Queue
from secondread.app.projects import add_project, set_reasons
from secondread.app.results.policy.versions import save_policy
from secondread.app.results.steps.progress import keep_up

PROJECT = "weekly"
WEEKS = 8
RELEASE_POLICY = """\
version: 1
minimum_evaluator_agreement: 0.85
rules:
  - {id: follows-policy, metric: correct, min: 0.75}
  - {id: german, metric: correct, where: {language: de}, min: 0.60}
  - {id: polite, metric: polite, min: 0.80}
  - {id: gives-a-next-step, metric: complete, min: 0.70}
  - {id: never-again, metric: regression_check, max_failures: 0}
"""
COMPARE_POLICY = """\
version: 1
metrics:
  - {id: gain, type: human_difference, criterion: correct}
rules:
  - {id: no-worse, metric: gain, kind: non_inferiority, margin: 0.08}
"""
QUESTIONS = [
    {"name": "correct", "description": "Does it agree with the expected answer?"},
    {"name": "polite", "description": "Would you be glad to be spoken to like this?"},
    {"name": "complete", "description": "Does it say what the customer can do next?"},
]
RUBRIC = (
    "The expected answer is the shop's policy, which an answer may put in other words. "
    "Judge only what is asked: a rude answer can still be correct."
)


def add(stage: Stage) -> None:
    """Nobody has read the last week yet. The judge, checked in the first, passes all but German.

    So whoever tries the demo is asked one question, on a few dozen cases.
    """
    usual = stage.project
    stage.project = add_project(stage.session, PROJECT)
    set_reasons(stage.project, REASONS)
    save_policy(stage.session, stage.project, "release", RELEASE_POLICY, stage.owner)
    save_policy(stage.session, stage.project, "compare", COMPARE_POLICY, stage.owner)
    chance = random.Random(1)
    answers = first_week(chance)
    for week in range(1, WEEKS + 1):
        if week > 1:
            answers = a_week_later(answers, week, chance)
        _store(stage, week, answers)
        if week < WEEKS:
            _read(stage, week, answers)
        if week == 2:
            _compare_with_week_one(stage)
    stage.project = usual


def run_name(week: int) -> str:
    return f"week-{week}"


def _store(stage: Stage, week: int, answers: list[Answer]) -> None:
    stage.store_tickets(run_name(week), [answer.case for answer in answers])
    stage.truth[run_name(week)] = {answer.case.id: answer.good["correct"] for answer in answers}


def _read(stage: Stage, week: int, answers: list[Answer]) -> None:
    by_id = {answer.case.id: answer for answer in answers}

    def verdicts(case: str) -> dict[str, str]:
        return {name: "pass" if by_id[case].good[name] else "fail" for name in CRITERIA}

    def read(queue: Queue) -> list[Label]:
        return stage.label(
            queue,
            "chidi",
            verdicts,
            note=lambda case: note_on(by_id[case]),
            reasons=lambda case: reasons_for(by_id[case]),
        )

    _read_until_decided(
        stage, f"Week {week}", run_name(week), read, criteria=QUESTIONS, check_judge=week == 1
    )


def _compare_with_week_one(stage: Stage) -> None:
    before = stage.verdicts(run_name(1))
    after = stage.verdicts(run_name(2))
    _read_until_decided(
        stage,
        "Week 2 beside week 1",
        run_name(2),
        lambda queue: stage.label(
            queue, "chidi", lambda case: {"baseline": before(case), "candidate": after(case)}
        ),
        baseline=run_name(1),
        question="paired_verdict",
    )


def _read_until_decided(
    stage: Stage, name: str, run: str, read: Callable[[Queue], list[Label]], **settings: Any
) -> None:
    # A new queue is offered to the last one's reviewers, and whoever tries the demo should be one.
    reviewers = ["chidi", "demo"] if run == run_name(WEEKS - 1) else ["chidi"]
    asked = {"sample": "until_decided", "reviewers": reviewers, "rubric": RUBRIC, **settings}
    queue = stage.open(name, run, **asked)
    keep_up(stage.session, queue)
    while not queue.stopped and read(queue):
        keep_up(stage.session, queue)
    # Looking up from the queue gives up the last undo, after which every label can be carried.
    blindfold_of(stage.session, stage.people["chidi"])
