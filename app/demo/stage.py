"""The demo's workspace, and the means to fill it. All of its answers and labels are synthetic."""

import random
from collections.abc import Callable, Iterable
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from secondread.app.accounts.queries import add_account
from secondread.app.demo.topics import BIKES, CITIES, RUBRIC, TOPICS
from secondread.app.files.records import CaseRecord, RunRecord, ScoreRecord
from secondread.app.labels.record import Entry, record
from secondread.app.models import Account, Item, Label, Queue, Role, Run
from secondread.app.projects import DEFAULT_PROJECT, find_project
from secondread.app.queues.create import open_queue
from secondread.app.queues.settings import settings_of
from secondread.app.queues.spec import QueueSpec
from secondread.app.results.steps.goals import draft_for_policy
from secondread.app.runs.group_fields import NO_GROUPS
from secondread.app.runs.store import store_run

SUITE_SIZE = 600
PEOPLE = {"demo": Role.OWNER, "ana": Role.MEMBER, "ben": Role.MEMBER, "chidi": Role.MEMBER}


class Stage:
    def __init__(self, session: Session, password: str) -> None:
        self.session = session
        self.project = find_project(session, DEFAULT_PROJECT)
        self.random = random.Random(7)
        self.owner = add_account(session, "demo", "demo@example.org", Role.OWNER, password)
        self.people: dict[str, Account] = {}
        for name, role in PEOPLE.items():
            account = self.owner
            if role != Role.OWNER:
                account = add_account(session, name, f"{name}@example.org", role, None)
                account.password_hash = self.owner.password_hash
            self.people[name] = account
        self.runs: dict[str, Run] = {}
        self.queues: dict[str, Queue] = {}
        # By run name and case id: whether the answer is in truth a good one.
        self.truth: dict[str, dict[str, bool]] = {}

    def add_run(self, name: str, good_share: float, *, errors: int = 0, greeting: str = "") -> Run:
        """The assistant's answers to the suite, scored by a judge that is a little lenient."""
        truth = self.truth[name] = {}
        errored = set(self.random.sample(range(SUITE_SIZE), errors))
        cases = []
        for number in range(SUITE_SIZE):
            # Seeded by the case, so that every run is asked the same and finds the same cases hard.
            own = random.Random(number)
            topic = TOPICS[number % len(TOPICS)]
            details = details_of(own)
            case = CaseRecord(
                f"ticket-{1001 + number}", own.choice(topic.questions).format(**details)
            )
            case.expected = topic.policy
            case.metadata = {"area": topic.area}
            cases.append(case)
            if number in errored:
                case.error = "The model's endpoint timed out after 30 s"
                continue
            luck = own.random() if self.random.random() < 0.85 else self.random.random()
            good = truth[case.id] = luck < good_share
            case.output = greeting + (topic.right if good else topic.wrong).format(**details)
            case.output += SIGN_OFFS[(number + len(self.runs)) % len(SIGN_OFFS)]
            case.scores = {
                "correct": self._judge(good, topic.flaw),
                "concise": ScoreRecord(len(case.output) <= 215, deterministic=True),
            }
        return self.store_tickets(name, cases)

    def store_tickets(self, name: str, cases: Iterable[CaseRecord]) -> Run:
        """Some tickets are worded alike, but each is another customer's, so none are grouped."""
        self.runs[name] = store_run(
            self.session, self.project, name, RunRecord(cases), source="demo", group=NO_GROUPS
        )
        return self.runs[name]

    def _judge(self, good: bool, flaw: str) -> ScoreRecord:
        passes = self.random.random() < (0.98 if good else 0.2)
        reason = "The answer follows the policy and is polite."
        if not passes:
            reason = f"The answer {'adds detail that the policy lacks' if good else flaw}."
        return ScoreRecord(passes, "policy-judge", "2", reason)

    def open(self, name: str, run: str, **settings: Any) -> Queue:
        """Takes the keys of a queue file."""
        usual = {} if {"questions", "criteria"} & set(settings) else {"criterion": "correct"}
        spec = QueueSpec.model_validate(
            {"name": name, "run": run, "rubric": RUBRIC, **usual, **settings}
        )
        draft = draft_for_policy(self.session, self.project, spec, seed=name)
        queue = open_queue(self.session, draft, self.owner)
        self.queues[name] = queue
        return queue

    def items(self, queue: Queue) -> list[Item]:
        return list(
            self.session.scalars(select(Item).filter_by(queue_id=queue.id).order_by(Item.id))
        )

    def label(
        self,
        queue: Queue,
        name: str,
        answer: Callable[[str], Any],
        *,
        most: int | None = None,
        note: Callable[[str], str] = lambda _case: "",
        reasons: Callable[[str], list[str]] = lambda _case: [],
    ) -> list[Label]:
        """Have a reviewer give `answer(case id)` on the cases open to them, or the first few.

        In a queue with several questions, `answer` gives the answers by question name.
        """
        reviewer = next(one for one in queue.reviewers if one.name == name)
        own = select(Label.item_id).filter_by(reviewer_id=reviewer.id, standing=True)
        done = set(self.session.scalars(own))
        questions = settings_of(queue).questions
        entries = []
        for item in [one for one in self.items(queue) if one.free and one.id not in done][:most]:
            given = answer(item.case_key)
            answers = given if len(questions) > 1 else {questions[0].name: given}
            why = reasons(item.case_key)
            entries.append(Entry(reviewer, item.id, answers, note(item.case_key), why))
        labels = record(self.session, queue, entries, by=reviewer.account)
        for label in labels:
            label.seconds = self.random.uniform(6, 25)
        self.session.commit()
        return labels

    def verdicts(self, run: str, slips: float = 0.0) -> Callable[[str], str]:
        """A reviewer who sees the truth, except for a share of slips."""

        def verdict(case: str) -> str:
            return "pass" if self.truth[run][case] != (self.random.random() < slips) else "fail"

        return verdict


SIGN_OFFS = ["", "\n\nAnything else I can help with?", "\n\nHappy riding!"]


def details_of(own: random.Random) -> dict[str, object]:
    return {
        "bike": own.choice(BIKES),
        "city": own.choice(CITIES),
        "order": f"FW-{own.randint(20000, 89999)}",
        "days": own.randint(4, 26),
        "months": own.randint(4, 11),
        "years": own.randint(2, 8),
    }
