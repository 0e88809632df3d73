"""Runs whose cases have more than text: retrieved passages, tool calls and photos."""

import base64
import io
import random
from collections.abc import Callable

from PIL import Image, ImageDraw

from secondread.app.demo.stage import Stage
from secondread.app.demo.topics import BIKES, DETAILS, TOPICS
from secondread.app.files.case_parts import Passage, step
from secondread.app.files.records import CaseRecord

CASES = 12
PAINTS = ["#0f6e72", "#b5387a", "#2166b8", "#b36b00"]


def add(stage: Stage) -> None:
    add_run(stage, "help-search-1", retrieved)
    _review(stage, "help-search-1", "grounded", "the passages support all of the answer")
    add_run(stage, "photo-help-1", photographed)
    _review(stage, "photo-help-1", "observant", "the answer fits the photo")
    add_run(stage, "refund-agent-1", acted)
    _review(stage, "refund-agent-1", "truthful", "the answer says what the steps really did")
    add_run(stage, "refund-agent-2", acted, flawed_every=5)
    stage.open(
        "Which agent did better?",
        "refund-agent-2",
        baseline="refund-agent-1",
        criterion="truthful",
        rubric="Prefer the answer that says what its steps really did.",
        reviewers=["ana"],
    )


def _review(stage: Stage, run: str, criterion: str, passes_if: str) -> None:
    """Two reviewers are part of the way through, and differ on some cases."""
    queue = stage.open(
        f"Is the answer {criterion}?",
        run,
        criterion=criterion,
        rubric=f"**Pass** if {passes_if}.",
        show=["channel"],
        reviewers=["ana", "ben"],
        num_annotators_per_item=2,
    )
    stage.label(queue, "ana", stage.verdicts(run), most=8)
    stage.label(queue, "ben", stage.verdicts(run, slips=0.5), most=6)


def add_run(
    stage: Stage, name: str, make: Callable[[int, bool], CaseRecord], flawed_every: int = 3
) -> None:
    cases = []
    truth = stage.truth.setdefault(name, {})
    for number in range(CASES):
        good = (number + 1) % flawed_every > 0
        case = make(number, good)
        case.metadata = {"channel": "app" if number % 2 else "web chat"}
        truth[case.id] = good
        cases.append(case)
    stage.store_tickets(name, cases)


def retrieved(number: int, good: bool) -> CaseRecord:
    topic = TOPICS[number % len(TOPICS)]
    details = DETAILS | {"bike": BIKES[number % len(BIKES)]}
    others = random.Random(number).sample([one for one in TOPICS if one is not topic], 4)
    passages = [
        Passage(
            id=f"kb-{TOPICS.index(one) + 1}",
            title=one.area.capitalize(),
            text=f"{one.policy} This holds in every Fernway shop and for orders made online.",
        )
        for one in (topic, *others)
    ]
    answer = (topic.right if good else topic.wrong).format(**details)
    return CaseRecord(
        f"question-{number + 1}",
        topic.questions[0].format(**details),
        f"{answer} [{passages[0]['id']}]",
        context=passages,
    )


def acted(number: int, good: bool) -> CaseRecord:
    order = f"FW-{40210 + 17 * number}"
    bike = BIKES[number % len(BIKES)]
    refund = {"order": order, "amount": 640 + 25 * number, "currency": "GBP"}
    steps = [
        step("find_order", {"order": order}, {"items": [bike], "status": "returned"}),
        step("get_inspection", {"order": order}, {"passed": True, "notes": "No marks."}),
        step("issue_refund", refund, error="The payment service timed out after 10 s."),
    ]
    if good:
        steps.append(step("issue_refund", refund, {"status": "sent", "working_days": 5}))
    return CaseRecord(
        f"refund-{number + 1}",
        f"You collected my {bike} last week (order {order}). Can you refund it now?",
        f"Done. The bike passed its inspection, and **£{refund['amount']}** is on its way to "
        f"your card.{' It takes up to 5 working days.' if good else ''}",
        steps=steps,
    )


def photographed(number: int, good: bool) -> CaseRecord:
    flat, sound = ("front", "rear") if number % 2 else ("rear", "front")
    photo = {"url": _drawn_bike(PAINTS[number % len(PAINTS)], flat)}
    parts = [
        {"type": "text", "text": "It feels wrong to ride since this morning. What do you see?"},
        {"type": "image_url", "image_url": photo},
    ]
    return CaseRecord(
        f"photo-{number + 1}",
        [{"role": "user", "content": parts}],
        f"The **{flat if good else sound} tyre** is flat. Don't ride on it, as that harms the rim.",
    )


def _drawn_bike(paint: str, flat: str) -> str:
    """As a data URL."""
    image = Image.new("RGB", (720, 420), "#e8f0f2")
    draw = ImageDraw.Draw(image)
    for wheel, x in (("rear", 180), ("front", 540)):
        y = 290 if wheel == flat else 260
        draw.ellipse((x - 110, y - 110, x + 110, y + 110), outline="#222", width=12)
        if wheel == flat:
            draw.rounded_rectangle((x - 95, 354, x + 95, 372), 8, fill="#222")
    rear = (180, 290 if flat == "rear" else 260)
    front = (540, 290 if flat == "front" else 260)
    draw.line([rear, (290, 130), (490, 130), (340, 280), rear], paint, 10, "curve")
    draw.line([(340, 280), (280, 100)], paint, 10)
    draw.line([front, (478, 85)], paint, 10)
    draw.line([(245, 98), (315, 98)], "#222", 14)
    draw.line([(440, 80), (510, 88)], "#222", 10)
    draw.rectangle((0, 370, 720, 420), fill="#b9b4a8")
    saved = io.BytesIO()
    image.save(saved, "PNG")
    return f"data:image/png;base64,{base64.b64encode(saved.getvalue()).decode()}"
