"""From a file to a decision, through the pages, in Chromium."""

import csv
import json
import random
from collections import defaultdict

import httpx
import pytest

from tests.support.browser import answer, case_on

POLICY = """\
metrics: [{id: people, type: human_rate, criterion: correct}]
rules:
  - {id: judged, metric: correct, min: 0.35}
  - {id: checked, metric: people, min: 0.35}
"""
KEYS = {"pass": "p", "fail": "f", None: "c"}


@pytest.fixture
def journey(team, server, browse, cli):
    def decision():
        """What page, JSON and command line say, which must be the same."""
        url = f"{server.url}/api/v1/projects/default/runs/v1/gate"
        by_api = httpx.get(url, headers={"Authorization": f"Bearer {team.token()}"}).json()
        by_command = cli("gate", "v1", "--json")
        assert json.loads(by_command.out) == by_api
        assert by_command.code == by_api["exit_code"]
        admin.goto("/projects/default/runs/v1/gate")
        assert admin.locator("[data-decision]").get_attribute("data-decision") == by_api["decision"]
        for rule in by_api["rules"]:
            assert rule["sentence"] in admin.inner_text("main")
            assert f"{rule['lower']:.1%} to {rule['upper']:.1%}" in admin.text_content("main")
        return by_api

    def walk(file, sample, labels):
        """`labels[case]` holds two reviewers' verdicts and the resolver's."""
        admin.get_by_role("link", name="Import a run").click()
        admin.set_input_files("input[type=file]", file)
        admin.get_by_label("Run name").fill("v1")
        admin.get_by_role("button", name="Import").click()
        admin.get_by_role("link", name="Open a queue").click()
        admin.get_by_label("A fixed number").check()
        admin.get_by_label("Cases in the sample").fill(str(sample))
        admin.get_by_label("Labels per case").first.fill("2")
        for name in ("mia", "max"):
            admin.check(f"[name=reviewers][value={name}]")
        admin.get_by_role("button", name="Open the queue").click()
        admin.wait_for_url("**/queues/1")
        admin.goto("/projects/default/policies/release")
        admin.get_by_label("Policy (YAML)").fill(POLICY)
        admin.get_by_role("button", name="Save the policy").click()

        drawn = []
        for who, name in enumerate(("mia", "max")):
            page, drawn = browse(name), []
            page.get_by_role("link", name="Start").click()
            page.wait_for_selector("[data-case]")
            page.wait_for_load_state()
            while case := case_on(page):
                drawn.append(case)
                answer(page, KEYS[labels[case][who]], hurry=True)
            assert len(set(drawn)) == len(drawn) == sample

        splits = {case for case in drawn if set(labels[case][:2]) == {"pass", "fail"}}
        assert splits
        held = decision()
        assert (held["decision"], held["exit_code"]) == ("MANUAL_REVIEW", 4)
        assert {rule["reason"] for rule in held["rules"]} == {"unresolved_disagreement"}

        admin.get_by_role("link", name="Resolve").first.click()
        admin.wait_for_selector("[data-case]")
        admin.wait_for_load_state()
        while case := case_on(admin):
            splits.remove(case)
            answer(admin, KEYS[labels[case][2]], hurry=True)
        assert not splits
        final = decision()
        missing = sum(
            None in labels[case][:2] or labels[case][2] is None
            for case in drawn
            if len(set(labels[case][:2])) > 1 or labels[case][0] is None
        )
        assert final["rules"][1]["counts"]["observed"] == sample - missing
        return final

    admin = browse("olive")
    return walk


def test_peoples_labels_decide_the_release(journey, tmp_path):
    own, labels, lines = random.Random(3), {}, []
    for number in range(40):
        truth = "pass" if number % 5 else "fail"
        second = "fail" if number % 3 == 1 and truth == "pass" else None if number == 5 else truth
        labels[f"q{number}"] = [truth, second, truth]
        score = {"value": truth if own.random() < 0.9 else "pass", "judge": "synthetic"}
        case = {"id": f"q{number}", "input": f"What is {number} + 1?", "scores": {"correct": score}}
        lines.append(json.dumps({**case, "output": str(number + (truth == "pass"))}))
    (tmp_path / "answers.jsonl").write_text("\n".join(lines))
    assert journey(tmp_path / "answers.jsonl", 36, labels)["decision"] == "PASS"


def test_public_labels_decide_the_release(journey, shared_data):
    labels = defaultdict(lambda: [None, None, None])
    with (shared_data / "nq301" / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            labels[row["case_id"]][int(row["annotator"][-1]) - 1] = row["value"]
    final = journey(shared_data / "nq301" / "answers.jsonl", 200, labels)
    assert final["decision"] == "PASS"
    # People pass 62.3% of a question's answers, as a mean over the 301 questions.
    assert final["rules"][1]["counts"]["groups"] == 301
    assert final["rules"][1]["estimate"] == pytest.approx(0.623, abs=0.12)
