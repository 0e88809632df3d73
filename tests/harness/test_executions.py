import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from secondread.app import clock
from secondread.app.errors import Conflict, Refusal
from secondread.app.files.records import CaseRecord
from secondread.app.models import RunState
from secondread.app.runs import executions, quota
from secondread.app.runs.executions import Plan
from secondread.app.runs.queries import find_run
from tests.support.servers import free_port
from tests.support.team import text_of


def cases(*keys):
    return [CaseRecord(key, "q", "a") for key in keys]


def begin(team, name="v1", cases=4, **plan):
    return executions.begin(team.session, team.project, Plan(run=name, cases=cases, **plan))


def limit(team, cases):
    quota.set_monthly_quota(team.session, team.accounts["olive"], cases)
    team.session.commit()


def pass_time(monkeypatch, **span):
    later = clock.now() + timedelta(**span)
    monkeypatch.setattr(clock, "now", lambda: later)


@pytest.fixture
def echo_project(folder):
    folder.write("bot.py", "def answer(text): return open('calls', 'a').write('x') and text")
    folder.write_cases(30)
    folder.write("release.yaml", "rules: [{id: good, metric: ok, min: 0.75}]")
    settings = {
        "system": {"callable": "bot:answer"},
        "evaluators": [{"type": "exact_match", "criterion": "ok"}],
    }
    folder.configure(**settings)
    return settings


def test_resent_batch_is_stored_once(team):
    execution = begin(team).execution
    for _ in range(2):
        assert executions.append(team.session, execution, 0, cases("a", "b")) == 2
    with pytest.raises(Refusal, match="only once"):
        executions.append(team.session, execution, 2, cases("a"))
    with pytest.raises(Refusal, match="more cases"):
        executions.append(team.session, execution, 2, cases("c", "d", "e"))
    with pytest.raises(Refusal, match="2 of 4 cases"):
        executions.finish(team.session, execution, RunState.COMPLETE)


def test_silent_harness_can_be_replaced_and_then_cannot_write(team, monkeypatch):
    silent = begin(team, process="another-machine 1 1").execution
    executions.append(team.session, silent, 0, cases("a"))
    with pytest.raises(Conflict, match="still running"):
        begin(team, resume=True)
    pass_time(monkeypatch, seconds=31)
    assert begin(team, resume=True).stored_cases == ["a"]
    with pytest.raises(Conflict, match="resumed elsewhere"):
        executions.append(team.session, silent, 1, cases("b"))


def test_quota_counts_what_ran_and_what_a_running_run_holds(team, monkeypatch):
    limit(team, 10)
    team.run("imported", size=50)
    first = begin(team, cases=8).execution
    executions.append(team.session, first, 0, cases("a", "b", "c"))
    with pytest.raises(Refusal, match="quota of 10: 2 left"):
        begin(team, "v2", cases=3)
    executions.finish(team.session, first, RunState.CANCELLED)
    assert quota.used_this_month(team.session) == 3
    begin(team, "v2", cases=7)
    with pytest.raises(Refusal, match="5 cases would exceed"):
        begin(team, cases=8, resume=True)
    pass_time(monkeypatch, days=32)
    assert quota.used_this_month(team.session) == 0


def test_runs_that_begin_together_cannot_share_the_last_of_the_quota(team):
    limit(team, 10)
    together = threading.Barrier(4)

    def attempt(name):
        with team.workspace.session() as session:
            project = session.merge(team.project)
            together.wait()
            try:
                return bool(executions.begin(session, project, Plan(run=name, cases=6)))
            except Refusal:
                return False

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(attempt, "abcd")) == 1


def test_only_an_owner_sets_the_quota(team, visit):
    assert visit("adam").post("/admin/quota", quota="5").status_code == 403
    wrong = visit("olive").post("/admin/quota", quota="1.500")
    assert wrong.status_code == 422 and 'value="1.500"' in wrong.text
    visit("olive").post("/admin/quota", quota=" 1,500 ")
    begin(team, cases=100)
    assert "Used this month 100 Left 1,400" in text_of(visit("olive").get("/admin/quota"))
    visit("olive").post("/admin/quota", quota="")
    assert quota.monthly_quota(team.session) is None


def test_run_with_server_is_stored_there_and_counts_against_its_quota(
    cli, folder, echo_project, server, service, team, monkeypatch, tmp_path
):
    def run(name, *options):
        return cli("run", folder.config, "--run", name, "--server", server.url, *options)

    monkeypatch.setenv("SECONDREAD_HOME", str(tmp_path / "laptop"))
    monkeypatch.setenv("SECONDREAD_TOKEN", team.token("mia"))
    assert run("v1").code == 2
    monkeypatch.setenv("SECONDREAD_TOKEN", team.token("adam"))
    monkeypatch.setattr("secondread.app.cli.harness.stores.REQUEST_BYTES", 1000)
    limit(team, 70)

    folder.configure(**echo_project, budget={"cases": 10})
    assert run("v1").code == 5
    folder.configure(**echo_project)
    resumed = run("v1", "--resume")
    assert (resumed.code, "PASS: v1" in resumed.out) == (0, True)
    assert find_run(team.session, team.project, "v1").criterion("ok").scored_count == 30

    service.respond = lambda request: service.completion("fail")
    folder.configure(evaluators=[service.judge(criterion="kind")])
    assert cli("judge", "v1", "--config", folder.config, "--server", server.url).code == 0
    judged = find_run(team.session, team.project, "v1-judged")
    assert [(each.name, each.mean) for each in judged.criteria] == [("ok", 1), ("kind", 0)]

    folder.configure(**echo_project)
    refused = run("v2")
    assert (refused.code, "10 left" in refused.err) == (2, True)
    assert folder.lines("calls") == ["x" * 30]
    assert not (tmp_path / "laptop" / "secondread.db").exists()


def test_unreachable_server_exits_5_before_any_case(cli, folder, echo_project):
    nowhere = f"http://127.0.0.1:{free_port()}"
    result = cli("run", folder.config, "--run", "v1", "--server", nowhere, "--token", "t")
    assert (result.code, folder.lines("calls")) == (5, [])


def test_api_refuses_cases_that_could_not_be_stored(app, team):
    client, headers = app.test_client(), {"Authorization": f"Bearer {team.token()}"}
    execution = begin(team).execution
    for case in ({"id": "", "input": "q"}, {"id": "a", "input": "\0"}, {"id": "a"}, "text"):
        body = {"first": 0, "cases": [case]}
        reply = client.post(f"/api/v1/executions/{execution}/cases", json=body, headers=headers)
        assert reply.status_code == 422


def test_reviewer_of_a_blind_queue_cannot_read_verdicts_through_the_harness_api(app, team):
    team.run("v1", says="alike")
    team.run("shorter", size=15, says="alike")
    team.queue("shorter", kind="measurement", sample=10, reviewers=["adam"])
    for name, status in (("adam", 403), ("olive", 200)):
        headers = {"Authorization": f"Bearer {team.token(name)}"}
        for route in ("answers", "diagnoses"):
            reply = app.test_client().get(
                f"/api/v1/projects/default/runs/v1/{route}", headers=headers
            )
            assert reply.status_code == status
