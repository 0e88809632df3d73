import json
from dataclasses import replace

import pytest

from secondread import Client
from secondread.app.files.images import checked_image
from secondread.app.results import data_sets
from secondread.app.runs.queries import find_run
from secondread.app.runs.stored_cases import answers_of
from tests.support.pictures import picture
from tests.support.team import number_of

RUN = "/projects/default/runs/v1"
CONFIG = """
dataset: saved/again.jsonl
system: {callable: "echo:answer"}
"""


def ids_in(text):
    return [json.loads(line)["id"] for line in text.splitlines()]


def test_a_saved_data_set_runs_with_its_context_images_and_groups(team, cli, tmp_path):
    (tmp_path / "cat.png").write_bytes(picture())
    chat = [{"role": "user", "content": "And here? ![a cat](cat.png)"}]
    rows = [
        {"id": "007", "input": "What is it?", "image": "cat.png", "topic": "pets"},
        {"id": "b", "input": chat, "expected": {"n": 1}, "topic": "pets"},
        {"id": "c", "input": "=1+1", "context": ["One passage", "Two"], "topic": "sums"},
    ]
    lines = [json.dumps({**row, "output": "Fine"}) for row in rows]
    (tmp_path / "v1.jsonl").write_text("\n".join(lines))
    assert cli("import", "v1.jsonl", "--run", "v1", "--group", "topic").code == 0
    (tmp_path / "saved").mkdir()
    assert "Wrote 3 cases" in cli("cases", "v1", "-o", "saved/again.jsonl").out
    (tmp_path / "cat.png").unlink()
    (tmp_path / "echo.py").write_text("def answer(message):\n    return 'Fine'\n")
    (tmp_path / "secondread.yaml").write_text(CONFIG)
    ran = cli("run", "--run", "v2")
    assert ran.code == 0, ran.err

    runs = [find_run(team.session, team.project, name) for name in ("v1", "v2")]
    first, again = (
        {
            case.id: replace(case, metadata={})
            for case in answers_of(team.session, run, 0, None).cases
        }
        for run in runs
    )
    assert again == first
    assert checked_image(picture()).digest in again["007"].input
    assert [run.group_count for run in runs] == [2, 2]


def test_filters_queues_and_comparisons_give_the_same_cases_everywhere(
    team, cli, visit, tmp_path, monkeypatch
):
    monkeypatch.setattr(data_sets, "PAGE", 2)
    team.run("v0", judge=lambda n: n > 5)
    team.run()
    queue = team.queue(kind="flagged", cases=["c1", "c2", "c4", "c8", "c9"])
    team.label(queue, "mia", lambda key: "fail" if number_of(key) < 5 else "pass")
    olive = visit("olive")
    headers = {"Authorization": f"Bearer {team.token()}"}
    file = tmp_path / "cases.jsonl"
    for query, numbers in [
        ({"people": "fail", "criterion": "correct"}, [1, 2, 4]),
        ({"people": "differ"}, [1, 2, 8]),
        ({"queue": str(queue.id)}, [1, 2, 4, 8, 9]),
        ({"baseline": "v0"}, [1, 2, 3, 5, 8, 12, 16]),
        ({"baseline": "v0", "between": "judge_and_people", "people": "pass"}, [8]),
    ]:
        flags = [word for name, value in query.items() for word in (f"--{name}", value)]
        assert cli("cases", "v1", *flags, "-o", str(file)).code == 0
        assert ids_in(file.read_text()) == [f"c{n}" for n in numbers]
        assert olive.get(f"{RUN}/dataset.jsonl", query_string=query).data == file.read_bytes()
        page = olive.get(f"/api/v1{RUN}/dataset", query_string=query, headers=headers).json
        rows = page["cases"]
        while page["next"]:
            page = olive.get(page["next"], headers=headers).json
            rows += page["cases"]
        assert rows == list(map(json.loads, file.read_text().splitlines()))

    kept = file.read_bytes()
    assert "No case matches" in cli("cases", "v1", "--text", "zebra", "-o", str(file)).err
    mistyped = cli("cases", "v1", "--people", "fail", "--criterion", "corect", "-o", str(file))
    assert "They have on: correct" in mistyped.err
    assert file.read_bytes() == kept


@pytest.mark.databases("sqlite", "postgresql")
def test_a_verdict_on_one_of_a_pair_is_peoples_verdict(team, visit):
    team.run("v0", judge=None)
    team.run(judge=None)
    team.run("other", judge=None)
    keys = ["c0", "c1", "c2", "c3", "c4"]
    queue = team.queue(kind="flagged", baseline="v0", question="paired_verdict", cases=keys)
    given = ["pass pass", "pass fail", "fail pass", "fail fail"]

    def answer(key):
        return dict(zip(("baseline", "candidate"), given[number_of(key)].split(), strict=True))

    team.label(queue, "mia", answer, only=keys[:4])
    olive = visit("olive")

    def saved(run, people):
        query = {"people": people, "criterion": "correct"}
        return olive.get(f"/projects/default/runs/{run}/dataset.jsonl", query_string=query)

    assert ids_in(saved("v1", "fail").text) == ["c1", "c3"]
    assert ids_in(saved("v1", "pass").text) == ["c0", "c2"]
    assert ids_in(saved("v0", "fail").text) == ["c2", "c3"]
    assert "asked for no verdict" in saved("other", "fail").text


def test_an_export_can_hold_the_cases_content(team, visit):
    team.run("v0")
    team.run()
    queue = team.queue(baseline="v0", sample=5)
    reply = visit("olive").get(f"/queues/{queue.id}/export/values.jsonl?content=true")
    rows = list(map(json.loads, reply.text.splitlines()))
    assert len(rows) == 5
    for row in rows:
        n = number_of(row["case_id"])
        content = (row["input"], row["output"], row["baseline_output"])
        assert content == (f"Question {n}", f"Answer {n} of v1", f"Answer {n} of v0")


def test_an_erased_case_is_in_no_data_set(team, cli, tmp_path):
    team.run()
    assert cli("erase", "--matching", "Question 17", "--yes").code == 0
    assert cli("cases", "v1", "-o", "kept.jsonl").code == 0
    assert ids_in((tmp_path / "kept.jsonl").read_text()) == [f"c{n}" for n in range(20) if n != 17]


def test_a_server_answers_as_the_local_workspace_does(team, server, cli, tmp_path):
    team.run(size=data_sets.PAGE + 5)
    assert cli("cases", "v1", "-o", "local.jsonl").code == 0
    remote = cli(
        "cases", "v1", "-o", "remote.jsonl", "--server", server.url, "--token", team.token()
    )
    assert f"Wrote {data_sets.PAGE + 5} cases" in remote.out
    assert (tmp_path / "remote.jsonl").read_bytes() == (tmp_path / "local.jsonl").read_bytes()

    team.policy("rules: [{id: good, metric: correct, min: 0.5}]")
    team.label(team.queue(sample=30), "mia", lambda key: "pass" if number_of(key) % 4 else "fail")
    failed = [row["id"] for row in Client(server.url, team.token()).data_set("v1", people="fail")]
    assert failed
    assert not any(number_of(key) % 4 for key in failed)
    there = ("--server", server.url, "--token", team.token())
    assert "2  Rude" in cli("reasons", "list", "Wrong", "Rude", *there).out
    assert "to 1 case" in cli("reasons", "add", "v1", "Rude", failed[0], *there).out
    for command, word in [
        (("reasons", "list"), "Wrong"),
        (("reasons", "show", "v1"), "Rude"),
        (("reasons", "show", "v1", "--field", "domain", "--value", "a", "--json"), "Rude"),
        (("overview",), "PASS"),
        (("judges", "v1"), "Fails caught"),
    ]:
        remote = cli(*command, *there)
        assert word in remote.out, remote.err
        assert remote.out == cli(*command).out
