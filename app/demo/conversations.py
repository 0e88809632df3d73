"""Chats of several turns, which go well or badly as a whole, so each counts once."""

import random

from secondread.app.demo.stage import Stage
from secondread.app.demo.topics import BIKES, DETAILS, TOPICS
from secondread.app.files.records import CaseRecord, RunRecord, ScoreRecord
from secondread.app.runs.store import store_run

RUN = "assistant-1.4-chats"
CHATS = 24


def add(stage: Stage) -> None:
    own = random.Random(RUN)
    cases = []
    truth = stage.truth[RUN] = {}
    for chat in range(CHATS):
        details = DETAILS | {"bike": own.choice(BIKES)}
        goes_well = chat % 6 > 0
        for turn, topic in enumerate(own.sample(TOPICS, own.randint(3, 8)), 1):
            answer = "Of course. " + (topic.right if goes_well else topic.wrong).format(**details)
            case = CaseRecord(
                id=f"chat-{101 + chat}-{turn}",
                input=own.choice(topic.questions).format(**details),
                output=answer,
                expected=topic.policy,
                metadata={"conversation_id": f"chat-{101 + chat}", "area": topic.area},
                scores={
                    "correct": ScoreRecord(goes_well, "policy-judge", "2"),
                    "concise": ScoreRecord(len(answer) <= 215, deterministic=True),
                },
            )
            truth[case.id] = goes_well
            cases.append(case)
    stage.runs[RUN] = store_run(stage.session, stage.project, RUN, RunRecord(cases), source="demo")
    queue = stage.open("One turn of each chat", RUN, sample=CHATS, reviewers=["chidi"])
    stage.label(queue, "chidi", stage.verdicts(RUN))
