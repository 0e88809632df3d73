"""What admins are told, when, and how often."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from sqlalchemy import select

from secondread.app import clock
from secondread.app.cli.context import local_session
from secondread.app.labels.record import undo
from secondread.app.models import Job, Notice, Run, WebhookDelivery
from secondread.app.models.workspace_settings import write_setting
from secondread.app.notices import pending
from secondread.app.notices.messages import chat_text
from secondread.app.notices.splits import sweep_splits
from secondread.app.results.overview import stored_decisions
from secondread.app.results.overview.announcer import announce
from secondread.app.results.overview.stored_decisions import current_decision
from secondread.app.results.steps.progress import keep_up
from tests.operations.make_fixture import FOLDER
from tests.support.mail import folder_mail
from tests.support.team import text_of

BY_PEOPLE = """
metrics: [{id: people, type: human_rate, criterion: correct}]
rules: [{id: good, metric: people, min: 0.5}]
"""
# With so many of 200 failing, against 60, a run passes alone and not as one of two candidates.
NARROWLY_BETTER = 54


def floor(at=0.5):
    return f"rules: [{{id: good, metric: correct, min: {at}}}]"


def checked_run(team, name="v1", judge=lambda n: n % 4 != 0):
    """Scored by an exact check, so a policy decides it with no labels."""
    return team.run(name, size=200, judge=judge, deterministic=True)


def gist(messages):
    return [(one["type"], one["data"]["run"], one["data"].get("decision")) for one in messages]


def mail_to(team, name):
    return [one for one in folder_mail(team.workspace) if one["To"] == f"{name}@example.org"]


@pytest.mark.databases("sqlite", "postgresql")
def test_labels_that_decide_are_announced_once_with_no_page_opened(team, heard, visit):
    team.policy(BY_PEOPLE)
    team.run()
    queue = team.queue(reviewers=["mia"])
    assert heard() == []
    team.label(queue, "mia", "pass")
    [message] = heard()
    url = "http://127.0.0.1:8000/projects/default/runs/v1/gate"
    assert message["data"] == {
        "project": "default",
        "run": "v1",
        "baseline": None,
        "decision": "PASS",
        "url": url,
    }
    assert message["text"] == f"default: “v1” is decided: PASS. {url}"
    team.policy(BY_PEOPLE + "# The same again")
    assert visit("olive").get(url.removeprefix("http://127.0.0.1:8000")).status_code == 200
    assert heard(20) == []
    assert [len(mail_to(team, name)) for name in ("olive", "adam", "max")] == [1, 1, 0]


def test_imports_and_policies_decide_and_a_policy_speaks_only_of_the_newest_run(team, heard):
    for name in ("v1", "v2", "v3"):
        checked_run(team, name)
    team.policy(floor())
    assert gist(heard()) == [("decision.reached", "v3", "PASS")]
    checked_run(team, "v4", judge=lambda n: n % 4 == 0)
    checked_run(team, "v5")
    assert sorted(gist(heard())) == [
        ("decision.reached", "v4", "FAIL"),
        ("decision.reached", "v5", "PASS"),
    ]
    team.policy(floor(0.95))
    assert gist(heard()) == [("decision.reached", "v5", "FAIL")]
    team.policy(BY_PEOPLE)
    [message] = heard()
    assert (message["type"], message["data"]["previous"]) == ("decision.withdrawn", "FAIL")


def test_nothing_from_before_an_upgrade_is_announced(team, heard):
    team.policy(floor())
    checked_run(team)
    split = team.queue(reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(split, "mia", "pass")
    team.label(split, "max", "fail")
    write_setting(team.session, "notices_since", clock.now().isoformat())
    team.session.commit()
    assert heard() == []
    checked_run(team, "v2")
    assert gist(heard()) == [("decision.reached", "v2", "PASS")]


def test_upgrading_a_workspace_with_decisions_tells_nobody(cli, monkeypatch):
    monkeypatch.setattr(pending, "NEWS_FOR", timedelta(days=36_500))
    assert cli("restore", FOLDER / "0001.backup").code == 0
    with local_session() as session:
        sweep_splits(session)
        runs = session.scalars(select(Run)).all()
        assert any(current_decision(session, run) for run in runs)
        assert pending.news_since(session) > max(run.created_at for run in runs)
        assert session.scalars(select(Notice)).all() == []


def test_a_comparison_is_announced_once(team, heard, visit):
    team.run("v0", size=40)
    team.run("v1", size=40)
    metric = "metrics: [{id: people, type: human_difference, criterion: correct}]\n"
    team.policy(metric + "rules: [{id: r, metric: people, kind: superiority}]", "compare")
    queue = team.queue(baseline="v0", question="paired_verdict")
    assert heard() == []
    team.label(queue, "mia", {"candidate": "pass", "baseline": "fail"})
    [message] = heard()
    assert "“v1” against “v0” is decided: PASS" in message["text"]
    assert visit("olive").get(message["data"]["url"].split(":8000")[1]).status_code == 200
    checked_run(team, "v2")
    assert heard() == []


def test_a_stop_comes_with_its_decision_in_one_email(team, heard):
    team.run(size=400)
    team.policy(BY_PEOPLE)
    queue = team.queue(sample="until_decided", name="Release")
    team.label(queue, "mia", "pass")
    keep_up(team.session, queue)
    stop, decision = heard()
    assert (stop["data"]["reason"], decision["data"]["decision"]) == ("decided", "PASS")
    [letter] = mail_to(team, "olive")
    assert letter["Subject"] == "default: “v1” is decided: PASS (and 1 more)"
    assert "“Release” has stopped. Enough has been read" in letter.get_content()


def test_an_older_run_is_announced_when_a_resolution_decides_it(team, heard, monkeypatch):
    monkeypatch.setattr(stored_decisions, "RUNS_KEPT_CURRENT", 1)
    team.policy(BY_PEOPLE)
    team.run(size=12)
    team.run("v2")
    queue = team.queue(reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(queue, "mia", "pass")
    team.label(queue, "max", "fail")
    assert gist(heard()) == [("splits.waiting", "v1", None)]
    assert heard(600) == []
    for item in team.items(queue):
        team.resolve(queue, item.case_key, "pass")
    assert gist(heard()) == [("decision.reached", "v1", "PASS")]


def test_a_split_is_told_nowhere_while_anyone_is_blind_to_it(team, heard, visit):
    team.run()
    queue = team.queue(reviewers=["adam", "mia"], num_annotators_per_item=2)
    team.label(queue, "mia", "pass")
    team.label(queue, "adam", "fail", only=["c1"])
    assert heard(60) == []
    for page in ("/admin/mail", "/projects/default/webhooks"):
        assert "for a resolver" not in text_of(visit("adam").get(page))
    team.label(queue, "adam", "pass")
    [message] = heard()
    assert not re.search(r"Question|Answer|Reason|c1\b|%", json.dumps(message["data"]))
    assert set(message["data"]) == {"project", "run", "baseline", "queue", "url"}
    assert "for a resolver" in text_of(visit("adam").get("/admin/mail"))


def test_nothing_is_told_while_the_deciding_label_can_be_undone(team, heard, wait, receiver):
    team.policy(BY_PEOPLE.replace("0.5", "0.8"))
    run = team.run(size=40)
    queue = team.queue(sample=40, draw="uniform")
    for item in team.items(queue):
        team.label(queue, "mia", "pass", only=[item.case_key])
        if current_decision(team.session, run).decision == "PASS":
            break
    wait(0.5, sweeps=1)
    assert (receiver.requests, team.session.scalar(select(Notice.outcome))) == ([], "PASS")
    undo(team.session, team.reviewer(queue, "mia"))
    team.session.commit()
    assert heard() == []


def test_a_busy_workspace_does_not_put_a_decision_off_for_ever(team, webhook, receiver, wait):
    team.policy(floor())
    for number in range(6):
        team.run(f"v{number}", size=40, judge=bool, deterministic=True)
        wait(0.5, sweeps=1)
    assert receiver.requests


def test_emails_are_gathered_and_can_be_turned_off(team, visit, wait):
    visit("adam").post("/account/notices", notice_emails="off")
    team.policy(floor())
    for name in ("v1", "v2", "v3"):
        checked_run(team, name)
        wait()
    assert len(mail_to(team, "olive")) == 1
    wait(10)
    _, gathered = mail_to(team, "olive")
    assert re.findall("“(v.)” is decided", gathered.get_content()) == ["v2", "v3"]
    assert mail_to(team, "adam") == []


@pytest.mark.databases("sqlite", "postgresql")
def test_workers_that_race_announce_a_decision_once(team, webhook):
    team.policy(floor())
    run = checked_run(team)
    together = Barrier(3, timeout=30)

    def work(_):
        with team.workspace.session() as session:
            together.wait()
            current_decision(session, session.get_one(Run, run.id))
            together.wait()
            announce(session, run.project_id)
            session.commit()

    with team.workspace.session() as killed:
        current_decision(killed, killed.get_one(Run, checked_run(team, "v2").id))
        announce(killed, run.project_id)
        killed.rollback()
    with ThreadPoolExecutor(3) as workers:
        list(workers.map(work, range(3)))
    sent = team.session.scalars(select(WebhookDelivery)).all()
    assert sorted(one.notice.run.name for one in sent) == ["v1", "v2"]
    assert len(team.session.scalars(select(Job).filter_by(task="send_notices")).all()) == 2


def test_names_stay_text_in_a_chat():
    text = chat_text("<!channel> @here R&D https://a.example [x](y) v1.2")
    assert not re.search(r"[<>]|@here|https://|a\.example|\]\(", text)
    assert text.replace("\u200b", "") == (
        "&lt;!channel&gt; @here R&amp;D https://a.example [x](y) v1.2"
    )


def erase_a_case(team, cli):
    assert cli("erase", "--matching", "Question 39", "--yes").code == 0
    team.session.expire_all()


def test_erasing_repeats_no_comparison(team, heard, cli):
    team.run("v0", size=40)
    team.run("v1", size=40)
    metric = "metrics: [{id: people, type: human_difference, criterion: correct}]\n"
    team.policy(metric + "rules: [{id: r, metric: people, kind: superiority}]", "compare")
    queue = team.queue(baseline="v0", question="paired_verdict")
    team.label(queue, "mia", {"candidate": "pass", "baseline": "fail"})
    assert len(heard()) == 1
    erase_a_case(team, cli)
    assert heard() == []


def test_a_decision_from_before_an_erasure_is_still_withdrawn(team, heard, cli):
    checked_run(team)
    team.policy(floor())
    assert len(heard()) == 1
    erase_a_case(team, cli)
    team.policy(BY_PEOPLE)
    assert gist(heard()) == [("decision.withdrawn", "v1", None)]


@pytest.mark.parametrize("through_the_api", [False, True])
def test_a_comparison_that_needs_no_queue_is_announced_once(team, heard, cli, app, through_the_api):
    def compare():
        if through_the_api:
            headers = {"Authorization": f"Bearer {team.token()}"}
            path = "/api/v1/projects/default/runs/v1/compare?baseline=v0"
            assert app.test_client().get(path, headers=headers).json["decision"] == "PASS"
        else:
            assert cli("compare", "--baseline", "v0", "v1").code == 0

    team.policy("rules: [{id: r, metric: correct, kind: superiority}]", "compare")
    checked_run(team, "v0", judge=lambda n: n % 4 == 0)
    checked_run(team)
    assert heard() == []
    compare()
    assert gist(heard()) == [("decision.reached", "v1", "PASS")]
    compare()
    assert heard() == []
    assert cli("delete", "v0", "--yes").code == 0
    assert heard() == []


@pytest.mark.parametrize("through_the_api", [False, True])
def test_candidates_are_announced_at_the_level_that_they_share(
    team, heard, cli, app, visit, through_the_api
):
    def compare(*names):
        if not through_the_api:
            return json.loads(cli("compare", "--baseline", "v0", *names, "--json").out)
        headers = {"Authorization": f"Bearer {team.token()}"}
        asked = {"baseline": "v0", "run": names}
        path = "/api/v1/projects/default" + ("" if names[1:] else f"/runs/{names[0]}") + "/compare"
        return app.test_client().get(path, query_string=asked, headers=headers).json

    team.policy("rules: [{id: r, metric: correct, kind: superiority}]", "compare")
    checked_run(team, "v0", judge=lambda n: n >= 60)
    checked_run(team, "clear", judge=lambda n: n >= 10)
    checked_run(team, "narrow", judge=lambda n: n >= NARROWLY_BETTER)
    assert compare("narrow")["decision"] == "PASS"
    assert gist(heard()) == [("decision.reached", "narrow", "PASS")]
    assert compare("clear", "narrow")["passed"] == ["clear"]
    told = [("decision.reached", "clear", "PASS"), ("decision.withdrawn", "narrow", None)]
    messages = heard()
    assert sorted(gist(messages)) == told
    [link] = [one["data"]["url"] for one in messages if one["data"]["run"] == "narrow"]
    page = visit("olive").get(link[link.index("/projects") :])
    assert 'data-decision="INSUFFICIENT_EVIDENCE"' in page.text
    compare("narrow")
    assert heard() == []


def test_a_queues_number_of_candidates_holds_its_comparisons_notice(team, heard):
    policy = "rules: [{id: r, metric: correct, kind: superiority}]"
    team.policy(policy, "compare")
    checked_run(team, "v0", judge=lambda n: n >= 60)
    checked_run(team, judge=lambda n: n >= NARROWLY_BETTER)
    paired = {"baseline": "v0", "question": "paired_verdict", "sample": "until_decided"}
    team.queue(policy=f"candidates: 2\n{policy}", **paired)
    assert [one for one in gist(heard()) if one[0] != "queue.stopped"] == []
