import asyncio
import io
import subprocess

import pytest

from secondread.app.client.remote import Remote
from secondread.app.errors import Outage
from secondread.app.runs.queries import find_run
from tests.support.servers import SECONDREAD


def test_calls_work_inside_a_running_event_loop(server, team):
    file = io.BytesIO(b'{"id": "a", "input": "q", "output": "a"}\n')
    remote = Remote(server.url, team.token())

    async def notebook_cell():
        form = {"data": {"run": "ré 1"}, "files": {"file": ("réponses.jsonl", file)}}
        remote.call("POST", "projects", "default", "runs", **form)
        return remote.call("GET", "projects", "default", "runs")

    [run] = asyncio.run(notebook_cell())["runs"]
    assert run["name"] == "ré 1"
    assert "réponses.jsonl" in find_run(team.session, team.project, "ré 1").source


def test_only_a_repeatable_request_is_sent_again(service):
    service.respond = lambda request: (502, "") if request.attempt == 1 else (200, {"stored": 1})
    remote = Remote(service.url.replace("//", "//user:secret@"), "token")
    with pytest.raises(Outage, match=f"^{service.url} answered 502"):
        remote.call("POST", "cases", json={"id": "once"})
    assert remote.call("POST", "cases", json={"id": "again"}, repeatable=True) == {"stored": 1}


def test_file_from_a_pipe_is_uploaded(server, team):
    where = ["--server", server.url, "--token", team.token()]
    case = b'{"id": "a", "input": "q", "output": "a"}\n'
    subprocess.run([SECONDREAD, "import", "-", "--run", "piped", *where], input=case, check=True)
    assert find_run(team.session, team.project, "piped").case_count == 1
