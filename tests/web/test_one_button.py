"""From an undecided run to the one queue that decides it."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from sqlalchemy import select, update

from secondread.app import clock
from secondread.app.limits import UNDO_WINDOW
from secondread.app.models import Label, Queue
from secondread.app.queues.queries import find_queue
from secondread.app.queues.settings import settings_of
from secondread.app.results.planning import needed_queue
from secondread.app.results.steps.goals import draft_for_policy
from tests.support.browser import answer, case_on
from tests.support.team import text_of

RUN = "/projects/default/runs/v1"
POLICY = """
metrics:
  - {id: right, type: human_rate, criterion: correct}
  - {id: fluent, type: human_score, criterion: fluency, scale: [1, 5]}
rules: [{id: a, metric: right, min: 0.5}, {id: b, metric: fluent, min: 2}]
"""


def queue_numbered(team, number):
    team.session.expire_all()
    return find_queue(team.session, number)


def test_with_no_policy_one_button_and_some_reading_decide_the_release(browse, tmp_path):
    scores = {name: {"value": "pass", "judge": "synthetic"} for name in ("correct", "polite")}
    cases = [
        {"id": f"q{n}", "input": f"What is {n} + 1?", "output": str(n + 1), "scores": scores}
        for n in range(200)
    ]
    (tmp_path / "answers.jsonl").write_text("\n".join(map(json.dumps, cases)))
    page = browse("olive")
    page.get_by_role("link", name="Import a run").click()
    page.set_input_files("input[type=file]", tmp_path / "answers.jsonl")
    page.get_by_label("Run name").fill("v1")
    page.get_by_role("button", name="Import").click()
    page.get_by_role("button", name="Have people decide").dblclick()
    page.wait_for_selector("[data-case]")
    page.wait_for_load_state()
    read = 0
    while case_on(page):
        answer(page, "p", "p", hurry=True)
        read += 1
    assert "enough to decide" in page.inner_text("main")
    assert 12 <= read <= 30
    page.get_by_role("link", name="See the decision").click()
    assert page.inner_text("[data-decision]") == "PASS"
    assert page.inner_text("main").count("People's labels give 100.0%") == 2
    # Next week starts on the project, and not on the finished queue.
    page.goto("/")
    assert page.get_by_role("link", name="Import a run").is_visible()


def test_the_queue_asks_what_the_policy_reads_as_the_last_queue_did(team, visit, cli):
    team.run("v0")
    earlier = ["tone", {"name": "correct", "rubric": "Facts only."}]
    team.queue("v0", criteria=earlier, rubric="Be strict.", reviewers=["max", "mo"], sample=4)
    team.run(size=200)
    team.policy(POLICY)
    page = visit("olive").get(f"{RUN}/gate")
    assert page.text.count("Have people decide") == 1
    assert 'value="max" checked' in page.text

    opened = cli("queue", "open", "--for", "v1", "--as", "olive", "--json")
    queue = queue_numbered(team, json.loads(opened.out)["id"])
    asked = [(one.name, one.bounds, one.rubric) for one in settings_of(queue).questions]
    assert asked == [("correct", (0, 1), "Facts only."), ("fluency", (1, 5), "")]
    assert (queue.until_decided, queue.rubric) == (True, "Be strict.")
    assert [one.name for one in queue.reviewers] == ["max", "mo"]

    again = cli("queue", "open", "--for", "v1", "--reviewers", "mia", "--as", "olive")
    assert (again.code, "No rule waits for a new queue" in again.err) == (2, True)
    assert "Have people decide" not in visit("olive").get(f"{RUN}/gate").text


def test_what_opening_said_makes_room_once_the_first_case_is_answered(team, browse):
    team.run("v0", size=60, says="ever")
    team.label(team.queue("v0", sample=5, reviewers=["olive"]), "olive", "pass")
    team.session.execute(update(Label).values(created_at=clock.now() - 2 * UNDO_WINDOW))
    team.session.commit()
    team.run(size=61, says="ever")
    team.policy(
        "metrics: [{id: people, type: human_rate, criterion: correct}]\n"
        "rules: [{id: good, metric: people, min: 0.5}]"
    )
    page = browse("olive", f"{RUN}/gate")
    page.get_by_role("button", name="Have people decide").click()
    page.wait_for_selector("[data-case]")
    assert "are carried" in page.inner_text("main")
    answer(page, "p")
    assert "are carried" not in page.inner_text("main")


def test_the_offer_says_when_the_reading_also_checks_the_judge(team, visit):
    team.run(size=200)
    team.policy("rules: [{id: judged, metric: correct, min: 0.5}]")
    assert "The same reading checks the judge" in visit("olive").get(f"{RUN}/gate").text


@pytest.mark.databases("sqlite", "postgresql")
def test_two_admins_who_press_at_once_open_one_queue(team, visit, monkeypatch):
    team.run(size=200)
    team.policy(POLICY)
    admins = [visit("olive"), visit("adam")]
    both_have_drawn = Barrier(2, timeout=20)

    def draw_together(*settings):
        draft = draft_for_policy(*settings)
        both_have_drawn.wait()
        return draft

    monkeypatch.setattr(needed_queue, "draft_for_policy", draw_together)
    with ThreadPoolExecutor(2) as pool:
        replies = list(pool.map(lambda one: one.post(f"{RUN}/decide", reviewers="mia"), admins))
    opened, refused = sorted(replies, key=lambda reply: reply.status_code)
    assert opened.status_code == 303
    assert "Someone has just opened a queue" in text_of(refused)
    assert len(team.session.scalars(select(Queue)).all()) == 1


def test_a_comparison_is_offered_the_question_that_its_rule_reads(team, visit):
    team.run("v0")
    team.run()
    team.policy("rules: [{id: same, metric: correct, kind: superiority}]", "compare")
    team.label(team.queue(baseline="v0"), "mia", "candidate")
    olive = visit("olive")
    assert "Have people decide" in olive.get(f"{RUN}/compare?baseline=v0").text
    reply = olive.client.post(
        "/api/v1/projects/default/queues/needed",
        json={"run": "v1", "baseline": "v0"},
        headers={"Authorization": f"Bearer {team.token()}"},
    )
    assert (reply.status_code, reply.json["questions"][0]["type"]) == (201, "paired_verdict")


def test_a_refused_press_stores_no_policy_and_keeps_what_was_typed(team, visit):
    team.run()
    olive = visit("olive")
    form = {"first_policy": "yes", "rubric": "No guesses."}
    refused = olive.post(f"{RUN}/decide", threshold_0="120", reviewers="mia", **form)
    assert "below 100" in text_of(refused) and "No guesses." in refused.text
    assert "nobody" in text_of(
        olive.post(f"{RUN}/decide", threshold_0="80", reviewers="nobody", **form)
    )
    assert olive.post(f"{RUN}/decide", threshold_0="80", reviewers="mia", **form).status_code == 303
    assert "at least 80.0%" in text_of(olive.get(f"{RUN}/gate"))
    assert queue_numbered(team, 1).rubric == "No guesses."


def test_the_form_samples_until_decided_unless_it_is_given_a_number(team, visit):
    team.run(size=200)
    olive = visit("olive")
    address = "/projects/default/queues/new"
    assert 'value="until_decided" checked' in olive.get(address).text
    assert 'value="fixed" checked' in olive.get(f"{address}?sample=9").text
    form = {"run": "v1", "criterion": "correct", "reviewers": "mia", "sample": 9, "budget": 90}
    for sizing in ("until_decided", "fixed"):
        olive.post(address, sizing=sizing, **form)
    assert (queue_numbered(team, 1).budget, queue_numbered(team, 2).item_count) == (90, 9)


def test_the_terminal_asks_several_criteria_until_they_are_decided(team, cli):
    team.run(size=400, judge=None)
    Path("release.yaml").write_text(POLICY)
    review = ("review", "v1", "--criterion", "correct", "--criterion", "fluency", "--by", "kim")
    assert cli(*review, stdin="fup5p4q").code == 3
    done = cli(*review, stdin="p5" * 100)
    [sample] = json.loads(cli("queue", "list", "--json").out)
    assert (done.code, sample["stopped"]["reason"]) == (0, "decided")
    assert sample["labels"] < 30
    cli("queue", "export", sample["id"], "--what", "values", "-o", "values.csv")
    header, first, second, *_ = Path("values.csv").read_text().splitlines()
    assert "value.correct,value.fluency,state,state.correct,state.fluency" in header
    assert ",pass,5," in first and ",pass,4," in second
