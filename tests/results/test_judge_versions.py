"""Judges and their versions side by side."""

import csv
import json
import random
from collections import defaultdict

import pytest

from secondread.app.files.records import CaseRecord, RunRecord, ScoreRecord
from secondread.app.results.judges.report import judge_report
from secondread.app.results.judges.versions import side_by_side
from secondread.app.runs.store import store_run
from tests.support.team import number_of, text_of

JUDGES = "/api/v1/projects/default/runs/v1/judges"


def test_two_versions_on_nq301_give_the_figures_of_a_plain_count(team, visit, cli, shared_data):
    """People's verdict is the published majority. The second version is synthetic."""
    folder = shared_data / "nq301"
    rows = list(map(json.loads, (folder / "answers.jsonl").read_text().splitlines()))
    votes = defaultdict(list)
    with (folder / "labels.csv").open(newline="", encoding="utf-8") as stream:
        for label in csv.DictReader(stream):
            votes[label["case_id"]].append(label["value"] == "pass")
    people = {case: 2 * sum(cast) > len(cast) for case, cast in votes.items()}
    rows = [row for row in rows if row["id"] in people]
    said = {row["id"]: row.get("scores", {}).get("correct", {}).get("value") for row in rows}
    first = {case: value == "pass" for case, value in said.items() if value in ("pass", "fail")}
    chance = random.Random(0)
    second = {case: people[case] == (chance.random() < 0.9) for case in first}

    def store(name, verdicts, version):
        cases = []
        for row in rows:
            score = ScoreRecord(verdicts.get(row["id"]), "gpt-4", version)
            cases.append(
                CaseRecord(row["id"], row["input"], row["output"], scores={"correct": score})
            )
        store_run(team.session, team.project, name, RunRecord(cases), group="none")
        # The next run holds them in another order.
        rows.reverse()

    store("v1", first, "1")
    team.label(team.queue(), "mia", lambda case: "pass" if people[case] else "fail")
    store("v2", second, "2")

    olive = visit("olive")
    table = olive.get(JUDGES).json
    assert json.loads(cli("judges", "v1", "--json").out) == table
    page = olive.get("/projects/default/runs/v2/judge")
    printed = cli("judges", "v2").out
    for version, verdicts in zip(table["versions"], (first, second), strict=True):
        fails = [verdicts[case] for case in verdicts if not people[case]]
        passes = [verdicts[case] for case in verdicts if people[case]]
        counted = {
            "agreement": (fails.count(False) + passes.count(True)) / len(verdicts),
            "fails_caught": fails.count(False) / len(fails),
            "passes_kept": passes.count(True) / len(passes),
        }
        assert version["labelled"] == len(verdicts) > 1000
        for name, share in counted.items():
            assert version[name]["estimate"] == pytest.approx(share)
            assert version[name]["lower"] < share < version[name]["upper"]
            assert f"{share:.1%}" in text_of(page) and f"{share:.1%}" in printed
    old, new = table["versions"]
    changed = {case for case in first if first[case] != second[case]}
    fixed = {case for case in changed if second[case] == people[case]}
    assert {case["id"] for case in new["fixed"]} == fixed
    assert {case["id"] for case in new["broke"]} == changed - fixed != set()
    assert (old["fresh"], new["fresh"], new["against"]) == (True, False, "v1")
    assert "gpt-4 2 may be tuned on" in text_of(page)
    one = new["broke"][0]
    assert one["id"] in olive.get(f"/projects/default/runs/v2/cases/{one['position']}").text


def test_a_guided_sample_gives_each_version_the_figures_of_its_own_page(team):
    def truth(n):
        return n % 10 != 0

    runs = [team.run("v1", 400, lambda n: truth(n) or n % 30 == 0, says="alike")]
    team.label(team.queue(sample=100), "mia", lambda k: "pass" if truth(number_of(k)) else "fail")
    runs.append(team.run("other", 400, lambda n: n % 3 > 0, says="alike", judge_version=None))
    runs.append(team.run("v2", 400, truth, says="alike", judge_version="2"))
    team.run("different answers", 400)
    versions = side_by_side(team.session, runs[0]).versions
    for version, run in zip(versions, runs, strict=True):
        check = judge_report(team.session, run, "correct").check
        assert (version.agreement, version.passes_kept) == (check.agreement, check.passes.good)
    assert [version.against for version in versions] == [None, "v1", "other"]


def test_the_table_says_what_it_lacks_and_is_hidden_from_the_blind(team, visit, cli):
    team.run()
    assert "labelled no sample" in cli("judges", "v1").out
    assert "Queue 7 has no sample" in visit("olive").get(f"{JUDGES}?queue=7").json["error"]
    team.run("unjudged", judge=None)
    assert "No judge scored" in cli("judges", "unjudged").err
    queue = team.queue(reviewers=["adam", "mia"])
    team.label(queue, "mia", "pass", only=["c1"])
    assert visit("olive").get(JUDGES).json["versions"][0]["labelled"] == 1
    assert visit("adam").get(JUDGES).status_code == 403


def test_numeric_judges_have_agreement_and_no_shares_of_fails(team):
    run = team.run("v1", judge=lambda n: 1.0 + n % 5, says="alike", scale=(1, 5))
    team.label(team.queue(question="score", scale=[1, 5]), "mia", 5.0)
    team.run("v2", judge=lambda n: 5.0, says="alike", scale=(1, 5), judge_version="2")
    old, new = side_by_side(team.session, run).versions
    assert (old.agreement.estimate, new.agreement.estimate) == pytest.approx((0.5, 1))
    assert (new.fails_caught, len(new.fixed), new.broke) == (None, 16, [])
