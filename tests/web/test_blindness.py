"""Nothing sent to a blind reviewer, an admin among them, depends on what they may not know."""

import re
from io import BytesIO
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from sqlalchemy import select, update

from secondread.app import clock
from secondread.app.labels.record import Entry, record
from secondread.app.models import Criterion, ItemValue, Key, Label, Queue, Score
from tests.support.routes import addresses, routes
from tests.support.team import text_of

QUERIES = [
    "",
    "?show=fail",
    "?show=pass&criterion=correct",
    "?show=labelled",
    "?text=Answer",
    "?baseline=old",
    "?baseline=old&criterion=correct",
    "?failed_on=correct",
    "?record=true",
    "?queue=1",
    "?queue=2",
]
POLICY = """
metrics:
  - {id: rate, type: human_rate, criterion: correct}
  - {id: liked, type: human_preference, criterion: correct}
rules:
  - {id: a, metric: correct, min: 0.5}
  - {id: b, metric: rate, min: 0.5}
  - {id: c, metric: liked, kind: superiority}
"""


@pytest.fixture
def world(team):
    """Adam, an admin, has cases left in two blind queues. Others have labelled and keyed them."""
    team.run("old", size=8, says="OLD-TEXT")
    team.run("new", size=8, says="NEW-TEXT")
    team.run("copy", size=8, says="NEW-TEXT", judge_version="2")
    team.run("part", size=5, says="NEW-TEXT")
    both = {"reviewers": ["adam", "mia"], "num_annotators_per_item": 2}
    queues = [
        team.queue("new", draw="uniform", **both),
        team.queue("new", draw="uniform", baseline="old", **both),
        team.queue("part", draw="uniform"),
        team.queue("copy", kind="flagged", cases=["c0", "c1"], reviewers=["adam", "mia"]),
        team.queue("new", kind="annotation", vendor_annotators=["Vera"]),
    ]
    for queue in queues:
        reviewer, answer = queue.reviewers[-1], "candidate" if queue.baseline else "pass"
        items = team.items(queue)[: 1 if queue.kind == "flagged" else 3]
        entries = [Entry(reviewer, item.id, {"correct": answer}, "MIAS-NOTE") for item in items]
        record(team.session, queue, entries)
    author = team.accounts["olive"]
    for item in team.items(queues[0]):
        where = {"project_id": 1, "queue_id": 1, "fingerprint": item.fingerprint}
        where["identity"] = item.identity
        team.session.add(Key(**where, criterion="correct", verdict="pass", author=author))
    for purpose in ("release", "compare"):
        team.policy(POLICY, purpose)
    return queues


def change_every_secret(session):
    """Turn over the judge's verdicts, the others' labels and the keys."""
    session.execute(update(Score).values(value=1 - Score.value))
    for criterion in session.scalars(select(Criterion)):
        criterion.mean = 1 - criterion.mean
        criterion.histogram = sorted([1 - value, count] for value, count in criterion.histogram)
    for label in session.scalars(select(Label)):
        label.answers = {"correct": "fail" if label.answers["correct"] == "pass" else "baseline"}
        value = session.get_one(ItemValue, (label.item_id, "correct"))
        value.value = value.value and (-1.0 if label.item.baseline_fingerprint else 0.0)
    session.execute(update(Key).where(Key.id % 3 > 0).values(verdict="fail"))
    session.commit()


def everything_sent(app, team, visitor):
    values = {
        "project": "default",
        "run": ["new", "old", "copy", "part"],
        "queue_id": [1, 2, 3, 4, 5],
        "position": [0, 1],
        "criterion": "correct",
        "item_id": [items[0].id for items in map(team.items, team.session.scalars(select(Queue)))],
        "label_id": [1, 4],
    }
    sent = {}
    for rule, method in routes(app, "GET"):
        takes_queries = "run" in rule.arguments or "iaa" in rule.rule
        for address in addresses(app, rule, method, values):
            for query in QUERIES if takes_queries and "position" not in rule.arguments else [""]:
                response = visitor.get(address + query)
                assert response.status_code < 500
                sent[address + query] = readable(response)
    return sent


def readable(response):
    if response.data.startswith(b"PK"):
        book = ZipFile(BytesIO(response.data))
        return "".join(book.read(n).decode() for n in book.namelist() if n.startswith("xl/"))
    # With no worker, the header calls the mail stuck after a while.
    text = response.text.replace(' <span class="badge warn">stuck</span>', "")
    return re.sub(r'name="(csrf_token|form_id)" value="[^"]*"', "", text)


def test_blind_admin_is_sent_the_same_whatever_the_judge_the_others_and_the_keys_say(
    app, team, world, visit, monkeypatch
):
    # Pages also change with time alone, as when mail has waited for a worker.
    start = clock.now()
    monkeypatch.setattr(clock, "datetime", SimpleNamespace(now=lambda _zone: start))
    for queue in world[:2]:
        visit("adam").next_case(queue)
    before, sighted = (
        everything_sent(app, team, visit("adam")),
        visit("olive").get("/queues/1/export/labels.csv").text,
    )
    change_every_secret(team.session)
    after = everything_sent(app, team, visit("adam"))
    assert visit("olive").get("/queues/1/export/labels.csv").text != sighted
    assert [address for address in before if before[address] != after[address]] == []

    own_pages = {"/queues/1/review", "/queues/2/review"}
    for address, text in before.items():
        assert not re.search(r"Reason \d|MIAS-NOTE", text), address
        # Reading either run's answer anywhere else would tell which of them is A.
        assert address in own_pages or not re.search("(OLD|NEW)-TEXT", text), address


def test_no_count_of_splits_tells_a_blind_admin_that_a_colleague_disagreed(team, visit):
    team.run(size=2)
    queue = team.queue(reviewers=["adam", "mia"], num_annotators_per_item=2)
    team.label(queue, "mia", "fail")
    team.label(queue, "adam", "pass", only=["c0"])
    project = "/projects/default"
    pages = ["/", "/queues/1", "/queues/1/resolve", f"{project}/review", f"{project}/runs/v1"]

    def counts_shown():
        split = r"1 case waits|Resolve 1 case"
        return [bool(re.search(split, text_of(visit("adam").get(page)))) for page in pages]

    assert not any(counts_shown())
    team.label(queue, "adam", "fail")
    assert all(counts_shown())


def test_only_the_answers_change_places_with_the_coin(team, world, visit):
    queue, pages = world[1], {}
    for secret in map(str, range(12)):
        queue.coin_secret = secret
        team.session.commit()
        page = readable(visit("adam").get("/queues/2/review"))
        pages[page.index("NEW-TEXT") < page.index("OLD-TEXT")] = re.sub("OLD|NEW", "", page)
    assert pages[True] == pages[False]


def test_blindness_ends_with_the_last_case_and_so_does_its_undo(team, visit):
    team.run(size=2)
    queue, case = team.queue(reviewers=["adam"]), "/projects/default/runs/v1/cases/0"
    visit("adam").label(queue, "pass")
    assert visit("adam").get(case).status_code == 403
    visit("adam").label(queue, "pass")
    assert "Reason 0" in text_of(visit("adam").get(case))
    assert visit("adam").post("/queues/1/undo").status_code == 409


def test_draw_that_can_still_be_voided_cannot_be_read_off_the_runs_page(team, visit):
    team.run()
    team.queue(sample=5, reviewers=["adam"])
    assert visit("adam").get("/api/v1/projects/default/runs/v1/cases").json["cases"] == []
    visit("adam").next_case(team.session.get(Queue, 1))
    assert len(visit("adam").get("/api/v1/projects/default/runs/v1/cases").json["cases"]) == 15


def test_lowering_ones_own_quota_lifts_nothing(team, visit):
    team.run()
    queue = team.queue(reviewers=["adam", "mia"])
    quota = f"/queues/1/reviewers/{team.reviewer(queue, 'adam').id}/quota"
    case = "/projects/default/runs/v1/cases/0"
    assert "cannot lower your own quota" in visit("adam").post(quota, quota="0").text
    refused = visit("adam").get(case)
    assert refused.status_code == 403
    assert 'href="/queues/1/review"' in refused.text
    assert visit("olive").post(quota, quota="0").status_code == 303
    assert visit("adam").get(case).status_code == 200


def figures_for(visitor, run):
    rules = visitor.get(f"/api/v1/projects/default/runs/{run}/gate").json["rules"]
    [row] = (
        one
        for one in visitor.get("/api/v1/projects/default/overview").json["runs"]
        if one["run"] == run
    )
    shown = [rule["id"] for rule in rules if rule["estimate"] is not None]
    assert shown == [rule["id"] for rule in row["rules"] if rule["estimate"] is not None]
    return shown


def test_last_weeks_figures_stay_while_a_few_of_its_answers_are_read_again(team, visit):
    team.run("last", size=60, says="alike")
    team.run("tiny", size=15, says="alike")
    team.run("this", size=200, says="alike")
    team.policy(
        "require_validated_evaluators: false\nrules: [{id: good, metric: correct, min: 0.5}]"
    )
    team.queue("this", sample=50, draw="uniform", reviewers=["adam"])
    adam = visit("adam")
    assert [figures_for(adam, run) for run in ("last", "tiny", "this")] == [["good"], [], []]
    last = adam.get("/projects/default/runs/last/gate").text
    assert "data-blind" not in last and "record.html" not in last
    assert adam.get("/projects/default/runs/last/record.html").status_code == 403

    team.queue("this", kind="annotation", reviewers=["adam"])
    assert figures_for(adam, "last") == []


def test_a_checks_figure_shows_and_what_is_hidden_is_explained_once(team, visit):
    run = team.run(size=40)
    team.policy(
        "require_validated_evaluators: false\n"
        "rules: [{id: a, metric: correct, min: 0.5}, {id: b, metric: correct, min: 0.6}]"
    )
    team.queue(reviewers=["adam", "mia"], num_annotators_per_item=2)
    adam, project = visit("adam"), "/projects/default"
    assert figures_for(adam, "v1") == []
    tabs = [f"{project}/runs/v1{tab}" for tab in ("", "/gate", "/reasons", "/judge", "/breakdown")]
    for address in [project, f"{project}/runs", *tabs, "/queues/1", "/queues/1/export"]:
        page = adam.get(address).text
        assert page.count("Hidden while") == 1, address
        assert 'href="/queues/1/review"' in page, address

    run.criteria[0].deterministic = True
    team.policy("rules: [{id: check, metric: correct, min: 0.5}]")
    assert figures_for(adam, "v1") == ["check"]


def test_someone_alone_in_a_paused_queue_is_led_out_of_it(team, visit):
    team.run(size=200)
    team.policy("rules: [{id: good, metric: correct, min: 0.7}]")
    queue = team.queue(sample="until_decided", reviewers=["olive"], draw="uniform")
    olive, decision = visit("olive"), "/projects/default/runs/v1/gate"
    team.policy("rules: [{id: other, metric: absent, min: 0.7}]")
    team.label(queue, "olive", "pass")
    assert "close the queue" in olive.get("/queues/1").text
    assert "See why it is paused" in olive.get("/projects/default/runs/v1").text
    for page in (decision, "/projects/default/runs/v1/decide", "/projects/default"):
        assert "policy does not fit" in text_of(olive.get(page))
    assert olive.post("/queues/1/close", confirmed="yes").status_code == 303
    assert "data-blind" not in olive.get("/projects/default/runs/v1").text
