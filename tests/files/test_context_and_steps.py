import csv
import io
import json

import pytest

from secondread.app.errors import Refusal
from secondread.app.files.run_columns import guess_mapping
from secondread.app.files.runs import ImportOptions, read_runs
from secondread.app.runs.queries import find_run

PASSAGES = [{"id": "kb-7", "title": "Returns", "text": "30 days."}, {"text": "It's free."}]
STEPS = [{"tool": "find", "arguments": {"id": 7}, "result": None, "error": "Timed out"}]


def read(fields, name="run.jsonl", **options):
    record = {"id": "a", "input": "q", "output": "a", **fields}
    text = io.StringIO()
    if name.endswith(".csv"):
        csv.writer(text).writerows([record, record.values()])
    else:
        json.dump(record, text)
    [run] = read_runs(io.BytesIO(text.getvalue().encode()), name, ImportOptions(**options))
    [case] = run.cases
    return case, run.notes


@pytest.mark.parametrize(
    ("name", "write"), [("run.jsonl", list), ("run.csv", json.dumps), ("run.csv", repr)]
)
def test_they_read_the_same_from_json_and_from_cells(name, write):
    case, _ = read({"Context": write(PASSAGES), "steps": write(STEPS)}, name)
    assert (case.context, case.steps, case.metadata) == (PASSAGES, STEPS, {})


@pytest.mark.parametrize("text", ["[1] Returns take 30 days.", "['one' 'two']", "[1, 2]"])
def test_a_cell_that_is_no_list_of_passages_is_one_passage(text):
    assert read({"context": text}, "run.csv")[0].context == [{"text": text}]


def test_other_tools_names_are_understood_and_what_is_left_out_is_said():
    documents = [{"page_content": "30 days.", "metadata": {"source": "faq.md", "score": 0.9}}]
    calls = [{"function": {"name": "find", "arguments": '{"id": 7}'}}]
    mapping = {"context": "docs", "steps": "calls"}
    case, notes = read({"docs": documents, "calls": calls}, mapping=mapping)
    assert case.context == [{"title": "faq.md", "text": "30 days."}]
    assert case.steps == [{"tool": "find", "arguments": {"id": 7}, "result": None}]
    assert notes == ["Left out of passages and steps: 'score'."]


def test_steps_may_be_text_in_json_too():
    mapping = {"steps": "tool_calls"}
    assert read({"steps": json.dumps(STEPS)})[0].steps == STEPS
    assert read({"tool_calls": repr(STEPS)}, mapping=mapping)[0].steps == STEPS
    assert read({"tool_calls": "None"}, mapping=mapping)[0].steps is None
    with pytest.raises(Refusal, match="not a whole JSON object"):
        read({"tool_calls": json.dumps(STEPS)[:20]}, mapping=mapping)


def test_namesakes_stay_metadata_unless_mapped():
    fields = {"context": 4096, "steps": ["Chop.", "Fry."]}
    case, _ = read(fields)
    assert (case.context, case.steps, case.metadata) == (None, None, fields)
    case, _ = read({"context": "web"}, mapping={"metadata.context": "context"})
    assert (case.context, case.metadata) == (None, {"context": "web"})
    with pytest.raises(Refusal, match="each step must name its tool"):
        read(fields, mapping={"steps": "steps"})


def test_questions_on_one_passage_can_be_grouped_by_it(cli, team, tmp_path):
    rows = "".join(f"{n},Question {n},Yes,Passage {n // 2}\n" for n in range(4))
    (tmp_path / "run.csv").write_text("id,input,output,context\n" + rows)
    assert cli("import", "run.csv", "--run", "v1", "--group", "context").code == 0
    assert find_run(team.session, team.project, "v1").group_count == 2


def test_a_preview_proposes_passages_and_not_a_count_of_steps():
    row = {"contexts": "['30 days.']", "steps": "4"}
    assert guess_mapping(list(row), [row]) == {"context": "contexts"}
