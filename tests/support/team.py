"""A fixed cast in a real workspace, and the things that tests have them do."""

import re
from functools import cache
from html import unescape
from itertools import count

from sqlalchemy import func, select
from sqlalchemy.orm import object_session
from werkzeug.security import generate_password_hash

from secondread.app.accounts.queries import add_account
from secondread.app.accounts.tokens import issue_token
from secondread.app.files.records import CaseRecord, RunRecord, ScoreRecord
from secondread.app.labels.record import Entry, record
from secondread.app.models import Draw, Item, ItemValue, Label
from secondread.app.projects import find_project
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.create import open_queue
from secondread.app.queues.settings import settings_of
from secondread.app.queues.spec import QueueSpec
from secondread.app.results.gate.run_decision import gate, purpose_of
from secondread.app.results.policy.versions import PolicyText, save_policy
from secondread.app.results.steps.goals import draft_for_policy
from secondread.app.review import resolutions
from secondread.app.runs.store import store_run

PASSWORD = "correct horse"
CAST = {"olive": "owner", "adam": "admin", "mia": "member", "max": "member", "mo": "member"}


@cache
def quick_hash():
    return generate_password_hash(PASSWORD, "pbkdf2:sha256:1")


def number_of(key):
    """The 17 of case c17."""
    return int(key[1:])


class Team:
    """Everything here commits, so pages, commands and servers see it at once."""

    def __init__(self, workspace):
        self.workspace = workspace
        self.session = workspace.session()
        self.project = find_project(self.session, "default")
        self.accounts, self.seeds = {}, count()
        for name, role in CAST.items():
            self.hire(name, role)

    def count(self, model, *conditions):
        return self.session.scalar(select(func.count()).select_from(model).where(*conditions))

    def hire(self, name, role="member"):
        account = add_account(self.session, name, f"{name}@example.org", role, None)
        account.password_hash = quick_hash()
        self.session.commit()
        self.accounts[name] = account
        return account

    def token(self, name="olive"):
        token = issue_token(self.session, self.accounts[name], "test")
        self.session.commit()
        return token

    def run(
        self, name="v1", size=20, judge=lambda n: n % 4 != 0, errors=(), says=None, **scored_by
    ):
        """Cases c0, c1, ... `judge(n)` scores "correct". The same `says` gives equal answers."""
        scored_by = {"judge": "judgy", "judge_version": "1", **scored_by}

        def case(n):
            one = CaseRecord(f"c{n}", f"Question {n}", metadata={"domain": "ab"[n % 2]})
            if n in errors:
                one.error = "HTTP 500"
                return one
            one.output = f"Answer {n} {says or 'of ' + name}"
            if judge:
                one.scores["correct"] = ScoreRecord(judge(n), reason=f"Reason {n}", **scored_by)
            return one

        return self.store(name, map(case, range(size)))

    def store(self, name, cases, status="COMPLETE"):
        return store_run(self.session, self.project, name, RunRecord(cases, status))

    def queue(self, run="v1", local=False, seed=None, **settings):
        """Takes the keys of a queue file."""
        if not {"questions", "criteria"} & set(settings):
            settings.setdefault("criterion", "correct")
        if "vendor_annotators" not in settings:
            settings.setdefault("reviewers", ["mia"])
        spec = QueueSpec.model_validate({"run": run, **settings})
        draft = draft_for_policy(
            self.session, self.project, spec, local=local, seed=seed or f"seed {next(self.seeds)}"
        )
        return open_queue(self.session, draft, self.accounts["olive"])

    def reviewer(self, queue, name):
        self.session.expire_all()
        return next(reviewer for reviewer in queue.reviewers if reviewer.name == name)

    def items(self, queue):
        """In the order in which they are served."""
        self.session.expire_all()
        return self.session.scalars(
            select(Item).filter_by(queue_id=queue.id).order_by(Item.id)
        ).all()

    def item(self, queue, key):
        return next(item for item in self.items(queue) if item.case_key == key)

    def label(self, queue, name, answer, only=None):
        """Give a stored answer, or `answer(case id)`, on `only` or all cases open to them."""
        reviewer, question = self.reviewer(queue, name), settings_of(queue).question.name
        answer_for = answer if callable(answer) else lambda _key: answer
        done = {label.item_id for label in self.labels(queue) if label.reviewer_id == reviewer.id}
        entries = [
            Entry(reviewer, item.id, {question: answer_for(item.case_key)})
            for item in self.items(queue)
            if (item.free and item.id not in done if only is None else item.case_key in only)
        ]
        try:
            labels = record(self.session, queue, entries)
        except Exception:
            self.session.rollback()
            raise
        self.session.commit()
        return labels

    def labels(self, queue):
        standing = select(Label).filter_by(queue_id=queue.id, standing=True).order_by(Label.id)
        return self.session.scalars(standing, execution_options={"populate_existing": True}).all()

    def resolve(self, queue, key, answer, by="olive"):
        item, answers = self.item(queue, key), {settings_of(queue).question.name: answer}
        try:
            resolutions.resolve(
                self.session, queue, item, answers, by=self.accounts[by], blindfold=Blindfold()
            )
        except Exception:
            self.session.rollback()
            raise
        self.session.commit()

    def policy(self, text, purpose="release"):
        save_policy(self.session, self.project, purpose, text, self.accounts["olive"])
        self.session.commit()

    def gate(self, run, policy, baseline=None, **options):
        self.session.expire_all()
        text = PolicyText(policy, f"{purpose_of(baseline)}.yaml")
        return gate(self.session, text, run, baseline, **options)


def value_of(item):
    """What the item came to on its queue's only question."""
    return object_session(item).scalar(select(ItemValue.value).filter_by(item_id=item.id))


def draws_of(queue):
    """Of its first sample, in the order in which they are served."""
    drawn = select(Draw).filter_by(sample_id=queue.samples[0].id).order_by(Draw.item_id)
    return object_session(queue).scalars(drawn).all()


def field_of(html, name):
    found = re.search(rf'name="{name}" value="([^"]*)"', html)
    return found and unescape(found[1])


def text_of(response):
    """A page's words, with tags dropped and spaces folded."""
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


class Visitor:
    """Someone with a browser and no JavaScript."""

    def __init__(self, app, name=None):
        self.client = app.test_client()
        self.csrf = field_of(self.client.get("/login").text, "csrf_token")
        if name:
            assert self.post("/login", name=name, password=PASSWORD).status_code == 303

    def get(self, path, /, **options):
        return self.client.get(path, **options)

    def post(self, path, /, htmx=False, **form):
        headers = {"HX-Request": "true"} if htmx else {}
        return self.client.post(path, data={"csrf_token": self.csrf, **form}, headers=headers)

    def next_case(self, queue):
        """(item id, case id) of the case on their review page, or None."""
        page = self.get(f"/queues/{queue.id}/review")
        assert page.status_code == 200
        key = re.search(r"data-case[^>]*>([^<]*)<", page.text)
        return key and (int(field_of(page.text, "item")), unescape(key[1]))

    def label(self, queue, value=None, **form):
        """Answer their next case, and return its id."""
        item, key = self.next_case(queue)
        form |= {"value": value} if value else {}
        response = self.post(f"/queues/{queue.id}/labels", item=item, **form)
        assert response.status_code == 303, text_of(response)
        return key
