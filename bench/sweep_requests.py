"""The sweep's visitors, and the time that each of their requests takes."""

import time
from collections import defaultdict
from typing import Any
from urllib.parse import urlsplit

import requests
from sqlalchemy import Select, func, or_, select

from bench.page_forms import Form, forms_on
from bench.report import sized
from secondread.app import clock
from secondread.app.background import IS_PENDING
from secondread.app.models import Job, JobState, LongRequest
from secondread.app.web import create_app
from tests.support.routes import routes
from tests.support.servers import wait_until
from tests.support.team import PASSWORD, Team, field_of

# They wait on a sign-in provider, so its time is theirs.
NOT_TIMED = {"GET single_sign_on.start", "GET single_sign_on.callback"}
LONGEST_WAIT_SECONDS = sized(120, 1800)


class Sweep:
    def __init__(self, team: Team, url: str) -> None:
        self.team = team
        self.url = url
        self.app = create_app(team.workspace)
        # By (method and endpoint, address and visitor), the milliseconds of each visit.
        self.times: dict[tuple[str, str], list[float]] = defaultdict(list)
        # Until the worker's reply. A program waits for that, and holds up nobody.
        self.handed_over: dict[str, float] = {}
        self.accepted: set[str] = set()
        self.browsers: dict[str, requests.Session] = {}
        self.tokens: dict[str, str] = {}
        self.csrf_tokens: dict[str, str] = {}

    def sign_in(self, name: str) -> None:
        self.tokens[name] = self.team.token(name)
        self.press(name, "/login", name=name, password=PASSWORD)

    def endpoint(self, method: str, address: str) -> str:
        return self.app.url_map.bind("").match(urlsplit(address).path, method)[0]

    def send(self, who: str, method: str, address: str, **body: Any) -> requests.Response:
        """The reply, which for a browser may be the one that its progress page ends in."""
        if who not in self.browsers:
            self.browsers[who] = requests.Session()
            self.browsers[who].trust_env = False
        # The server closes a connection that has been idle.
        headers = {"Connection": "close"}
        if address.startswith("/api/"):
            headers["Authorization"] = f"Bearer {self.tokens[who]}"
        route = f"{method} {self.endpoint(method, address)}"
        asked = f"{method} {address.partition('?token=')[0]} as {who}"
        before = self._last_handed_over()
        started = time.perf_counter()
        reply = self.browsers[who].request(
            method,
            self.url + address,
            headers=headers,
            timeout=LONGEST_WAIT_SECONDS,
            allow_redirects=False,
            **body,
        )
        ms = (time.perf_counter() - started) * 1000
        goes_to_wait = reply.headers.get("Location", "").startswith("/progress/")
        is_handed_over = self._last_handed_over() > before
        if goes_to_wait or not is_handed_over:
            self.times[route, asked].append(ms)
        # So the worker takes nothing from the next request, which finds its results there.
        wait_until(self._worker_is_idle, LONGEST_WAIT_SECONDS)
        if is_handed_over:
            self.handed_over[asked] = (time.perf_counter() - started) * 1000
        if goes_to_wait:
            reply = self._after_progress(who, reply.headers["Location"])
        if reply.status_code >= 500:
            raise RuntimeError(f"{asked} gave {reply.status_code}.")
        if reply.ok:
            self.accepted.add(route)
        if "html" in reply.headers.get("Content-Type", ""):
            self.csrf_tokens[who] = field_of(reply.text, "csrf_token") or self.csrf_tokens.get(who)
        return reply

    def do(self, who: str, method: str, address: str, **body: Any) -> requests.Response:
        """`send` what must not be refused, and go on to the page that it leads to."""
        reply = self.send(who, method, address, **body)
        if not reply.ok:
            said = reply.text.rpartition("<main")[2][:1000]
            raise RuntimeError(f"{method} {address} gave {reply.status_code}: {said}")
        following = reply.headers.get("Location", "")
        return self.do(who, "GET", following) if following.startswith("/") else reply

    def post(self, who: str, address: str, /, **fields: Any) -> requests.Response:
        return self.do(who, "POST", address, data={"csrf_token": self.csrf_tokens[who], **fields})

    def press(self, who: str, address: str, /, **typed: Any) -> requests.Response:
        """Open a page, and send the form that it posts to its own address."""
        page = self.do(who, "GET", address)
        return self.submit(who, self.form_on(page, self.endpoint("POST", address)), **typed)

    def submit(self, who: str, form: Form, file: Any = None, /, **typed: Any) -> requests.Response:
        files = {form.file_field: file} if file else None
        return self.do(who, "POST", form.action, data=form.values | typed, files=files)

    def form_on(self, page: requests.Response, endpoint: str) -> Form:
        for form in forms_on(page.text, page.url.removeprefix(self.url)):
            if self.endpoint("POST", form.action) == endpoint:
                return form
        raise RuntimeError(f"{page.url} has no form for {endpoint}.")

    def not_reached(self) -> list[str]:
        """The routes that were not asked, or that only refused."""
        every = {f"{method} {rule.endpoint}" for rule, method in routes(self.app)}
        return sorted(every - self.accepted - NOT_TIMED)

    def _after_progress(self, who: str, address: str) -> requests.Response:
        reply = self.send(who, "GET", address)
        if reply.headers.get("Refresh", "").endswith("/file"):
            return self.send(who, "GET", f"{address}/file")
        return reply

    def _last_handed_over(self) -> int:
        return self._read(select(func.max(LongRequest.id))) or 0

    def _worker_is_idle(self) -> bool:
        """Some jobs are put off for minutes."""
        in_hand = or_(Job.state == JobState.RUNNING, Job.run_after <= clock.now())
        return self._read(select(Job.id).where(IS_PENDING, in_hand).limit(1)) is None

    def _read(self, query: Select) -> Any:
        """Left open, it would pin a page that PostgreSQL's VACUUM waits for in an erasure."""
        found = self.team.session.scalar(query)
        self.team.session.commit()
        return found
