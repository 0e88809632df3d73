"""Three new prompts against the current one: one is better, one much the same, and one worse."""

import random

from secondread.app.demo.stage import Stage, details_of
from secondread.app.demo.topics import TOPICS
from secondread.app.files.records import CaseRecord, RunRecord, ScoreRecord
from secondread.app.projects import add_project
from secondread.app.results.policy.versions import save_policy
from secondread.app.runs.group_fields import NO_GROUPS
from secondread.app.runs.store import store_run

CASES = 150
GOOD_SHARES = {"current": 0.75, "shorter": 0.55, "friendlier": 0.73, "with-examples": 0.94}
RELEASE_POLICY = "rules:\n  - {id: good-enough, metric: states_policy, min: 0.65}\n"
COMPARE_POLICY = "rules:\n  - {id: better, metric: states_policy, kind: superiority}\n"


def add(stage: Stage) -> None:
    project = add_project(stage.session, "prompt-trials")
    save_policy(stage.session, project, "release", RELEASE_POLICY, stage.owner)
    save_policy(stage.session, project, "compare", COMPARE_POLICY, stage.owner)
    for name, share in GOOD_SHARES.items():
        cases = [_case(number, name, share) for number in range(CASES)]
        store_run(stage.session, project, name, RunRecord(cases), source="demo", group=NO_GROUPS)


def _case(number: int, prompt: str, good_share: float) -> CaseRecord:
    own = random.Random(number)
    topic = TOPICS[number % len(TOPICS)]
    details = details_of(own)
    question = own.choice(topic.questions).format(**details)
    # Every prompt finds much the same questions hard.
    difficulty = own.random() + random.Random(f"{prompt}:{number}").uniform(-0.1, 0.1)
    good = difficulty < good_share
    return CaseRecord(
        id=f"question-{number + 1}",
        input=question,
        output=(topic.right if good else topic.wrong).format(**details),
        expected=topic.policy,
        scores={"states_policy": ScoreRecord(good, deterministic=True)},
    )
