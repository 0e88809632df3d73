import io
import json

import pytest

from secondread.app.errors import Refusal
from secondread.app.files import case_checks, json_records
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.files.runs import ImportOptions, read_runs

CASE = {"id": "q1", "input": "Why?", "output": "So."}


def cases(text, filename="run.jsonl", **options):
    [run] = read_runs(io.BytesIO(text.encode()), filename, ImportOptions(**options))
    return list(run.cases)


def lines(*changes):
    records = (CASE | {"id": f"q{number}"} | change for number, change in enumerate(changes, 1))
    return "\n".join(map(json.dumps, records))


SCORED = CASE | {"domain": "law", "scores": {"correct": {"value": "pass", "judge": "j"}}}


@pytest.mark.parametrize(
    ("filename", "text"),
    [
        ("r.jsonl", f"\ufeff\r\n{json.dumps(SCORED)}\r\n\r\n"),
        ("r.json", json.dumps([SCORED], indent=2)),
        ("r.json", json.dumps({"cases": [SCORED]})),
        ("r.csv", "ID;Input;Output;SCORE.CORRECT;JUDGE.CORRECT;domain\nq1;Why?;So.;Yes;j;law"),
    ],
)
def test_every_format_gives_the_same_case(filename, text):
    scores = {"correct": ScoreRecord(True, "j")}
    expected = CaseRecord("q1", "Why?", "So.", metadata={"domain": "law"}, scores=scores)
    assert cases(text, filename) == [expected]


def test_an_array_is_read_across_chunks(monkeypatch):
    monkeypatch.setattr(json_records, "_CHUNK", 7)
    records = [CASE | {"id": str(number), "output": 'é"]' * number} for number in range(40)]
    found = cases(json.dumps(records), "r.json")
    assert [case.output for case in found] == [record["output"] for record in records]
    with pytest.raises(Refusal, match="cut short"):
        cases(json.dumps(records)[:-1], "r.json")


def test_every_problem_is_listed_with_its_line():
    text = lines(
        {"scores": {"good": "pass", "stars": {"value": 9, "scale": [1, 5]}}},
        {"id": "q1"},
        {"id": None},
        {"input": None},
        {"output": None},
        {"scores": {"good": 3}},
        {"scores": {"good": float("inf")}},
        {"output": "a\0"},
        {"output": "\ud83d"},
        {"output": json.loads("[" * 150 + "]" * 150)},
    )
    with pytest.raises(Refusal) as refusal:
        cases(text + "\n{broken\n" + "[" * 100_000)
    causes = ["off its scale", "already used in line 1", "no id", "no input", "neither an output"]
    causes += ["pass or fail in line 1", "'inf'", "NUL", "surrogate", "nested", "JSON", "nested"]
    for line, (problem, cause) in enumerate(zip(refusal.value.problems, causes, strict=True), 1):
        assert problem.startswith(f"line {line}: ")
        assert cause in problem


def test_a_blank_cell_is_an_answer_unless_the_case_errored():
    found = cases("id,input,output,error,score.ok\na,x,,,1\nb,x,,HTTP 500,\n", "r.csv")
    assert [(case.output, case.error) for case in found] == [("", None), (None, "HTTP 500")]
    assert [case.scores["ok"].value for case in found] == [1.0, None]


def test_columns_are_mapped_by_name_or_path():
    text = json.dumps({"n": 1, "q": "Why?", "reply": {"text": "So."}, "input": "x", "g": "3,5"})
    mapping = {"id": "n", "input": "Q", "output": "reply.text", "score.stars": "g"}
    [case] = cases(text, mapping=mapping, scales={"stars": (1, 5)})
    assert (case.id, case.input, case.output, case.metadata["input"]) == ("1", "Why?", "So.", "x")
    assert case.scores == {"stars": ScoreRecord(3.5, scale=(1, 5))}


def test_unknown_columns_get_a_proposed_mapping():
    with pytest.raises(Refusal, match="--map id=qid --map input=question --map output=answer"):
        cases("qid,question,answer\n1,a,error\n", "r.csv")


def test_a_data_set_needs_no_answers():
    with pytest.raises(Refusal, match="--dataset"):
        cases("id,input\n1,a\n", "r.csv")
    assert cases("id,input\n1,a\n", "r.csv", dataset=True) == [CaseRecord("1", "a")]


def test_an_option_for_a_criterion_that_no_case_has_is_refused():
    with pytest.raises(Refusal, match="no case has a score 'corect'"):
        cases(json.dumps(SCORED), deterministic=["corect"])


@pytest.mark.parametrize(("text", "name"), [("[]", "r.json"), ("id,input,output\n", "r.csv")])
def test_a_file_with_no_cases_is_refused(text, name):
    with pytest.raises(Refusal, match="nothing to import"):
        cases(text, name)


def test_too_many_cases_are_refused(monkeypatch):
    monkeypatch.setattr(case_checks, "MAX_CASES", 2)
    with pytest.raises(Refusal, match="limit of a million"):
        cases(lines({}, {}, {}))


def test_a_row_that_stops_before_its_answer_is_not_an_empty_answer():
    assert cases("id,input,output,score.good\na,Why?,So.\n", "r.csv")[0].output == "So."
    with pytest.raises(Refusal, match="row 3: has neither an output nor an error"):
        cases("id,input,output\na,Why?,So.\nb,Wh", "r.csv")


def test_pandas_blanks_are_neither_errors_nor_answers():
    found = cases(lines({"error": float("nan")}, {"error": "None"}))
    assert [case.error for case in found] == [None, None]
    with pytest.raises(Refusal, match="neither an output nor an error"):
        cases(lines({"output": float("nan")}))


def test_a_long_whole_number_is_not_rounded_in_silence():
    with pytest.raises(Refusal, match="Put it in quotes"):
        cases(lines({"output": 10**30 + 1}))


def test_a_judges_column_finds_its_score_in_any_letter_case():
    [case] = cases("id,input,output,judge.correct,score.Correct\na,Why?,So.,j,pass", "r.csv")
    assert (case.scores, case.metadata) == ({"Correct": ScoreRecord(True, "j")}, {})


@pytest.mark.parametrize("word", ["nan", "NaN", "NULL", "N/A", "#N/A", "<NA>", "None", "-", "\\N"])
def test_every_word_for_no_value_is_a_missing_score(word):
    found = cases(f"id,input,output,score.ok\n1,a,x,1.0\n2,b,y,{word}\n", "r.csv")
    assert [case.scores["ok"].value for case in found] == [1.0, None]


def test_a_score_that_python_wrote_as_nan_is_missing():
    assert cases(lines({"scores": {"ok": float("nan")}}))[0].scores["ok"].value is None
