"""Closing a queue, and losing one of a sample's reviewers."""

import io

import pytest

from tests.support.team import number_of, text_of

POLICY = """
version: 1
metrics: [{id: people, type: human_rate, criterion: correct}]
rules: [{id: good, metric: people, min: 0.75}]
"""


@pytest.fixture
def api(app, team):
    client, headers = app.test_client(), {"Authorization": f"Bearer {team.token()}"}
    return lambda method, path, **more: client.open(
        f"/api/v1{path}", method=method, headers=headers, **more
    )


def mostly_pass(key):
    return "pass" if number_of(key) % 4 else "fail"


def deactivate(team, visit, name):
    sent = visit("olive").post(f"/admin/people/{team.accounts[name].id}/deactivate")
    return text_of(visit("olive").get(sent.location))


def test_deactivating_names_the_samples_that_it_strands_and_no_others(team, visit, cli):
    team.run(size=200)
    team.queue(name="Hers alone", sample=10)
    team.queue(name="Needs both", sample=10, reviewers=["mia", "max"], num_annotators_per_item=2)
    team.queue(name="Either will do", sample=10, reviewers=["mia", "max"])
    team.queue(name="Not a sample", kind="annotation")
    page = deactivate(team, visit, "mia")
    assert "“Hers alone” (queue 1) can draw no more cases, and at least 10 labels" in page
    assert "Needs both" in page and "Either will do" not in page and "Not a sample" not in page
    done = cli("user", "deactivate", "max")
    assert done.code == 0 and "mia, max are deactivated, so the sample “Either will do”" in done.err


@pytest.mark.parametrize("finished", [False, True])
def test_a_stranded_sample_draws_no_more_and_offers_a_new_queue(team, visit, cli, api, finished):
    team.run(size=2000)
    team.policy(POLICY)
    queue, olive = team.queue(sample=20, draw="uniform"), visit("olive")
    if finished:
        team.label(queue, "mia", mostly_pass)
    deactivate(team, visit, "mia")

    for path in ("/queues/1", "/projects/default/runs/v1/gate"):
        page = olive.get(path).text
        assert "/extend" not in page and "/queues/new?" in page
    assert "mia is deactivated" in api("GET", "/queues/1").json["stranded"]
    assert team.gate(queue.run, POLICY).rules[0].next_step.action == "sample"
    assert olive.post("/queues/1/extend").status_code == 409
    assert api("POST", "/queues/1/extend", json={"round": 2}).status_code == 409
    refused = cli("queue", "extend", 1)
    assert refused.code == 2 and "Open a new queue" in refused.err
    assert len(team.items(queue)) == 20

    cli("user", "reactivate", "mia")
    assert cli("queue", "extend", 1).code == 0


def test_the_advice_moves_on_to_the_sample_that_replaces_a_stranded_one(team, visit):
    run = team.run(size=2000)
    team.queue(sample=20)
    deactivate(team, visit, "mia")
    second = team.queue(sample=20, reviewers=["max"])
    step = team.gate(run, POLICY).rules[0].next_step
    assert (step.action, step.queue_id) == ("label", second.id)


def test_the_quota_of_someone_deactivated_pays_for_no_round(team, visit, cli):
    team.run(size=200)
    queue = team.queue(sample=10, reviewers=["mia", "max"], per_annotator_quota={"default": 12})
    team.label(queue, "max", "pass")
    deactivate(team, visit, "mia")
    assert cli("queue", "extend", 1).code == 2


@pytest.fixture
def half_done(team):
    team.run()
    queue = team.queue(sample=10)
    team.label(queue, "mia", "pass", only=[item.case_key for item in team.items(queue)[:4]])
    return queue


AT_WORST = "6 of its 10 cases will have no value, and will count at the worst"


def is_open(team, queue):
    team.session.refresh(queue)
    return queue.is_open


def test_the_page_says_what_closing_costs_and_asks(team, visit, half_done):
    olive = visit("olive")
    asked = olive.post("/queues/1/close")
    assert is_open(team, half_done)
    assert AT_WORST in text_of(olive.get(asked.location))
    olive.post("/queues/1/close", confirmed="yes")
    assert not is_open(team, half_done)


def test_the_api_says_it_beforehand_and_on_closing(team, api, half_done):
    effects = api("GET", "/queues/1/close").json["effects"]
    assert AT_WORST in " ".join(effects) and is_open(team, half_done)
    closed = api("POST", "/queues/1/close").json
    assert (closed["status"], closed["effects"]) == ("closed", effects)


def test_the_command_asks_at_a_terminal_and_never_in_a_script(team, cli, half_done, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    with monkeypatch.context() as patched:
        patched.setattr("io.StringIO", Terminal)
        declined = cli("queue", "close", 1, stdin="n\n")
    assert declined.code == 2 and AT_WORST in declined.err and is_open(team, half_done)
    scripted = cli("queue", "close", 1)
    assert scripted.code == 0 and AT_WORST in scripted.err and not is_open(team, half_done)


def test_a_blind_admin_learns_nothing_of_other_peoples_answers_by_asking_to_close(team, visit):
    team.run()
    queue = team.queue(sample=10, reviewers=["mia", "max", "adam"], num_annotators_per_item=3)
    team.label(queue, "mia", "pass")
    team.label(queue, "max", "fail")
    assert "10 split cases" in visit("olive").get("/queues/1/close").text
    assert "split" not in text_of(visit("adam").get("/queues/1/close"))
