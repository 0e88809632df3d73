"""Grouped suites, taken from import to decision.

Each trial stores a new suite in a real workspace, draws and labels a sample, and reads the rules.
The truth is the mean of the groups' pass rates in the population that the suite came from.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.files.records import CaseRecord, RunRecord, ScoreRecord
from secondread.app.labels.record import Entry, record
from secondread.app.models import Item, Project, Reviewer, Run
from secondread.app.queues.create import open_queue
from secondread.app.queues.draft import draft_queue
from secondread.app.queues.spec import QueueSpec
from secondread.app.results.gate.rule_decision import read_rule
from secondread.app.results.gate.run_decision import gather_all
from secondread.app.results.policy.versions import PolicyText
from secondread.app.runs.store import store_run
from secondread.app.runs.suite import Suite

TRUTH = 0.75
LABELS = 30
POLICY = PolicyText(
    f"""
metrics: [{{id: people, type: human_rate, criterion: correct}}]
rules:
  - {{id: scores, metric: exact, min: {TRUTH}}}
  - {{id: samples, metric: people, min: {TRUTH}}}
""",
    "release.yaml",
)


@dataclass(frozen=True)
class Design:
    sizes: Callable[[np.random.Generator], np.ndarray]
    # How a case tells its group: by a field of its metadata, or else by repeating its input.
    field: str | None
    error_rate: float = 0.0


DESIGNS = {
    "equal": Design(lambda _: np.full(50, 8), "group"),
    "very unequal": Design(
        lambda random: np.minimum(random.zipf(1.6, 60), 150), "conversation_id", error_rate=0.02
    ),
    "repeated inputs": Design(lambda _: np.full(20, 20), None),
}


def suite(design: Design, random: np.random.Generator) -> list[CaseRecord]:
    """Most groups are nearly all right or all wrong, which is the worst for counting by case."""
    cases = []
    for group, size in enumerate(design.sizes(random)):
        rate = random.beta(0.4 * TRUTH, 0.4 * (1 - TRUTH))
        for turn in range(size):
            good = bool(random.random() < rate)
            case = CaseRecord(f"{group}-{turn}", f"Question {group}")
            if design.field:
                case.input += f", turn {turn}"
                case.metadata = {design.field: group}
            if random.random() < design.error_rate:
                case.error = "Timed out"
            else:
                case.output = f"Answer {random.integers(2**62)}"
                judged = good != (random.random() < 0.15)
                case.scores = {
                    "exact": ScoreRecord(good, deterministic=True),
                    "correct": ScoreRecord(judged),
                }
            cases.append(case)
    return cases


def label_a_sample(session: Session, run: Run, cases: list[CaseRecord]) -> None:
    good = {case.id for case in cases if case.scores and case.scores["exact"].value}
    spec = QueueSpec(run=run.name, criterion="correct", sample=LABELS)
    draft = draft_queue(session, run.project, spec, local=True, seed=run.name)
    queue = open_queue(session, draft, None)
    reviewer = Reviewer(queue=queue, name="simulated")
    session.add(reviewer)
    session.flush()
    entries = [
        Entry(reviewer, item.id, {"correct": "pass" if item.case_key in good else "fail"})
        for item in session.scalars(select(Item).filter_by(queue_id=queue.id))
    ]
    record(session, queue, entries)
    session.commit()


def miss_rates(
    session: Session, project: Project, design: str, trials: int, group: str | None = None
) -> dict[str, float]:
    """The worse one-sided miss rate, by scores and by samples."""
    random = np.random.default_rng(len(design))
    policy = POLICY.parse("release")
    too_high: Counter[str] = Counter()
    too_low: Counter[str] = Counter()
    for trial in range(trials):
        cases = suite(DESIGNS[design], random)
        name = f"{design} {group} {trial}"
        run = store_run(session, project, name, RunRecord(cases), group=group)
        label_a_sample(session, run, cases)
        for rule, facts in gather_all(session, policy, POLICY.source, Suite(run), with_local=True):
            interval = read_rule(policy, rule, facts).interval
            too_high[rule.id] += interval.lower > TRUTH
            too_low[rule.id] += interval.upper < TRUTH
    return {way: max(too_high[way], too_low[way]) / trials for way in too_high}
