"""Every page, every form that a page offers, and the API's routes, timed through a server."""

import csv
import io
import time
from collections import defaultdict
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

import requests
from sqlalchemy import func, select

from bench.page_forms import Form, forms_on
from bench.sweep_workspace import POLICY
from secondread.app.background import worker_status
from secondread.app.models import LongRequest
from secondread.app.web import create_app
from tests.support.routes import addresses, routes
from tests.support.servers import wait_until
from tests.support.team import PASSWORD, Team

QUERIES = {
    "runs.show": ["", "?text=nowhere", "?show=labelled", "?show=unscored&field=domain&value=b"],
    "api.runs.cases": ["", "?text=nowhere"],
    "comparisons.show": ["?baseline=old"],
    "api.gates.compare": ["?baseline=old"],
    "candidates.table": ["?baseline=old&run=new"],
    "api.gates.compare_candidates": ["?baseline=old&run=new"],
    "planning.chart": ["?rule=checked"],
    "agreement.page": ["?queue=1", "?queue=2"],
    "queues.labels": ["", "?page=20"],
    "breakdowns.show": ["?field=domain"],
    "api.breakdowns.show": ["?field=domain"],
    "reasons.show": ["", "?field=domain&value=b"],
}
ARGUMENTS = {
    "project": "default",
    "run": "new",
    "queue_id": [2, 1, 3, 5, 7],
    "criterion": "correct",
    "file_format": "csv",
    "account_id": 10,
}
# Files, whose cost is rightly that of their rows. Only the first queue's are fetched.
DOWNLOADS = ("exports.export", "api.queues.export")
RUN_FILE = ("run.csv", "id,input,output\n1,Why?,Because.\n")
NEW_QUEUE = {"reviewers": "mia", "run": "new", "criterion": "correct", "sample": "60"}
# What is typed into a form, by its endpoint.
TYPED = {
    "account.add_token": {"name": "sweep"},
    "account.email": {"email": "other@example.org", "current": PASSWORD, "password": PASSWORD},
    "account.password": {"current": PASSWORD, "password": PASSWORD, "again": PASSWORD},
    "erasure.page": {"matching": "Question 72:"},
    "imports.new": {"name": "uploaded", "preview": "1"},
    "people.invite": {"email": "invited@example.org", "emails": "invited@example.org"},
    "projects.index": {"name": "second"},
    "queue_form.create": NEW_QUEUE,
    "queue_form.cost": NEW_QUEUE,
    "needed_queue.open_": {"reviewers": "mia"},
    "planning.for_queue": NEW_QUEUE,
    "policies.edit": {"policy": POLICY},
    "queues.set_quota": {"quota": "1000000"},
    "removal.rename": {"new_name": "renamed", "name": "renamed"},
}
# These would end the sweep or its data. The API's routes delete, and sign-in is timed first.
LEFT_ALONE = ("sign_in.", "account.sign_out", "removal.delete", "people.deactivate")
SENT_LAST = ("close", "void", "password", "rename")
RUN = "/projects/default/runs/new"
CALLS = [
    ("POST", "/projects", {"name": "third"}),
    ("PATCH", "/projects/third", {"name": "fourth"}),
    ("DELETE", "/projects/fourth?confirm=true", None),
    ("PUT", "/projects/default/policies/release", {"policy": POLICY}),
    ("PUT", "/projects/default/reasons", {"reasons": ["wrong", "vague"]}),
    ("POST", f"{RUN}/gate", {"policy": POLICY}),
    ("POST", f"{RUN}/compare?baseline=old", {"policy": POLICY}),
    ("POST", "/projects/default/compare?baseline=old&run=new", {"policy": POLICY}),
    ("POST", f"{RUN}/reruns", {"cases": 1}),
    (
        "POST",
        "/executions/{execution}/cases",
        {"first": 0, "cases": [{"id": "1", "input": "Why?", "output": "Yes."}]},
    ),
    ("POST", "/executions/{execution}/end", {"state": "COMPLETE"}),
    ("PATCH", "/projects/default/runs/executed", {"name": "done"}),
    ("DELETE", "/projects/default/runs/done?confirm=true", None),
    (
        "POST",
        "/projects/default/queues",
        {"run": "new", "criterion": "correct", "sample": 50, "reviewers": ["mia"]},
    ),
    ("POST", "/projects/default/queues/needed", {"run": "bare", "reviewers": ["mia"]}),
    ("POST", "/queues/3/extend", {"round": 2}),
    ("POST", "/queues/7/resume", {"budget": 500}),
    ("POST", "/queues/3/close", None),
    ("POST", "/erase", {"matching": "Question 73:", "confirm": True}),
    ("POST", "/anonymise", {"account": "reviewer3", "confirm": True}),
]


class Sweep:
    def __init__(self, team: Team, url: str) -> None:
        self.team = team
        self.url = url
        self.app = create_app(team.workspace)
        # By (method and endpoint, address and visitor), the milliseconds of each visit.
        self.times: dict[tuple[str, str], list[float]] = defaultdict(list)
        # Those that the worker ran. A program waits for its reply, and holds up nobody.
        self.handed_over: dict[str, float] = {}
        self.accepted: set[str] = set()
        self.browsers: dict[str, requests.Session] = {}
        self.tokens: dict[str, str] = {}
        # By endpoint, the first such form that was offered, and to whom.
        self.forms: dict[str, tuple[str, Form]] = {}

    def sign_in(self, name: str) -> None:
        self.browsers[name] = requests.Session()
        self.browsers[name].trust_env = False
        self.tokens[name] = self.team.token(name)
        [form, *_] = forms_on(self.send(name, "GET", "/login").text, "/login")
        self.send(name, "POST", "/login", data=form.values | {"name": name, "password": PASSWORD})

    def endpoint(self, method: str, address: str) -> str:
        return self.app.url_map.bind("").match(urlsplit(address).path, method)[0]

    def send(self, name: str, method: str, address: str, **body: Any) -> requests.Response:
        # The server closes a connection that has been idle.
        headers = {"Connection": "close"}
        if address.startswith("/api/"):
            headers["Authorization"] = f"Bearer {self.tokens[name]}"
        before = self.last_handed_over()
        started = time.perf_counter()
        reply = self.browsers[name].request(
            method, self.url + address, headers=headers, allow_redirects=False, **body
        )
        route = f"{method} {self.endpoint(method, address)}"
        ms = (time.perf_counter() - started) * 1000
        asked = f"{method} {address} as {name}"
        if self.last_handed_over() in (before, None):
            self.times[route, asked].append(ms)
        else:
            self.handed_over[asked] = ms
        if reply.status_code >= 500:
            raise RuntimeError(f"{method} {address} gave {reply.status_code}.")
        if reply.ok:
            self.accepted.add(route)
        if "html" in reply.headers.get("Content-Type", ""):
            for form in forms_on(reply.text, address):
                self.forms.setdefault(self.endpoint("POST", form.action), (name, form))
        # So the worker takes nothing from the next request, which finds its results there.
        wait_until(lambda: not worker_status(self.team.session).pending, 300)
        return reply

    def last_handed_over(self) -> datetime | None:
        return self.team.session.scalar(select(func.max(LongRequest.expires_at)))

    def follow(self, name: str, reply: requests.Response) -> None:
        while (address := reply.headers.get("Location", "")).startswith("/"):
            reply = self.send(name, "GET", address)

    def read(self, name: str, visits: int) -> None:
        for rule, method in routes(self.app, "GET"):
            found = addresses(self.app, rule, method, ARGUMENTS)
            if rule.endpoint in DOWNLOADS:
                found = [address for address in found if "/queues/2/" in address]
            for address in found:
                for query in QUERIES.get(rule.endpoint, [""]):
                    reply = self.send(name, "GET", address + query)
                    for _ in range(visits - 1 if reply.ok else 0):
                        self.send(name, "GET", address + query)
                    if rule.endpoint == "keys.pick" or "/progress" in reply.headers.get(
                        "Location", ""
                    ):
                        self.follow(name, reply)

    def label(self, name: str, queue_id: int) -> None:
        """Through the API. Then the review page is opened, for its form."""
        queue = f"/api/v1/queues/{queue_id}"
        item = self.send(name, "POST", f"{queue}/next").json()["case"]["item"]
        for step in ("labels", "undo", "labels"):
            body = {"item": item} | ({"value": "fail"} if step == "labels" else {})
            self.send(name, "POST", f"{queue}/{step}", json=body)
        self.send(name, "GET", f"/queues/{queue_id}/review")
        self.send(name, "GET", f"/queues/{queue_id}/labels")

    def call_the_api(self, name: str) -> None:
        runs = "/api/v1/projects/default/runs"
        self.send(name, "POST", runs, data={"run": "sent"}, files={"file": RUN_FILE})
        self.send(name, "GET", "/projects/default/runs/bare/decide")
        plan = {"run": "executed", "cases": 1}
        begun = self.send(name, "POST", "/api/v1/projects/default/executions", json=plan).json()
        for method, address, body in CALLS:
            self.send(name, method, "/api/v1" + address.format(**begun), json=body)

    def submit_forms(self) -> None:
        """Each kind once, with those that the replies lead to."""
        sent = set()
        while waiting := [one for one in self.forms if one not in sent]:
            endpoint = min(waiting, key=lambda one: one.endswith(SENT_LAST))
            sent.add(endpoint)
            if endpoint.startswith(LEFT_ALONE):
                continue
            name, form = self.forms[endpoint]
            files = {form.file_field: self.file_for(name, form)} if form.file_field else None
            data = form.values | TYPED.get(endpoint, {})
            self.follow(name, self.send(name, "POST", form.action, data=data, files=files))

    def file_for(self, name: str, form: Form) -> tuple[str, str]:
        if not form.action.endswith("/sheets"):
            return RUN_FILE
        sheet = self.send(name, "GET", form.action.removesuffix("s") + ".csv")
        rows = list(csv.DictReader(io.StringIO(sheet.content.decode("utf-8-sig"))))
        filled = io.StringIO()
        writer = csv.DictWriter(filled, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"value": "pass"} for row in rows)
        return "sheet.csv", filled.getvalue()

    def never_accepted(self) -> list[str]:
        """The routes that were not asked, or that only refused."""
        every = {f"{method} {rule.endpoint}" for rule, method in routes(self.app)}
        return sorted(every - self.accepted)
