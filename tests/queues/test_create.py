from hashlib import sha256

import pytest
from sqlalchemy import func, select

from secondread.app.errors import Refusal
from secondread.app.models import Queue
from tests.support.team import text_of

NEW = "/projects/default/queues/new"
FORM = {"run": "v1", "criterion": "correct", "sample": "10", "reviewers": ["mia", "max"]}


@pytest.fixture(autouse=True)
def run(team):
    return team.run(size=40, errors=(5,))


def queue_count(team):
    return team.session.scalar(select(func.count(Queue.id)))


def test_uniform_draw_is_the_lowest_ranks_of_the_documented_hash(team):
    queue = team.queue(sample=10, draw="uniform")
    answered = [f"c{n}" for n in range(40) if n != 5]
    ranked = sorted(answered, key=lambda key: sha256(f"{queue.seed}:{key}".encode()).digest())
    assert {item.case_key for item in team.items(queue)} == set(ranked[:10])


def test_form_opens_a_queue_with_its_deadline_and_shows_each_reviewers_progress(team, visit):
    response = visit("olive").post(NEW, **FORM, per_case="2", deadline="2031-03-09")
    queue = team.session.get(Queue, 1)
    assert (response.location, queue.item_count, queue.wanted) == ("/queues/1", 10, 20)
    visit("mia").label(queue, "pass")
    page = text_of(visit("olive").get("/queues/1"))
    assert "9 Mar 2031" in page
    assert "mia 1 " in page
    assert "max 0 –" in page


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"per_case": "3"}, "3 labels on a case, and the queue has 2 reviewers"),
        ({"sample": "41"}, "more than the suite's 40 cases"),
        ({"sample": "0"}, "sample: must be a whole number from 1"),
        ({"reviewers": []}, "at least one reviewer"),
        ({"reviewers": ["nobody"]}, "no account named 'nobody'"),
        ({"reading": "majority"}, "3 or more reviewers"),
        ({"run": "v9"}, "no run named 'v9'"),
        ({"criterion": " "}, "name what is judged"),
        ({"deadline": "soon"}, "deadline"),
        ({"question": "score", "scale_low": "5", "scale_high": "1"}, "[lowest, highest]"),
    ],
)
def test_form_that_cannot_be_met_names_the_cause_and_keeps_what_was_typed(
    team, visit, change, cause
):
    page = visit("olive").post(NEW, **{**FORM, **change}, rubric="My long rubric")
    assert 400 <= page.status_code < 500
    assert cause in text_of(page)
    assert "My long rubric" in page.text
    assert queue_count(team) == 0


def test_opening_warns_first_when_nobody_could_resolve_a_split(team, visit):
    form = {**FORM, "reviewers": ["olive", "adam"], "per_case": "2"}
    page = text_of(visit("olive").post(NEW, **form))
    assert "nobody could resolve" in page
    assert "one reviewer per case" in page
    assert "Invite another admin" in page
    assert queue_count(team) == 0
    visit("olive").post(NEW, **form, remedy="one_each")
    visit("olive").post(NEW, **form, remedy="open")
    assert [team.session.get(Queue, number).wanted for number in (1, 2)] == [10, 20]


def test_queue_can_be_voided_only_before_a_case_is_shown(team, visit):
    unseen, seen = team.queue(sample=5), team.queue(sample=5)
    visit("olive").get(f"/queues/{unseen.id}")
    visit("mia").next_case(seen)
    assert visit("olive").post(f"/queues/{unseen.id}/void").status_code == 303
    assert visit("olive").post(f"/queues/{seen.id}/void").status_code == 409


def test_measurement_queue_keeps_its_reviewers(team, visit):
    queue = team.queue(sample=5)
    assert visit("olive").post(f"/queues/{queue.id}/reviewers", name="max").status_code == 422


def test_unfinished_run_cannot_be_sampled(team, visit):
    team.store("cut short", [], "CANCELLED")
    assert "Only a complete run" in text_of(
        visit("olive").post(NEW, **{**FORM, "run": "cut short"})
    )


def test_queue_file_opens_a_queue_from_the_command_line(team, cli, tmp_path):
    file = tmp_path / "queue.yaml"
    file.write_text("run: v1\ncriterion: correct\nsample: 8\nreviewers: [Mia, max@example.org]\n")
    assert cli("queue", "open", file, "--as", "mia").code == 2
    opened = cli("queue", "open", file, "--as", "adam", "--json")
    assert (opened.code, '"review_url": "/queues/1/review"' in opened.out) == (0, True)
    file.write_text("run: v1\ncriterion: correct\nsampel: 8\nreviewers: [mia]\n")
    refused = cli("queue", "open", file, "--as", "adam")
    assert (refused.code, "sampel: unknown key" in refused.err) == (2, True)
    assert queue_count(team) == 1


@pytest.mark.parametrize(
    ("lines", "code", "said"),
    [
        ("criterion: correct; reviewers: mia, max; num_annotators_per_item: 2", 0, "78 labels"),
        ("criterion: correct; reviewers: mia; rubric:; vendor_annotators:; draw:", 0, "39 labels"),
        ("criterion: correct; reviewers: mia; rubrik:", 2, "rubrik: unknown key"),
        ("criterion: tone; reviewers: mia; scale: 1 to 5", 2, "scale: write it as [lowest, high"),
        ("criterion: Correct; reviewers: mia", 0, "will not count for its 'correct'"),
        ("criterion: corect; reviewers: mia", 0, "will not count for its 'correct'"),
    ],
)
def test_queue_file_as_people_type_it(cli, tmp_path, lines, code, said):
    (tmp_path / "queue.yaml").write_text(f"run: v1; {lines}".replace("; ", "\n"))
    result = cli("queue", "open", "queue.yaml", "--as", "adam")
    assert result.code == code
    assert said in result.out + result.err


def test_flagged_queue_says_when_the_judge_flagged_nothing(team):
    team.run("flawless", judge=lambda _: True)
    with pytest.raises(Refusal, match="The judge flagged no case on 'correct'"):
        team.queue("flawless", kind="flagged")
