"""The chat assistant's answers, week by week. About three in ten change from one to the next."""

import random
from dataclasses import dataclass

from secondread.app.demo.stage import details_of
from secondread.app.demo.topics import GERMAN_TOPICS, TOPICS, Topic
from secondread.app.files.records import CaseRecord, ScoreRecord

CHATS = 500
CRITERIA = ["correct", "polite", "complete"]
REGRESSED = 6
CHANGED_SHARE = 0.3
# The share of new answers that are good, on each criterion.
USUALLY_GOOD = {"correct": 0.93, "polite": 0.98, "complete": 0.91}
# Of the regressed week's answers, by language: the share that a new prompt breaks.
BROKEN_SHARE = {"en": 0.26, "de": 0.75}
# A mistake that was mended before the first week, and must never come back.
OLD_MISTAKE = "**90 "
WORDS = {
    "en": {
        "greetings": ["Hi!", "Hello.", "Thanks for asking.", "Good question.", "Happy to help."],
        "rude": "As our website clearly says:",
        "next": "Reply here with your order number and we will take it from there.",
    },
    "de": {
        "greetings": ["Hallo!", "Guten Tag.", "Danke für die Frage.", "Gern.", "Willkommen!"],
        "rude": "Das steht doch auf unserer Website:",
        "next": "Antworten Sie hier mit Ihrer Bestellnummer, dann kümmern wir uns darum.",
    },
}


@dataclass(frozen=True)
class Answer:
    case: CaseRecord
    topic: Topic
    # By criterion, whether it is in truth a good one.
    good: dict[str, bool]
    broken: bool


def first_week(chance: random.Random) -> list[Answer]:
    return [_answer(number, 1, chance) for number in range(CHATS)]


def a_week_later(answers: list[Answer], week: int, chance: random.Random) -> list[Answer]:
    """The week after the regression takes back all that it broke."""
    later = []
    for number, answer in enumerate(answers):
        changes = CHANGED_SHARE if week not in (REGRESSED, REGRESSED + 1) else 0.02
        if week == REGRESSED and chance.random() < BROKEN_SHARE[_language(number)]:
            later.append(_answer(number, week, chance, broken=True))
        elif answer.broken or chance.random() < changes:
            later.append(_answer(number, week, chance))
        else:
            later.append(answer)
    return later


def _language(number: int) -> str:
    return "de" if number % 10 == 9 else "en"


def _answer(number: int, week: int, chance: random.Random, *, broken: bool = False) -> Answer:
    language = _language(number)
    words = WORDS[language]
    own = random.Random(f"chat {number}")
    topic = own.choice(GERMAN_TOPICS if language == "de" else TOPICS)
    details = details_of(own)
    good = {name: chance.random() < share for name, share in USUALLY_GOOD.items()}
    good["correct"] = not broken and (good["correct"] or OLD_MISTAKE in topic.wrong)
    greeting = words["greetings"][week % len(words["greetings"])]
    parts = [
        str(greeting if good["polite"] else words["rude"]),
        (topic.right if good["correct"] else topic.wrong).format(**details),
    ]
    if good["complete"]:
        parts.append(str(words["next"]))
    output = "\n\n".join(parts)
    scores = {name: _judged(good[name], chance) for name in CRITERIA}
    scores["regression_check"] = ScoreRecord(OLD_MISTAKE not in output, deterministic=True)
    case = CaseRecord(
        f"chat-{2001 + number}",
        own.choice(topic.questions).format(**details),
        output,
        expected=topic.policy,
        metadata={"language": language, "area": topic.area},
        scores=scores,
    )
    return Answer(case, topic, good, broken)


def _judged(good: bool, chance: random.Random) -> ScoreRecord:
    return ScoreRecord(chance.random() < (0.98 if good else 0.25), "chat-judge", "1")
