import os
import signal
import subprocess
import sys
from datetime import timedelta
from io import BytesIO
from types import SimpleNamespace

import pytest
from sqlalchemy import func, select, text

from secondread.app import clock
from secondread.app.labels.record import Entry, record
from secondread.app.models import Case, Job, Score
from secondread.app.projects import add_project, all_projects, find_project
from secondread.app.removal import remains
from secondread.app.results.evidence.shared_answers import sharing_most
from secondread.app.results.judges.report import judge_report
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.records.create import make_record
from secondread.app.runs.queries import runs_of
from secondread.app.uploads import store_upload
from secondread.jobs.tasks import TASKS
from tests.support.mail import run_jobs
from tests.support.routes import crawl
from tests.support.team import number_of, text_of
from tests.support.traces import traces_of

POLICY = """
metrics: [{id: p, type: human_rate, criterion: correct}]
rules: [{id: r, metric: p, min: 0.5}]
"""
KILLED_AT_A_COMMIT = """
import itertools, os, signal, sys
from sqlalchemy import Engine, event
from secondread.app.cli import main
from secondread.app.removal import deletion

def die(_connection, commits=itertools.count()):
    if next(commits) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)

def watched(*arguments, plan=deletion.plan_deletion):
    event.listen(Engine, "commit", die)
    return plan(*arguments)

deletion.plan_deletion = watched
main(["delete", "v1", "--yes"])
"""


def delete(team, cli, name="v1", whole_project=False):
    arguments = ("default", "--whole-project") if whole_project else (name,)
    done = cli("delete", *arguments, "--yes")
    assert done.code == 0, done.err
    team.session.expire_all()
    team.project = find_project(team.session, "default")


def names(team):
    team.session.expire_all()
    return [run.name for run in team.session.scalars(runs_of(team.project))]


@pytest.mark.databases("sqlite", "postgresql")
def test_deleting_says_what_goes_and_leaves_none_of_it(team, cli, visit):
    team.run(says="quillfeather")
    team.run("unread", says="marzipan")
    team.run("v2")
    queue = team.queue(name="Launch")
    entry = Entry(
        team.reviewer(queue, "mia"), team.items(queue)[0].id, {"correct": "pass"}, "quillfeather"
    )
    record(team.session, queue, [entry])
    team.session.commit()

    asked = cli("delete", "v1")
    assert "20 cases" in asked.out
    assert "Queue 1, “Launch”, with 1 label. It is still open" in asked.out
    assert names(team) == ["v2", "unread", "v1"]
    delete(team, cli)
    delete(team, cli, "unread")

    assert names(team) == ["v2"]
    assert traces_of("quillfeather", team.workspace) == set()
    assert traces_of("marzipan", team.workspace) == set()
    assert team.session.scalar(select(func.count()).select_from(Score)) == 40
    assert visit("olive").get("/queues/1").status_code == 404
    assert visit("mia").get("/queues/1/review").status_code == 403
    assert "Launch" not in visit("mia").get("/").text
    assert "Deleted the run “v1”, with 20 cases" in text_of(visit("olive").get("/admin/erase"))


@pytest.mark.parametrize("whole_project", [False, True])
def test_importing_again_hides_no_fail_and_resets_no_count(team, cli, whole_project):
    run = team.run(size=60, says="x")
    team.label(team.queue(sample=30), "mia", "fail")
    assert team.gate(run, POLICY).decision == "FAIL"
    delete(team, cli, whole_project=whole_project)
    again = team.run(size=60, says="x")
    assert team.gate(again, POLICY).decision == "FAIL"
    team.label(team.queue(sample=30, carry=False), "mia", "pass")
    assert team.gate(again, POLICY).decision == "MANUAL_REVIEW"
    nearly = team.run("v2", size=61, says="x")
    assert sharing_most(team.session, nearly, [run.id]) == {run.id}


@pytest.mark.parametrize("whole_project", [False, True])
def test_deleting_restores_no_withdrawn_judge(team, cli, visit, app, whole_project):
    def status(run):
        team.session.expire_all()
        return judge_report(team.session, run, "correct").status

    def agree(key):
        return "pass" if number_of(key) % 4 else "fail"

    good = team.run("good", size=120)
    team.label(team.queue("good"), "mia", agree)
    assert status(good) == "checked"
    team.run(size=120)
    team.label(team.queue(), "mia", lambda key: "fail" if agree(key) == "pass" else "pass")
    assert status(good) == "withdrawn"
    delete(team, cli, whole_project=whole_project)
    if whole_project:
        team.run("good", size=120)
    later = team.run("later", size=120)
    assert status(later) == "withdrawn"
    team.policy(POLICY)
    make_record(team.session, PolicyText(POLICY, "release.yaml"), later)
    if not whole_project:
        pages = crawl(app, visit("olive"), ["/projects/default"], per_endpoint=2)
        assert [address for _, address, page in pages if page.status_code >= 500] == []


def test_labels_carried_from_a_deleted_run_keep_their_decision(team, cli):
    team.run(size=40, says="x")
    first = team.queue()
    team.label(first, "mia", "pass")
    assert cli("queue", "close", str(first.id)).code == 0
    later = team.run("v2", size=42, says="x")
    queue = team.queue("v2")
    assert queue.item_count < 5
    team.label(queue, "mia", "pass")
    before = team.gate(later, POLICY)
    delete(team, cli)
    after = team.gate(later, POLICY)
    assert (after.decision, after.rules[0].sentence) == ("PASS", before.rules[0].sentence)
    make_record(team.session, PolicyText(POLICY, "release.yaml"), later)


@pytest.mark.parametrize(("commits", "left"), [(0, ["v1"]), (3, [])])
def test_kill_leaves_a_run_whole_or_gone_and_the_worker_finishes(team, commits, left):
    team.run(size=1_200, says="quillfeather")
    command = [sys.executable, "-c", KILLED_AT_A_COMMIT, str(commits)]
    assert subprocess.run(command, env=os.environ, check=False).returncode == -signal.SIGKILL
    stored = select(func.count()).select_from(Case)
    assert names(team) == left
    assert team.session.scalar(stored) in ([1_200] if left else range(1, 1_200))
    for job in team.session.scalars(select(Job)).all():
        TASKS[job.task](team.session, team.workspace.config, job)
    assert bool(traces_of("quillfeather", team.workspace)) == bool(left)


def test_large_file_is_rewritten_once_nobody_is_labelling(team, cli, monkeypatch):
    def free_pages():
        return team.session.execute(text("PRAGMA freelist_count")).scalar_one()

    def worker_after(minutes):
        later = clock.now() + timedelta(minutes=minutes)
        monkeypatch.setattr(clock, "datetime", SimpleNamespace(now=lambda _zone: later))
        run_jobs(team.workspace)

    monkeypatch.setattr(remains, "QUICKLY_REWRITTEN_BYTES", 0)
    store_upload(team.session, BytesIO(b"quillfeather"), "first try.csv", team.accounts["olive"])
    for name in ("v1", "v2"):
        team.run(name, size=600, says=f"quillfeather {name}" * 20)
    team.run("read")
    delete(team, cli, "v2")
    assert free_pages() == 0

    team.label(team.queue("read", sample=5), "mia", "pass")
    assert "once it is quiet" in cli("delete", "v1", "--yes").out
    worker_after(minutes=4)
    team.label(team.queue("read", sample=5, carry=False), "mia", "pass")
    worker_after(minutes=2)
    assert free_pages() > 0
    worker_after(minutes=6)
    assert (free_pages(), traces_of("quillfeather", team.workspace)) == (0, set())
    assert (
        team.session.scalars(select(Job).filter_by(task=remains.TASK, state="waiting")).all() == []
    )


def test_commands_rename_erase_and_delete_on_a_server(team, cli, server):
    team.run(says="quillfeather")
    there = ["--server", server.url, "--token", team.token()]
    assert cli("rename", "v1", "old one", *there).out == "Renamed 'v1' to 'old one'.\n"
    for command in (["erase", "--matching", "quillfeather"], ["delete", "old one"]):
        listed = cli(*command, *there).out
        assert "20 cases" in listed
        assert "Nothing was changed" in listed
        assert cli(*command, "--yes", "--as", "olive", *there).code == 2
        assert names(team) == ["old one"]
        assert cli(*command, "--yes", *there).code == 0
        assert traces_of("quillfeather", team.workspace) == set()
    assert names(team) == []
    assert cli("delete", "..", "--yes", *there).code == 2
    assert cli("rename", "default", "shop", "--whole-project", *there).code == 0


def test_pages_rename_and_delete(team, visit):
    team.run()
    team.run("v2")
    olive, runs = visit("olive"), "/projects/default/runs"
    assert "already a run named" in olive.post(f"{runs}/v1/rename", new_name="v2").text
    assert olive.post(f"{runs}/v1/rename", new_name="a/b").status_code == 422
    assert olive.post(f"{runs}/v1/rename", new_name="old").location == f"{runs}/old/settings"
    assert olive.post(f"{runs}/old/delete", name="v1").status_code == 422
    assert olive.post(f"{runs}/old/delete", name="old").status_code == 303
    assert names(team) == ["v2"]
    assert olive.post("/projects/default/rename", new_name="shop").status_code == 303
    assert "1 run: v2" in text_of(olive.get("/projects/shop/delete"))
    assert olive.post("/projects/shop/delete", name="shop").status_code == 303
    assert [one.name for one in all_projects(team.session)] == ["default"]
    assert olive.get("/", follow_redirects=True).status_code == 200


def test_api_changes_nothing_until_it_is_confirmed(team, app):
    team.run(says="quillfeather")
    add_project(team.session, "spare")
    headers = {"Authorization": f"Bearer {team.token()}"}

    def call(method, path, **body):
        reply = app.test_client().open(f"/api/v1{path}", method=method, headers=headers, json=body)
        assert reply.status_code == 200, reply.text
        return reply.json

    assert call("PATCH", "/projects/default/runs/v1", name="v0") == {"name": "v0"}
    assert call("PATCH", "/projects/spare", name="extra") == {"name": "extra"}
    assert not call("POST", "/erase", matching="quillfeather")["done"]
    assert not call("DELETE", "/projects/default/runs/v0")["done"]
    assert not call("POST", "/anonymise", account="mo")["done"]
    assert len(call("GET", "/removals")["removals"]) == 2
    call("POST", "/erase", matching="quillfeather", confirm=True)
    assert traces_of("quillfeather", team.workspace) == set()
    call("DELETE", "/projects/default/runs/v0?confirm=true")
    call("DELETE", "/projects/extra?confirm=true")
    call("POST", "/anonymise", account="mo", confirm=True)
    assert names(team) == []
    assert [line["by"] for line in call("GET", "/removals")["removals"]] == ["olive"] * 6
