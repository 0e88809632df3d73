"""A project's overview, and the stored decisions behind it."""

import json
import re

import pytest
from sqlalchemy import select

from secondread.app.files.records import CaseRecord
from secondread.app.labels.blind_viewers import blindfold_of
from secondread.app.models import Job
from secondread.app.projects import add_project, require_reviewers
from secondread.app.removal.renames import rename
from secondread.app.results.overview import report, stored_decisions
from secondread.app.results.overview.stored_decisions import current_decision, decide_runs
from secondread.app.review import queue_changes
from secondread.jobs.upkeep import Upkeep
from tests.support.team import number_of, text_of

POLICY = "rules: [{id: good, metric: correct, min: 0.5}]"


def truthfully(key):
    return "pass" if number_of(key) % 4 else "fail"


def as_decided_afresh(team, run, policy=POLICY):
    """The stored decision, once it is found equal to one that is worked out from nothing."""
    # In a session of its own, as another process would ask.
    with team.workspace.session() as session:
        stored = current_decision(session, session.get(type(run), run.id))
    fresh = team.gate(run, policy)
    assert (stored.decision, stored.sentence) == (fresh.decision, fresh.sentence)
    for kept, rule in zip(stored.rules, fresh.rules, strict=True):
        assert (kept.lower, kept.upper) == (rule.interval.lower, rule.interval.upper)
        assert (kept.sentence, kept.next_step) == (rule.sentence, rule.next_step)
    return stored


@pytest.fixture
def gates(monkeypatch):
    """The names of the runs that have been decided afresh."""
    names = []
    gate = stored_decisions.gate

    def counted(session, policy, run):
        names.append(run.name)
        return gate(session, policy, run)

    monkeypatch.setattr(stored_decisions, "gate", counted)
    return names


@pytest.mark.databases("sqlite", "postgresql")
def test_stored_decision_follows_labels_resolutions_policies_and_settings(team, gates):
    run = team.run(size=40)
    assert current_decision(team.session, run) is None
    team.policy(POLICY)
    assert as_decided_afresh(team, run).decision == "MANUAL_REVIEW"
    queue = team.queue(reviewers=["mia", "max"], num_annotators_per_item=2)
    assert as_decided_afresh(team, run).decision == "INSUFFICIENT_EVIDENCE"
    team.label(queue, "mia", "pass")
    team.label(queue, "max", lambda key: "fail" if key == "c1" else "pass")
    assert as_decided_afresh(team, run).decision == "MANUAL_REVIEW"
    team.resolve(queue, "c1", "fail")
    passed = as_decided_afresh(team, run)
    assert (passed.decision, passed.previous) == ("PASS", "MANUAL_REVIEW")

    gates.clear()
    team.run("other")
    team.label(team.queue("other"), "mia", "pass")
    assert as_decided_afresh(team, run) == passed
    assert gates == []
    queue_changes.close(team.session, queue, None)
    team.session.commit()
    assert as_decided_afresh(team, run).since == passed.since

    stricter = POLICY.replace("min: 0.5", "max: 0.5")
    team.policy(stricter)
    assert as_decided_afresh(team, run, stricter).decision == "FAIL"
    require_reviewers(team.project, 3)
    team.session.commit()
    assert as_decided_afresh(team, run, stricter).decision == "MANUAL_REVIEW"


def test_stored_decision_follows_a_judges_check_on_another_run(team):
    team.policy(POLICY)
    team.run("first", size=200)
    run = team.run("second", size=400)
    assert as_decided_afresh(team, run).decision == "MANUAL_REVIEW"
    team.label(team.queue("first"), "mia", truthfully)
    assert as_decided_afresh(team, run).rules[0].read_from == "corrected judge"
    team.run("third", size=100)
    team.label(team.queue("third"), "mia", "fail")
    assert as_decided_afresh(team, run).decision == "MANUAL_REVIEW"


def test_stored_decision_follows_a_carried_split_and_a_sample_in_another_project(team):
    team.policy(POLICY)
    two = {"reviewers": ["mia", "max"], "num_annotators_per_item": 2}
    team.run("v1", size=30, says="alike")
    first = team.queue("v1", **two)
    team.label(first, "mia", "pass")
    team.label(first, "max", lambda key: "fail" if key == "c1" else "pass")
    for name in ("mia", "max"):
        blindfold_of(team.session, team.accounts[name])
    run = team.run("v2", size=32, says="alike")
    second = team.queue("v2", **two)
    for name in ("mia", "max"):
        team.label(second, name, "pass")
    assert as_decided_afresh(team, run).decision == "MANUAL_REVIEW"
    team.resolve(first, "c1", "pass")
    assert as_decided_afresh(team, run).decision == "PASS"

    team.project = add_project(team.session, "elsewhere")
    team.run("copy", size=32, says="alike")
    team.label(team.queue("copy"), "mia", "fail")
    assert as_decided_afresh(team, run).decision == "MANUAL_REVIEW"


@pytest.mark.databases("sqlite", "postgresql")
def test_a_slow_process_neither_replaces_a_newer_decision_nor_is_taken_as_current(
    team, monkeypatch
):
    team.policy(POLICY)
    run = team.run(size=40)
    queue = team.queue()
    gate = stored_decisions.gate

    def overtaken(*arguments):
        result = gate(*arguments)
        monkeypatch.setattr(stored_decisions, "gate", gate)
        team.label(queue, "mia", "pass")
        return result

    monkeypatch.setattr(stored_decisions, "gate", overtaken)
    assert current_decision(team.session, run).decision == "INSUFFICIENT_EVIDENCE"
    assert as_decided_afresh(team, run).decision == "PASS"

    def outrun(*arguments):
        result = gate(*arguments)
        monkeypatch.setattr(stored_decisions, "gate", gate)
        team.policy(POLICY.replace("min", "max"))
        current_decision(team.session, run)
        return result

    team.policy(POLICY)
    monkeypatch.setattr(stored_decisions, "gate", outrun)
    assert current_decision(team.session, run).decision == "PASS"
    assert stored_decisions.outdated(team.session, [run]) == []


def test_page_api_and_command_agree_and_each_point_leads_to_its_decision(team, visit, cli):
    olive = visit("olive")
    assert "No runs yet" in olive.get("/projects/default").text
    for name, verdict in (("v1", "pass"), ("v2", "fail")):
        team.run(name, size=40)
        team.label(team.queue(name), "mia", verdict)
    team.run("<v3>")
    assert "Nothing is decided yet" in olive.get("/projects/default").text
    team.store("unscored", [CaseRecord("c1", "Q", "A")])
    team.run("v4")
    team.store("cut", [CaseRecord("c1", "Q", "A")], "PARTIAL")
    team.policy(POLICY)

    page = olive.get("/projects/default")
    assert "The latest decision, on v4 Needs a person" in text_of(page)
    assert "Have people decide" in page.text
    assert "<v3>" not in page.text
    points = re.findall(r'<a class="point (\w+)" href="(.*?)">(.*?)</a>', page.text, re.S)
    assert [(tone, "hollow" in shape) for tone, _, shape in points] == [
        ("good", False),
        ("bad", False),
        ("warn", True),
        ("warn", True),
    ]
    assert "FAIL" in olive.get(points[1][1]).text
    listed = text_of(olive.get("/projects/default/runs"))
    for row in ("v1 PASS", "v2 FAIL", "unscored The policy does not fit", "cut PARTIAL No decis"):
        assert row in listed

    seen = olive.get("/api/v1/projects/default/overview").json
    assert seen.pop("next") is None
    assert json.loads(cli("overview", "--json").out) == seen
    [rule] = seen["runs"][-1]["rules"]
    [gated] = olive.get("/api/v1/projects/default/runs/v1/gate").json["rules"]
    assert all(rule[key] == gated[key] for key in ("estimate", "lower", "upper", "confidence"))
    printed = cli("overview").out
    assert printed.startswith("v4: MANUAL_REVIEW")
    assert re.search(r"v2 +FAIL +0\.0% \(0\.0% to [\d.]+%\), people", printed)


def test_a_blind_admin_gets_no_figure_from_a_decision_that_another_stored(team, visit):
    team.policy(POLICY)
    team.run(size=40)
    queue = team.queue(reviewers=["adam", "mia"])
    team.label(queue, "mia", truthfully, only=[f"c{n}" for n in range(7)])
    assert '<svg class="figure trend' in visit("olive").get("/projects/default").text
    adam = visit("adam")
    page = adam.get("/projects/default")
    assert "Hidden while you" in page.text
    assert "%" not in text_of(page)
    [run] = adam.get("/api/v1/projects/default/overview").json["runs"]
    assert (run["rules"], "%" in json.dumps(run)) == ([], False)


def test_a_long_project_leaves_earlier_runs_to_the_worker_and_never_shows_them_stale(
    team, visit, gates, monkeypatch
):
    monkeypatch.setattr(report, "FEW_RUNS", 2)
    for name in ("v1", "v2", "v3"):
        team.run(name, size=40)
        team.label(team.queue(name), "mia", "pass")
    team.policy(POLICY)
    olive = visit("olive")
    for _ in range(2):
        assert text_of(olive.get("/projects/default")).count("Being worked out") == 2
    assert gates == ["v3"]
    [job] = team.session.scalars(select(Job).filter_by(task="decide_runs"))
    decide_runs(team.session, **job.arguments)
    assert gates == ["v3", "v2", "v1"]
    assert "v1 PASS" in text_of(olive.get("/projects/default"))

    team.label(team.queue("v1", carry=False), "mia", "fail")
    for path in ("/projects/default", "/projects/default/runs"):
        assert "v1 Being worked out" in text_of(olive.get(path))
    assert olive.get("/projects/default").text.count(" outdated") == 1
    runs = olive.get("/api/v1/projects/default/overview").json["runs"]
    assert runs[-1]["decision"] == "MANUAL_REVIEW"


def test_among_many_queues_even_the_latest_run_waits_for_the_worker_if_a_judge_decides_it(
    team, visit, monkeypatch
):
    monkeypatch.setattr(report, "FEW_QUEUES", 0)
    team.policy(POLICY)
    team.run("first", size=200)
    team.run("second", size=400)
    olive = visit("olive")
    assert "on second Needs a person" in text_of(olive.get("/projects/default"))
    team.label(team.queue("first"), "mia", truthfully)
    page = olive.get("/projects/default")
    assert "on second Being worked out" in text_of(page)
    assert ("data-decision" in page.text, page.text.count(" outdated")) == (False, 2)
    decide_runs(team.session, team.project.id)
    assert "second PASS Every rule passes" in text_of(olive.get("/projects/default"))
    team.run("third")
    assert "on third Being worked out" in text_of(olive.get("/projects/default"))


def test_segments_counts_and_a_new_name_reach_the_overview(team, visit, gates):
    run = team.run(size=200, judge=lambda n: n % 4 != 0, deterministic=True)
    team.policy("rules: [{id: good, metric: correct, min: 0.65}]")
    olive = visit("olive")
    [notice] = olive.get("/api/v1/projects/default/runs/v1/gate").json["notices"]
    assert notice["sentence"] in text_of(olive.get("/projects/default"))
    rename(team.session, run, "first", None)
    current_decision(team.session, run)
    assert gates == ["v1", "first"]
    team.policy(
        "rules: [{id: all, metric: correct, each: domain, min: 0.65},"
        " {id: never, metric: correct, max_failures: 0}]"
    )
    charts = olive.get("/projects/default").text.split('<svg class="figure trend')[1:]
    drawn = [('class="dot"' in chart, "point bad" in chart) for chart in charts]
    assert drawn == [(True, True), (True, False), (False, True)]
    assert "at least 65.0% where domain is a" in text_of(olive.get("/projects/default"))


def test_the_worker_asks_for_decisions_once_the_evidence_has_rested(team):
    team.policy(POLICY)
    team.run()
    upkeep = Upkeep(team.workspace)

    def asked():
        upkeep.sweep_decisions(team.session)
        jobs = team.session.scalars(select(Job).filter_by(task="decide_runs")).all()
        for job in jobs:
            team.session.delete(job)
        team.session.commit()
        return len(jobs)

    assert [asked(), asked(), asked()] == [0, 1, 0]
    team.run("v2")
    assert [asked(), asked(), asked()] == [0, 1, 0]
