import csv
import io
import json
import zipfile

import pytest

from secondread.app.errors import Refusal
from secondread.app.files.runs import read_runs

TRACE = {
    "id": "t1",
    "timestamp": "2026-03-01T10:00:00.000Z",
    "name": "support",
    "sessionId": "chat-1",
    "tags": ["shop"],
    "bookmarked": False,
    "public": False,
    "input": '{"question": "Where is order 7?"}',
    "output": '"It was sent."',
    "metadata": {"language": "en"},
}


def observation(name, kind, second, parent="support", **more):
    start = f"2026-03-01 10:00:0{second}.000000"
    row = {"id": name, "trace_id": "t1", "type": kind, "name": name, "start_time": start}
    return row | {"parent_observation_id": parent, "input": "", "output": ""} | more


def score(name, source, value, **more):
    row = {"id": f"{name} {source} {value}", "trace_id": "t1", "name": name, "source": source}
    return row | {"data_type": "BOOLEAN", "value": value} | more


OBSERVATIONS = [
    observation("support", "AGENT", 0, parent="", input="Where is order 7?", output="It was sent."),
    observation("search", "RETRIEVER", 1, output='[{"id": "kb-7", "text": "Orders ship daily."}]'),
    observation("find", "TOOL", 2, input='{"id": 7}', level="ERROR", status_message="Timed out"),
    observation("write", "GENERATION", 3, output='{"role": "assistant", "content": "Sent."}'),
]


def lines(rows):
    return "\n".join(map(json.dumps, rows))


def run_of(text, filename="export.jsonl"):
    [run] = read_runs(io.BytesIO(text.encode()), filename)
    return run


def as_csv(row):
    file = io.StringIO()
    cells = [one if isinstance(one, str) else json.dumps(one) for one in row.values()]
    csv.writer(file).writerows([row, cells])
    return file.getvalue()


@pytest.mark.parametrize("filename", ["t.json", "t.jsonl", "t.csv", "page.json"])
def test_a_table_of_traces_has_its_scores_in_columns(filename):
    row = TRACE | {"Helpful": [0.8], "safe": ["True"], "tone": ["warm"], "unused": None}
    texts = {"t.json": json.dumps([row]), "t.jsonl": lines([row]), "t.csv": as_csv(row)}
    run = run_of(texts.get(filename) or json.dumps({"data": [row], "meta": {}}), filename)
    [case] = run.cases
    assert (case.input, case.output) == ({"question": "Where is order 7?"}, "It was sent.")
    assert {name: one.value for name, one in case.scores.items()} == {"helpful": 0.8, "safe": True}
    assert not any(one.deterministic for one in case.scores.values())
    assert case.metadata == {
        "language": "en",
        "session_id": "chat-1",
        "tags": ["shop"],
        "tone": "warm",
    }
    assert "kept as metadata" in " ".join(run.notes)


@pytest.mark.parametrize("traces", [[], [TRACE]])
def test_observations_give_the_context_and_steps(traces):
    [case] = run_of(lines([*traces, *OBSERVATIONS])).cases
    assert (case.id, case.output) == ("t1", "It was sent.")
    assert case.context == [{"id": "kb-7", "text": "Orders ship daily."}]
    assert case.steps == [
        {"tool": "find", "arguments": {"id": 7}, "result": None, "error": "Timed out"}
    ]


def test_scores_are_told_apart_by_who_gave_them_and_what_they_rate():
    scores = [
        score("ok", "EVAL", 1),
        score("ok", "ANNOTATION", 0),
        score("ok", "EVAL", 0, observation_id="search"),
        score("brief", "API", 1),
        score("brief", "API", 0),
        score("tone", "EVAL", 1, data_type="CATEGORICAL", string_value="fail"),
        score("elsewhere", "API", 1, trace_id="t2"),
    ]
    run = run_of(json.dumps({"observations": OBSERVATIONS, "scores": scores}), "trace-t1.json")
    given = run.cases[0].scores
    values = {"ok": 1, "ok_human": 0, "search.ok": 0, "brief": None, "tone": False}
    assert {name: one.value for name, one in given.items()} == values
    assert not any(one.deterministic for one in given.values())
    assert given["ok_human"].judge == "annotators"
    assert "Left out: 1 score of a session" in " ".join(run.notes)


def test_scores_need_their_traces_which_a_zip_can_bring(team, cli, tmp_path):
    scores = lines([score("ok", "EVAL", 1)])
    with pytest.raises(Refusal, match="not the traces that they rate"):
        run_of(scores)
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("scores/1.jsonl", scores)
        archive.writestr("scores/2.jsonl", "")
        archive.writestr("traces/1.csv", as_csv(TRACE))
    assert "ok: 1 pass, 0 fail" in cli("import", "export.zip", "--run", "v1").out
