"""Managing webhooks, and a message's way to a real receiver."""

import json
import re
from dataclasses import replace

import pytest
from sqlalchemy import func, select

from secondread.app.models import Job, WebhookDelivery
from secondread.app.models.workspace_settings import write_setting
from secondread.app.notices import delivery
from secondread.app.notices.webhooks import LogEntry, add_delivery, log_of
from secondread.app.projects import add_project
from secondread.app.results.overview.stored_decisions import current_decision
from tests.support.mail import run_jobs
from tests.support.servers import SECONDREAD, Process, wait_until
from tests.support.team import text_of

PAGE = "/projects/default/webhooks"


def log(team):
    team.session.expire_all()
    return list(map(LogEntry.of, team.session.scalars(log_of(team.project))))


def decide(team):
    team.policy("rules: [{id: good, metric: correct, min: 0.5}]")
    current_decision(team.session, team.run(size=40, judge=bool, deterministic=True))


def send_test(team, webhook):
    add_delivery(team.session, webhook)
    team.session.commit()
    run_jobs(team.workspace)
    return log(team)[0]


def test_an_admin_adds_tests_and_removes_a_webhook_on_its_page(team, visit, receiver):
    adam = visit("adam")
    assert "not a public address" in adam.post(PAGE, url="http://10.0.0.7/hook").text
    secret = re.search(r"whsec_[^<]+", adam.post(PAGE, url=receiver.url).text)[0]
    assert "already has" in adam.post(PAGE, url=receiver.url).text
    adam.post(f"{PAGE}/1/test")
    run_jobs(team.workspace)
    assert [message["type"] for message in receiver.verified(secret)] == ["webhook.test"]
    page = adam.get(PAGE)
    assert "Delivered A test. The receiver answered 200." in text_of(page)
    assert not re.search("whsec_|private-token|own words", page.text)

    add_project(team.session, "other")
    team.session.commit()
    assert adam.post("/projects/other/webhooks/1/remove").status_code == 404
    adam.post(f"{PAGE}/1/test")
    adam.post(f"{PAGE}/1/remove")
    run_jobs(team.workspace)
    assert len(receiver.requests) == 1
    assert team.session.scalar(select(func.count(WebhookDelivery.id))) == 0


@pytest.mark.parametrize("remote", [False, True], ids=["local", "through the API"])
def test_commands_manage_webhooks(team, cli, receiver, request, remote):
    where = []
    if remote:
        where = ["--server", request.getfixturevalue("server").url, "--token", team.token()]
    assert cli("webhook", "add", "nonsense", *where).code == 2
    added = json.loads(cli("webhook", "add", receiver.url, "--json", *where).out)
    assert cli("webhook", "list", *where).out == f"1  http://127.0.0.1:{receiver.port}/…oken\n"
    assert cli("webhook", "test", 1, *where).code == 0
    run_jobs(team.workspace)
    wait_until(lambda: "delivered" in cli("webhook", "log", *where).out)
    assert len(receiver.verified(added["secret"])) == 1
    assert [cli("webhook", "remove", 1, *where).code for _ in range(2)] == [0, 2]


@pytest.mark.databases("sqlite", "postgresql")
def test_a_message_outlasts_a_dead_and_a_failing_receiver(team, webhook, receiver, wait):
    decide(team)
    receiver.stop()
    wait()
    [entry] = log(team)
    assert (entry.state, entry.result) == ("waiting", "The receiver took no connection.")
    receiver.status = 503
    receiver.start()
    wait()
    assert log(team)[0].result == "The receiver answered 503."
    receiver.status = 202
    wait(10)
    assert log(team)[0].state == "delivered"
    assert len(receiver.ids) > 1
    assert set(receiver.ids) == {entry.id}
    assert {one["data"]["decision"] for one in receiver.verified(webhook.secret)} == {"PASS"}


@pytest.mark.parametrize("status", [307, 410])
def test_a_redirect_or_a_gone_receiver_ends_the_tries(team, webhook, receiver, wait, status):
    receiver.status = status
    decide(team)
    wait()
    assert (len(receiver.requests), log(team)[0].state) == (1, "failed")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_the_address_is_checked_as_the_connection_is_made(team, webhook, receiver, host):
    webhook.url = receiver.url.replace("127.0.0.1", host)
    team.workspace.config = replace(team.workspace.config, webhook_hosts=None)
    entry = send_test(team, webhook)
    assert (entry.state, receiver.requests) == ("failed", [])
    assert f"{host} is not a public address" in entry.result


def test_a_silent_receiver_is_given_up_on(team, webhook, receiver, monkeypatch):
    monkeypatch.setattr(delivery, "TIMEOUT_SECONDS", 0.2)
    receiver.answering.clear()
    assert "did not answer" in send_test(team, webhook).result


def test_a_silent_receiver_keeps_others_waiting_once(team, webhook, receiver, wait, monkeypatch):
    monkeypatch.setattr(delivery, "TIMEOUT_SECONDS", 0.5)
    receiver.answering.clear()
    for _ in range(3):
        add_delivery(team.session, webhook)
    team.session.commit()
    run_jobs(team.workspace)
    assert [entry.tries for entry in log(team)] == [0, 0, 1]
    monkeypatch.setattr(delivery, "TIMEOUT_SECONDS", 10)
    receiver.answering.set()
    wait()
    assert [entry.state for entry in log(team)] == ["delivered", "delivered", "failed"]


@pytest.mark.parametrize("what", [["v1"], ["default", "--whole-project"]], ids=["run", "project"])
def test_nothing_more_is_sent_about_what_is_deleted(team, webhook, receiver, wait, cli, what):
    receiver.status = 503
    decide(team)
    wait(0.5, sweeps=1)
    assert log(team)[0].state == "waiting"
    assert cli("delete", *what, "--yes").code == 0
    receiver.requests.clear()
    wait()
    assert (receiver.requests, log(team)) == ([], [])


def test_a_demo_sends_nothing(team, webhook, receiver):
    write_setting(team.session, "demo", True)
    assert (send_test(team, webhook).result, receiver.requests) == ("A demo sends nothing.", [])


def test_a_slow_receiver_holds_up_no_mail_and_a_killed_worker_loses_nothing(
    team, webhook, receiver, smtp_server
):
    decide(team)
    receiver.answering.clear()
    with Process([SECONDREAD, "worker"]):
        wait_until(lambda: receiver.requests)
        team.queue(name="Meanwhile", kind="annotation")
        wait_until(lambda: smtp_server.subjects("mia"))
        unfinished = select(Job.task).where(Job.state != "done")
        wait_until(lambda: team.session.scalars(unfinished).all() == ["deliver_webhook"])
        assert (log(team)[0].tries, log(team)[0].result) == (1, None)
    receiver.answering.set()
    with Process([SECONDREAD, "worker"]):
        wait_until(lambda: log(team)[0].state == "delivered")
    [entry] = log(team)
    assert receiver.ids == [entry.id] * 2
    first, again = receiver.verified(webhook.secret)
    assert first == again
    assert smtp_server.subjects("olive") == ["default: “v1” is decided: PASS"]
