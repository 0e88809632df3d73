"""Annotation with uneven coverage: one week's messages to adjudicate, and the next to label."""

import random
from typing import Any

from secondread.app.demo.stage import Stage
from secondread.app.demo.topics import BIKES, CITIES
from secondread.app.files.records import CaseRecord, RunRecord
from secondread.app.labels.case_view import parse_answers
from secondread.app.models import Queue
from secondread.app.questions import Shown
from secondread.app.queues.settings import settings_of
from secondread.app.runs.store import store_run

TONES = ["pleased", "neutral", "upset"]
QUESTIONS = [
    {
        "type": "span",
        "name": "details",
        "description": "Mark each bike, place and order number.",
        "labels": ["bike", "place", "order"],
    },
    {"type": "choice", "name": "tone", "description": "How do they sound?", "labels": TONES},
    {
        "type": "multi_choice",
        "name": "topics",
        "description": "What is it about?",
        "labels": ["delivery", "repair", "refund"],
    },
]
RUBRIC = """\
Mark a **bike** by its model's name, a **place** by the town alone, and an **order** by its number.

Judge the tone by the words, not by how serious the problem is.
"""
# The text, its tone and its topics.
MESSAGES = [
    ("My {bike} reached {place} two days early 🎉 Order {order}, if you track these.", 0, [0]),
    ("Order {order} has sat in {place} for nine days. Where is my {bike}?!", 2, [0]),
    ("The gears on my {bike} slip uphill. Can the shop in {place} look at it?", 1, [1]),
    ("The {bike} came to {place} with a bent wheel. Fix it or refund {order}.", 2, [0, 1, 2]),
    ("Thanks to your mechanic in {place}, the {bike} from order {order} runs like new.", 0, [1]),
    ("I sent the {bike} back from {place} on Monday. When is {order} refunded?", 1, [2]),
    ("Well, {order} did arrive. The {bike} has seen more of {place} than I have.", 2, [0]),
]


def add(stage: Stage) -> None:
    reviewers = ["ana", "ben", "chidi"]
    finished, truth = _open(stage, "Last week's messages", "messages-week-1", 90, reviewers)
    # Twice round, because a boost brings a case back.
    for name, most in [*((name, 40) for name in reviewers), *((name, None) for name in reviewers)]:
        stage.label(finished, name, lambda key: _answers(stage, finished, *truth[key]), most=most)
    _open(stage, "This week's messages", "messages-week-2", 21, ["demo", *reviewers])


def _open(
    stage: Stage, name: str, run: str, size: int, reviewers: list[str]
) -> tuple[Queue, dict[str, tuple[int, dict[str, str]]]]:
    cases = []
    truth = {}
    own = random.Random(run)
    for number in range(size):
        key = f"message-{number + 1}"
        kind = number % len(MESSAGES)
        order = f"FW-{own.randint(20000, 89999)}"
        details = {"bike": own.choice(BIKES), "place": own.choice(CITIES), "order": order}
        channel = {"channel": own.choice(["email", "chat"])}
        cases.append(CaseRecord(key, MESSAGES[kind][0].format(**details), metadata=channel))
        truth[key] = kind, details
    stage.runs[run] = store_run(stage.session, stage.project, run, RunRecord(cases), source="demo")
    queue = stage.open(
        name,
        run,
        kind="annotation",
        questions=QUESTIONS,
        rubric=RUBRIC,
        reviewers=reviewers,
        num_annotators_per_item={
            "overlap_sample": {"fraction": 0.4, "count": 2, "stratify_by": "channel", "seed": 1},
            "adaptive": {"disagreement_threshold": 0.4, "boost_to": 3},
        },
        adjudication={"agreement_threshold": 0.75},
    )
    return queue, truth


def _answers(stage: Stage, queue: Queue, kind: int, details: dict[str, str]) -> dict[str, Any]:
    """A reviewer who now and then misses a span, misreads the tone or drops a topic."""
    template, tone, topics = MESSAGES[kind]
    chance = stage.random.random
    settings = settings_of(queue)
    text = template.format(**details)
    spans = [f"{label}: {words}" for label, words in details.items() if words in text]
    given = [
        [span for span in spans if chance() > 0.1],
        [TONES[tone] if chance() > 0.12 else stage.random.choice(TONES)],
        [settings.questions[2].options[topic].value for topic in topics if chance() > 0.04],
    ]
    return parse_answers(settings, given, Shown(text=text))
