import json
import os
import re
from html import unescape

import pytest

from secondread import Client
from secondread.app.models import Queue
from secondread.app.results.gate.candidates import shared_among
from secondread.app.results.policy.versions import PolicyText
from tests.support.simulations.candidates import wrong_passes
from tests.support.simulations.misses import allowed
from tests.support.team import number_of, text_of

BETTER = "# Ours\nrules: [{id: better, metric: correct, kind: superiority}]\n"
BY_PEOPLE = """
metrics: [{id: gain, type: human_difference, criterion: correct}]
rules: [{id: better, metric: gain, kind: superiority}]
"""
ASKED = "compare?baseline=old&run=clear&run=slight&run=worse"


@pytest.fixture
def runs(team):
    rights = {
        "old": lambda n: n < 50,
        "clear": lambda n: n < 80,
        "slight": lambda n: 3 <= n < 62,
        "worse": lambda n: n < 20,
    }
    team.policy(BETTER, "compare")
    return {name: team.run(name, 100, right, deterministic=True) for name, right in rights.items()}


def test_candidates_together_keep_the_error_rate_that_one_alone_has():
    limit = allowed(0.025, 300)
    assert wrong_passes(10, [40], 300) <= limit < wrong_passes(10, [40], 300, shared=False)


@pytest.mark.parametrize("wait", [0, 1])
def test_a_policy_can_come_through_a_pipe(runs, cli, wait):
    reading, writing = os.pipe()
    os.write(writing, BETTER.encode())
    os.close(writing)
    options = ["--baseline", "old", "--policy", f"/dev/fd/{reading}", "--wait", wait]
    done = cli("compare", "clear", *options)
    os.close(reading)
    assert (done.code, done.err) == (0, "")


def test_a_narrow_pass_alone_is_no_pass_among_three(runs, cli, visit, tmp_path):
    alone = json.loads(cli("compare", "slight", "--baseline", "old", "--json").out)
    assert (alone["decision"], alone["rules"][0]["confidence"]) == ("PASS", 0.95)
    assert "candidates" not in alone

    command = ["compare", "clear", "slight", "worse", "--baseline", "old"]
    done = cli(*command, "--json", "--record", "decision.json")
    table = json.loads(done.out)
    assert (done.code, table["passed"], table["confidence"]) == (1, ["clear"], 0.95)
    assert table["sentence"] == "Passed: clear. Not yet decided: slight. Failed: worse."
    for number, candidate in enumerate(table["candidates"], 1):
        assert candidate["rules"][0]["confidence"] == pytest.approx(1 - 0.05 / 3)
        record = json.loads((tmp_path / f"decision-{number}.json").read_text())
        assert record["result"] == candidate
        assert cli("verify", f"decision-{number}.json").code == 0
    assert re.search(r"slight +better +INSUFFICIENT_EVIDENCE", cli(*command).out)
    assert "| worse | better | FAIL |" in cli(*command, "--format", "markdown").out

    assert visit("olive").get(f"/api/v1/projects/default/{ASKED}").json == table
    page = visit("olive").get(f"/projects/default/{ASKED}")
    assert table["sentence"] in text_of(page)
    link = unescape(re.search(r'href="([^"]*slight/compare[^"]*)', page.text)[1])
    own = visit("olive").get(link)
    assert 'data-decision="INSUFFICIENT_EVIDENCE"' in own.text
    download = unescape(re.search(r'href="([^"]*record.json[^"]*)', own.text)[1])
    assert json.loads(visit("olive").get(download).text)["result"] == table["candidates"][1]


def test_table_tells_of_a_segment_where_a_passing_candidate_is_worse(team, cli, visit):
    team.policy(BETTER, "compare")
    team.run("old", 400, lambda n: n % 4 == 0, deterministic=True)
    for name in ("lopsided", "twin"):
        team.run(name, 400, lambda n: n % 2 == 1, deterministic=True)
    done = cli("compare", "lopsided", "twin", "--baseline", "old")
    page = visit("olive").get("/projects/default/compare?baseline=old&run=lopsided&run=twin")
    assert (done.code, "lopsided: Where domain is a" in done.out) == (0, True)
    assert "Where domain is a" in text_of(page)


def test_sharing_keeps_no_judge_that_one_candidate_would_have_withdrawn(team):
    old = team.run("old", 400, lambda n: n % 2 == 0)
    team.run("drifted", 100, lambda n: n % 2 == 0)
    new = team.run("new", 400, lambda n: True)

    def agreeing_on(percent):
        def verdict(key):
            n = number_of(key)
            return "pass" if (n % 2 == 0) == (n % 100 < percent) else "fail"

        return verdict

    team.label(team.queue("old"), "mia", agreeing_on(80))
    assert team.gate(new, f"candidates: 20\n{BETTER}", old).rules[0].check_queue_id
    # Below the bar of 70% at 95%, and not at 99.75%.
    team.label(team.queue("drifted"), "mia", agreeing_on(58))
    for among in (1, 20):
        result = team.gate(new, f"candidates: {among}\n{BETTER}", old)
        assert result.rules[0].reason == "judge_not_checked"


def test_exit_code_is_the_worst_and_a_wrong_list_is_refused(runs, team, cli):
    team.run("also", 100, lambda n: n < 85, deterministic=True)
    team.store("cut", [], status="PARTIAL")
    codes = {"also": 0, "slight worse": 1, "worse cut": 5, "slight also": 3, "clear": 2, "old": 2}
    for others, code in codes.items():
        assert cli("compare", "clear", *others.split(), "--baseline", "old").code == code


def test_server_and_client_give_the_local_table(runs, team, server, cli, tmp_path):
    command = ["compare", "clear", "slight", "--baseline", "old", "--json"]
    remote = cli(*command, "--server", server.url, "--token", team.token(), "--record", "r.html")
    assert json.loads(remote.out) == json.loads(cli(*command).out)
    assert cli("verify", "r-2.html").code == 0
    table = Client(server.url, team.token()).compare_candidates(["clear", "worse"], "old")
    assert (table.passing, table["worse"].decision) == (["clear"], "FAIL")
    assert (table.passed, bool(table)) == (False, False)


def test_queue_opened_from_the_table_stops_at_its_level_and_stays_blind(runs, team, visit):
    team.policy(BY_PEOPLE, "compare")
    olive = visit("olive")
    own = olive.get("/projects/default/runs/clear/compare?baseline=old&candidates=3")
    action = unescape(re.search(r'action="([^"]*/decide[^"]*)', own.text)[1])
    assert olive.post(action, baseline="old", reviewers=["mia", "adam"]).status_code == 303
    queue = team.session.get(Queue, 1)
    assert PolicyText(queue.policy, "It").parse("compare").candidates == 3

    def answer(key):
        return {"baseline": "fail", "candidate": "pass" if number_of(key) % 2 else "fail"}

    team.label(queue, "mia", answer, only=[item.case_key for item in team.items(queue)[:5]])

    def rule_seen_by(name):
        table = visit(name).get(f"/api/v1/projects/default/{ASKED}").json
        return table["candidates"][0]["rules"][0]

    alone = olive.get("/api/v1/projects/default/runs/clear/compare?baseline=old").json["rules"][0]
    assert 1 - rule_seen_by("olive")["confidence"] == pytest.approx((1 - alone["confidence"]) / 3)
    assert rule_seen_by("adam")["estimate"] is None
    assert "with an interval of" not in visit("adam").get(f"/projects/default/{ASKED}").text


def test_a_policy_may_count_more_candidates_than_are_named_and_a_release_ignores_it():
    text = (
        "candidates: 5\nrules: [{id: a, metric: m, kind: superiority}, {id: b, metric: m, min: 1}]"
    )
    policy = PolicyText(text, "It")
    assert shared_among(policy, 2).parse("compare").confidence_level == 0.99
    assert shared_among(policy, 10).parse("compare").confidence_level == 0.995
    assert policy.parse("release").confidence_level == 0.95
