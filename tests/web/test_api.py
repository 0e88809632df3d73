import json

import pytest

from secondread.app.models import Queue
from tests.support.servers import free_port

POLICY = """
metrics: [{id: p, type: human_rate, criterion: correct}]
rules: [{id: r, metric: p, min: 0.5}]
"""


@pytest.fixture
def api(app, team):
    """Calls as an account's token, and holds each reply to what the description promises."""
    client, tokens, routes = app.test_client(), {}, app.url_map.bind("")

    def call(method, path, name="olive", status=None, **options):
        token = tokens.get(name) or tokens.setdefault(name, team.token(name))
        path = path if path.startswith("/api") else f"/api/v1{path}"
        reply = client.open(
            path, method=method, headers={"Authorization": f"Bearer {token}"}, **options
        )
        promised = app.view_functions[routes.match(path.split("?")[0], method)[0]].description
        assert reply.status_code == (status or promised.status), reply.text
        if promised.gives and not status:
            promised.gives.model_validate_json(reply.data, extra="forbid")
        return reply.json if reply.is_json else reply.text

    return call


def test_description_lists_every_api_route_with_references_that_resolve(app):
    description = app.test_client().get("/api/v1/openapi.json").json
    routes = [rule for rule in app.url_map.iter_rules() if rule.rule.startswith("/api/")]
    operations = [one for path in description["paths"].values() for one in path.values()]
    assert len({one["operationId"] for one in operations}) == sum(
        len(rule.methods - {"HEAD", "OPTIONS"}) for rule in routes
    )
    gate = description["paths"]["/api/v1/projects/{project}/runs/{run}/gate"]["get"]
    assert gate["responses"]["200"]["content"]["application/json"]["schema"]["$ref"].endswith(
        "/Gate"
    )
    named = {
        part.split('"')[0] for part in json.dumps(description).split("#/components/schemas/")[1:]
    }
    assert named <= set(description["components"]["schemas"])


def test_queue_is_opened_labelled_and_decided_through_the_api(team, api):
    team.run(size=30, errors=(1,))
    (run,) = api("GET", "/projects/default/runs")["runs"]
    assert run["criteria"][0]["counts"] == {
        "total": 30,
        "eligible": 30,
        "observed": 29,
        "missing": 1,
    }
    failed = api("GET", "/projects/default/runs/v1/cases?show=fail")["cases"]
    assert [case["id"] for case in failed] == [f"c{n}" for n in range(0, 30, 4)]

    spec = {
        "run": "v1",
        "criterion": "correct",
        "sample": 20,
        "draw": "uniform",
        "reviewers": ["mia"],
    }
    queue = f"/queues/{api('POST', '/projects/default/queues', json=spec)['id']}"
    work = api("POST", f"{queue}/next", "mia")
    assert (work["case"]["judged"], len(work["case"]["answers"])) == ([], 1)
    first = {"item": work["case"]["item"], "value": "fail"}
    api("POST", f"{queue}/labels", "mia", json=first)
    api("POST", f"{queue}/labels", "mia", 409, json=first)
    work = api("POST", f"{queue}/undo", "mia")
    while not work["done"]:
        work = api(
            "POST", f"{queue}/labels", "mia", json={"item": work["case"]["item"], "value": True}
        )

    statuses = [label["status"] for label in api("GET", f"{queue}/labels")["labels"]]
    assert statuses == ["taken back"] + ["standing"] * 20
    assert api("GET", f"{queue}/export/values.csv").count("settled") == 20
    assert api("GET", f"{queue}/agreement")["questions"][0]["labels"] == 20
    assert api("GET", "/projects/default/runs/v1/judges/correct")["checks"]
    api("GET", "/projects/default/runs/v1/gate", status=404)
    api("PUT", "/projects/default/policies/release", json={"policy": POLICY})
    assert api("GET", "/projects/default/runs/v1/gate")["decision"] == "PASS"
    assert api("GET", "/projects/default/overview")["runs"][0]["decision"] == "PASS"
    assert api("GET", "/projects/default/runs/v1/judges")["versions"]
    assert api("POST", f"{queue}/extend", json={"round": 2})["cases"] == 29
    assert api("POST", f"{queue}/close")["status"] == "closed"
    assert len(api("GET", "/projects/default/queues")["queues"]) == 1


def test_labels_come_in_pages_that_miss_and_repeat_none(team, api, monkeypatch):
    monkeypatch.setattr("secondread.app.web.api.queues.LABELS_A_PAGE", 8)
    team.run()
    stored = team.label(team.queue(), "mia", "pass")
    listed, address = [], "/queues/1/labels"
    while address:
        page = api("GET", address)
        listed, address = listed + page["labels"], page["next"]
    assert [label["label_id"] for label in listed] == [label.id for label in stored]


def test_answers_to_several_questions_are_given_by_name(team, api):
    team.run()
    questions = [
        {"name": "stars", "type": "score", "scale": [1, 5]},
        {"name": "tags", "type": "multi_choice", "labels": ["a", "b"]},
        {"name": "marks", "type": "span", "labels": ["x"]},
    ]
    queue = team.queue(kind="annotation", questions=questions)
    item = api("POST", "/queues/1/next", "mia")["case"]["item"]
    value = {"stars": 4, "tags": ["b"], "marks": [{"start": 0, "end": 6, "label": "x"}]}
    api("POST", "/queues/1/labels", "mia", 422, json={"item": item, "value": 4})
    api("POST", "/queues/1/labels", "mia", 422, json={"item": item, "value": {**value, "stars": 6}})
    api("POST", "/queues/1/labels", "mia", json={"item": item, "value": value})
    answers = team.labels(queue)[0].answers
    assert (answers["stars"], answers["tags"], answers["marks"][0]["text"]) == (4, ["b"], "Answer")


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b'{"run": "v1", "criterion": "a\\u0000", "reviewers": ["mia"]}']
)
def test_malformed_body_is_refused_with_its_cause(team, api, body):
    team.run()
    refused = api("POST", "/projects/default/queues", status=422, data=body)
    assert refused["exit_code"] == 2


def test_session_cookie_can_read_the_api_but_not_write(team, visit):
    assert visit("olive").get("/api/v1/projects").status_code == 200
    assert visit("olive").client.post("/api/v1/projects", json={"name": "x"}).status_code == 401


def test_ci_job_imports_opens_and_decides_on_a_remote_workspace(
    team, server, cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("SECONDREAD_TOKEN", team.token())
    monkeypatch.setenv("SECONDREAD_HOME", str(tmp_path / "elsewhere"))
    remote = ("--server", server.url)
    rows = "".join(f"c{n};Question {n};Answer {n};pass\n" for n in range(20))
    (tmp_path / "run.csv").write_text(f"id;input;reply;score.correct\n{rows}")
    (tmp_path / "queue.yaml").write_text(
        "run: ré 1\ncriterion: correct\nreviewers: [mia]\nmax_annotations_per_item: 1\n"
    )
    (tmp_path / "release.yaml").write_text(POLICY)
    (tmp_path / "compare.yaml").write_text("rules: [{id: r, metric: correct, kind: superiority}]")

    refused = cli("import", "run.csv", "--run", "ré 1", *remote)
    assert (refused.code, "output" in refused.err) == (2, True)
    for name in ("ré 1", "v0"):
        assert cli("import", "run.csv", "--run", name, "--map", "output=reply", *remote).code == 0
    refused = cli("queue", "open", "queue.yaml", "--as", "adam", *remote)
    assert (refused.code, "Leave out --as" in refused.err) == (2, True)
    opened = cli("queue", "open", "queue.yaml", "--json", *remote)
    assert "deprecated" in opened.err
    waiting = cli("gate", "ré 1", "--format", "markdown", *remote)
    assert (waiting.code, f"[See the queue](<{server.url}/queues/1>)" in waiting.out) == (3, True)
    team.label(team.session.get(Queue, json.loads(opened.out)["id"]), "mia", "pass")
    passed = cli("gate", "ré 1", "--format", "markdown", *remote)
    assert (passed.code, "| r | ✅ PASS |" in passed.out) == (0, True)
    assert cli("compare", "ré 1", "--baseline", "v0", *remote).code == 4
    assert cli("gate", "absent", *remote).code == 2
    assert cli("gate", "ré 1", "--token", "sr_wrong", *remote).code == 2
    assert cli("gate", "ré 1", "--server", f"http://127.0.0.1:{free_port()}").code == 5
    assert not (tmp_path / "elsewhere").exists()
