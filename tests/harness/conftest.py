import asyncio
import json
import textwrap
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from secondread.app.files.records import CaseRecord
from secondread.app.harness.journal import Journal
from secondread.app.harness.pipeline import open_pipeline
from secondread.app.harness.runner import Runner
from secondread.app.harness.setups import read_setup


@dataclass
class Kept:
    """A store that keeps a run in memory."""

    cases: dict = field(default_factory=dict)
    printed: list = field(default_factory=list)
    state: str = "RUNNING"
    reason: str = ""

    def append(self, cases):
        assert not self.cases.keys() & {case.id for case in cases}
        self.cases |= {case.id: case for case in cases}

    def finish(self, state):
        self.state = state

    @property
    def errors(self):
        return {case.id: case.error for case in self.cases.values() if case.error}

    def score(self, case_id, criterion="ok"):
        return self.cases[case_id].scores[criterion]


class UsersFolder:
    def __init__(self, path):
        self.path = path
        self.config = path / "secondread.yaml"

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text))

    def configure(self, **settings):
        defaults = {"dataset": "cases.jsonl", "backoff_s": 0.002}
        self.write("secondread.yaml", json.dumps(defaults | settings))

    def write_cases(self, count):
        cases = ({"id": f"c{n}", "input": f"c{n}", "expected": f"c{n}"} for n in range(count))
        self.write("cases.jsonl", "".join(json.dumps(case) + "\n" for case in cases))

    def lines(self, name):
        path = self.path / name
        return path.read_text().splitlines() if path.exists() else []

    def execute(self, cases, kept=None):
        """A text stands for a case that has it as its id, input and expected answer."""
        kept = kept or Kept()
        cases = [CaseRecord(c, c, expected=c) if isinstance(c, str) else c for c in cases]
        cases = [case for case in cases if case.id not in kept.cases]
        with_system = "system" in json.loads(self.config.read_text())
        setup = read_setup(self.config, kept.printed.append, with_system=with_system)
        config = setup.config

        async def go():
            async with open_pipeline(setup, config.evaluators) as pipeline:
                journal = Journal(self.path / "journal", {case.id for case in cases})
                runner = Runner(pipeline, kept, journal, lambda case: None)
                ending = await runner.run(cases, at_most=config.budget.cases)
                journal.close(keep=ending.state != "COMPLETE")
                kept.reason = ending.reason

        asyncio.run(go())
        return kept


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project").mkdir()
    return UsersFolder(tmp_path / "project")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        service = self.server
        service.requests.append((self.path, self.headers, self.body))
        times = service.times[self.body.get("id") or json.dumps(self.body)]
        times.append(time.monotonic())
        self.attempt = len(times)
        reply = service.respond(self)
        if reply is None:
            self.close_connection = True
            return
        status, content, *headers = reply
        payload = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(payload), **dict(*headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


class Service(ThreadingHTTPServer):
    """`respond` takes the request, and gives (status, body[, headers]) or None to hang up."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.times = defaultdict(list)

    def handle_error(self, request, client_address):
        """Clients that time out hang up on purpose."""

    @staticmethod
    def completion(text, finish_reason="stop"):
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}
        return 200, {"choices": [choice], "usage": {"prompt_tokens": 90, "completion_tokens": 10}}

    def judge(self, **settings):
        judge = {"type": "rubric_judge", "criterion": "ok", "provider": "openai_compatible"}
        return (
            judge | {"base_url": f"{self.url}/v1", "model": "m", "rubric": "Be right."} | settings
        )


@pytest.fixture
def service():
    with Service() as service:
        threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        yield service
        service.shutdown()
