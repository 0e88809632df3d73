"""The synthetic reasons and notes that the weekly reviewer gives with a fail."""

import random

from secondread.app.demo.weekly_answers import Answer

WRONG_TERMS = "Wrong terms"
FALSE_CLAIM = "Claims to have acted"
FALSE_PROMISE = "False promise"
UNSAFE = "Unsafe advice"
RUDE = "Rude"
NO_NEXT_STEP = "No next step"
REASONS = [WRONG_TERMS, FALSE_CLAIM, FALSE_PROMISE, UNSAFE, RUDE, NO_NEXT_STEP]
# By words of a topic's flaw. Any other flaw is one of wrong terms.
BY_WORDS = {
    "cannot": FALSE_CLAIM,
    "promises": FALSE_PROMISE,
    "offers": FALSE_PROMISE,
    "safe": UNSAFE,
    "battery": UNSAFE,
    "illegal": UNSAFE,
}
# Of wrong answers, the share that get a note and no reason.
ONLY_NOTED = 0.08


def reasons_for(answer: Answer) -> list[str]:
    if note_on(answer):
        return []
    if not answer.good["correct"]:
        flaw = answer.topic.flaw
        return [next((BY_WORDS[word] for word in BY_WORDS if word in flaw), WRONG_TERMS)]
    others = {"polite": RUDE, "complete": NO_NEXT_STEP}
    return [reason for criterion, reason in others.items() if not answer.good[criterion]]


def note_on(answer: Answer) -> str:
    noted = random.Random(answer.case.id).random() < ONLY_NOTED
    return f"It {answer.topic.flaw}." if noted and not answer.good["correct"] else ""
