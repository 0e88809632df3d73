"""Large requests, which the worker answers."""

import io
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from sqlalchemy import func, select

from secondread.app import progress
from secondread.app.background import report_alive, worker_status
from secondread.app.files.records import CaseRecord
from secondread.app.long_requests import discard_expired
from secondread.app.models import Job, JobState, LongRequest, Queue, Run, UploadChunk
from secondread.app.removal.remains import drop_stored_replies
from secondread.app.web.shared import sizes
from secondread.app.web.shared.turns import AT_ONCE
from tests.support import servers
from tests.support.live_reviewers import VERDICTS, Reviewer
from tests.support.team import field_of, text_of

IMPORT = "/projects/default/import"
API_IMPORT = "/api/v1/projects/default/runs"


def large_file(last=""):
    cases = ({"id": f"c{n}", "input": f"Question {n}", "output": "word " * 60} for n in range(400))
    return ("\n".join(map(json.dumps, cases)) + last).encode()


def send(visitor, content, name="big", **form):
    return visitor.post(IMPORT, name=name, file=(io.BytesIO(content), "big.jsonl"), **form)


def database_holds(team, text):
    files = team.workspace.config.home.glob("secondread.db*")
    return any(text in file.read_bytes() for file in files)


@pytest.mark.databases("sqlite", "postgresql")
def test_large_import_waits_on_a_progress_page_and_acts_once(team, visit, work):
    olive = visit("olive")
    address = send(olive, large_file(), form_id="1").location
    assert send(olive, large_file(), form_id="1").location == address
    waiting = olive.get(address)
    assert "Starting" in text_of(waiting)
    assert waiting.headers["Refresh"] == "1"
    assert team.count(Run) == 0
    assert visit("adam").get(address).status_code == 404

    work()
    assert "Imported big: 400 cases" in text_of(olive.get(address, follow_redirects=True))
    assert team.count(Run) == 1
    assert team.count(UploadChunk, func.length(UploadChunk.content) > 1_000) == 0


def test_progress_page_counts_the_cases_and_the_tasks_ahead(visit, work, monkeypatch):
    olive = visit("olive")
    addresses = [send(olive, large_file(), name).location for name in ("one", "two")]
    seen = []

    def report_and_look(*reached):
        progress.report_progress(*reached)
        with ThreadPoolExecutor() as elsewhere:
            seen.extend(map(text_of, elsewhere.map(olive.get, addresses)))

    monkeypatch.setattr("secondread.app.runs.store.report_progress", report_and_look)
    work()
    assert re.search(r"[1-9]\d+ cases read\.", seen[0])
    assert "Waiting for 1 other large task to finish." in seen[1]


def test_refusal_comes_back_in_its_form_which_can_be_sent_again(team, visit, work):
    olive = visit("olive")
    broken = large_file('\n{"id": "c1", "input": "Again"')
    address = send(olive, broken, form_id="1").location
    work()
    refused = olive.get(address)
    assert refused.status_code == 422
    assert "line 401" in text_of(refused)
    assert 'value="big"' in refused.text
    assert send(olive, broken, form_id="1").location != address

    form = {"csrf_token": field_of(refused.text, "csrf_token"), "name": "big"}
    passed_on = olive.client.post(address, data=form)
    assert (passed_on.status_code, passed_on.location) == (307, IMPORT)


def test_small_work_and_work_with_no_worker_are_done_at_once(team, visit):
    assert send(visit("olive"), large_file()).location.endswith("/runs/big")
    report_alive(team.session)
    team.session.commit()
    small = large_file().partition(b"\n")[0]
    assert send(visit("olive"), small, "small").location.endswith("/runs/small")


def test_request_is_not_run_again_after_its_worker_died(team, visit, work):
    address = send(visit("olive"), large_file()).location
    handed = team.session.scalar(select(LongRequest))
    handed.started_at = handed.expires_at
    team.session.commit()
    work()
    assert "The worker stopped while doing this" in text_of(visit("olive").get(address))
    assert team.count(Run) == 0


def test_nobody_waits_for_a_job_that_has_failed_for_good(team, visit, work):
    address = send(visit("olive"), large_file()).location
    team.session.scalar(select(Job)).state = JobState.FAILED
    team.session.commit()
    assert "The worker failed at this" in text_of(visit("olive").get(address))


def test_sender_who_is_no_longer_an_admin_is_refused(team, visit, work):
    send(visit("adam"), large_file())
    team.accounts["adam"].role = "member"
    team.session.commit()
    work()
    assert team.session.scalar(select(LongRequest)).reply["status"] == 403
    assert team.count(Run) == 0


def test_large_export_is_the_same_file_and_goes_with_any_removal(team, visit, work, monkeypatch):
    team.run()
    queue = team.queue(sample=10)
    team.label(queue, "mia", "pass")
    olive = visit("olive")
    export = f"/queues/{queue.id}/export/values.csv?content=1"
    direct = olive.get(export)
    monkeypatch.setattr(sizes, "MANY_ROWS", 5)
    address = olive.get(export).location
    work()
    assert "Your file is ready" in text_of(olive.get(address))
    later = olive.get(f"{address}/file")
    assert later.data == direct.data
    assert later.headers["Content-Disposition"] == direct.headers["Content-Disposition"]
    direct.close()

    drop_stored_replies(team.session)
    discard_expired(team.session)
    assert olive.get(f"{address}/file").status_code == 404
    assert team.count(UploadChunk) == 0


def test_programs_wait_for_the_usual_reply_and_leave_reviewers_their_turn(team, app, visit, work):
    team.run()
    queue = team.queue(sample=10)
    mia = visit("mia")
    headers = {"Authorization": f"Bearer {team.token()}"}

    def upload(number):
        form = {"run": f"big{number}", "file": (io.BytesIO(large_file()), "big.jsonl")}
        return app.test_client().post(API_IMPORT, data=form, headers=headers)

    callers = AT_ONCE + 1
    with ThreadPoolExecutor(callers) as pool:
        replies = pool.map(upload, range(callers))
        servers.wait_until(lambda: team.count(LongRequest) == callers)
        mia.label(queue, "pass")
        work()
        for number, reply in enumerate(replies):
            assert (reply.status_code, reply.json["runs"][0]["name"]) == (201, f"big{number}")


def test_program_is_told_when_the_worker_stops_before_its_turn(team, app, work, monkeypatch):
    team.run()
    monkeypatch.setattr(sizes, "MANY_CASES", 5)
    body = {"run": "v1", "criterion": "correct", "sample": 10, "reviewers": ["mia"]}
    asked = {"json": body, "headers": {"Authorization": f"Bearer {team.token()}"}}
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(app.test_client().post, "/api/v1/projects/default/queues", **asked)
        servers.wait_until(lambda: team.count(LongRequest))
        report_alive(team.session, "Redis is not answering.")
        team.session.commit()
        assert reply.result().status_code == 503
    work()
    assert team.count(Queue) == 0


@pytest.mark.parametrize("through_redis", [False, True])
def test_real_worker_imports_while_silent_and_slow_clients_wait(
    team, visit, through_redis, request, monkeypatch
):
    team.run()
    queue = team.queue(sample=10)
    with ExitStack() as running:
        if through_redis:
            monkeypatch.setenv("SECONDREAD_REDIS_URL", request.getfixturevalue("redis_server").url)
            worker = running.enter_context(servers.Process([servers.SECONDREAD, "worker"]))
            running.callback(worker.process.wait)
            running.callback(worker.process.terminate)
        server = running.enter_context(servers.serve("--workers", "1"))
        head = f"POST {API_IMPORT} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {team.token()}"
        for length in [1_000, 1_000_000] * 30:
            client = running.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            client.sendall(f"{head}\r\nContent-Length: {length}\r\n\r\nthe start".encode())
        mia = Reviewer(server.port, "mia")
        running.callback(mia.connection.close)
        mia.open(queue.id)
        assert (len(mia.work(VERDICTS, 3)), mia.errors) == (3, 0)

        servers.wait_until(lambda: not worker_status(team.session).silent)
        address = send(visit("olive"), large_file()).location
        assert address.startswith("/progress/")
        assert servers.wait_until(lambda: visit("olive").get(address).location).endswith("/big")


def test_worker_erases_a_text_and_keeps_no_copy_of_the_request(team, visit, work, monkeypatch):
    team.run(says="for Wilhelmina")
    monkeypatch.setattr(sizes, "LARGE_DATABASE_BYTES", 5)
    olive = visit("olive")

    def by_the_worker(address, **form):
        progress_page = olive.post(address, **form).location
        work()
        return text_of(olive.get(progress_page, follow_redirects=True))

    assert "20 cases of the run" in by_the_worker("/admin/erase", matching="Wilhelmina")
    assert "The text is erased" in by_the_worker("/admin/erase/confirmed", matching="Wilhelmina")
    assert "is now Former" in by_the_worker(f"/admin/people/{team.accounts['mo'].id}/anonymise")
    assert "Deleted the run" in by_the_worker("/projects/default/runs/v1/delete", name="v1")
    # Nor does making sure that it has gone bring it back.
    assert "No case, note or file holds it" in by_the_worker("/admin/erase", matching="Wilhelmina")
    assert not database_holds(team, b"Wilhelmina")

    # Not even on a double click, whose first search meets the second's text.
    pages = [olive.post("/admin/erase", matching="Wilhelmina").location for _ in range(2)]
    work()
    assert all("No case, note or file holds it" in text_of(olive.get(one)) for one in pages)
    assert not database_holds(team, b"Wilhelmina")


def test_reply_to_a_program_keeps_no_erased_id_and_survives_the_erasure(
    team, app, work, monkeypatch
):
    team.store("v1", [CaseRecord("wilhelmina-1", "A question", "Yes")])
    monkeypatch.setattr(sizes, "LARGE_DATABASE_BYTES", 5)
    headers = {"Authorization": f"Bearer {team.token()}"}

    def erase(text):
        body = {"matching": text, "confirm": True}
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(app.test_client().post, "/api/v1/erase", json=body, headers=headers)
            servers.wait_until(work)
            return reply.result().json

    assert "1 case of the run" in erase("wilhelmina")["goes"][0]
    assert not database_holds(team, b"wilhelmina")
    # The request's own address holds this one.
    assert erase("localhost")["done"]


def test_worker_ends_and_resumes_runs_and_changes_reviewers(team, app, visit, work, monkeypatch):
    monkeypatch.setattr(sizes, "MANY_CASES", 1)
    headers = {"Authorization": f"Bearer {team.token()}"}

    def call(address, **body):
        return app.test_client().post(f"/api/v1{address}", json=body, headers=headers).json

    def by_the_worker(address, **body):
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(call, address, **body)
            servers.wait_until(work)
            return reply.result()

    execution = call("/projects/default/executions", run="own", cases=3)["execution"]
    cases = [{"id": key, "input": key, "output": "Yes"} for key in "ab"]
    call(f"/executions/{execution}/cases", first=0, cases=cases)
    by_the_worker(f"/executions/{execution}/end", state="PARTIAL")
    resumed = by_the_worker("/projects/default/executions", run="own", cases=3, resume=True)
    assert sorted(resumed["stored_cases"]) == ["a", "b"]

    team.run()
    queue = team.queue(kind="annotation")
    team.label(queue, "mia", "pass")
    olive = visit("olive")
    address = olive.post(f"/queues/{queue.id}/reviewers", name="max").location
    assert work()
    assert "max is now a reviewer" in text_of(olive.get(address, follow_redirects=True))


@pytest.mark.parametrize("padding", [0, 100_000])
def test_body_may_come_in_chunks_but_not_cut_short(team, app, padding):
    headers = {"Authorization": f"Bearer {team.token()}"}
    body = b'{"name": "second"}' + b" " * padding

    def post(**environ):
        environ["wsgi.input_terminated"] = True
        sent = {"data": body, "headers": headers, "environ_overrides": environ}
        return app.test_client().post("/api/v1/projects", **sent).status_code

    assert post(CONTENT_LENGTH=str(len(body) + 1)) == 400
    assert post(HTTP_TRANSFER_ENCODING="chunked") == 201
