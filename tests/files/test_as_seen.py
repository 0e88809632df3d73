"""Files that could be read in more than one way give what the person saw, or a question."""

import io
import json
from datetime import datetime

import openpyxl
import pytest

from secondread.app.errors import Refusal
from secondread.app.files import sources
from secondread.app.files.ambiguity import Ambiguity
from secondread.app.files.number_formats import shown_moment, shown_number
from secondread.app.files.runs import ImportOptions, read_runs
from tests.files.test_tables import workbook

HEADER = ["id", "input", "output", "score.ok"]
TWO = [{"id": 1, "input": "a", "output": "x"}, {"id": 2, "input": "b", "output": "y"}]


def read(content, filename="r.csv", **options):
    content = content.encode() if isinstance(content, str) else content
    [run] = read_runs(io.BytesIO(content), filename, ImportOptions(**options))
    run.cases = list(run.cases)
    return run


def outputs(*given, **options):
    return [case.output for case in read(*given, **options).cases]


def sheet(rows, merged=(), **formats):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell, code in formats.items():
        book.active[cell].number_format = code
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_a_stray_quote_does_not_swallow_rows(separator):
    text = 'id|input|output\n1|a|"It was late\n2|b|Blue\n3|c|It is 15"\n4|d|fine\n'
    text = text.replace("|", separator)
    with pytest.raises(Ambiguity, match=r"(?s)row 2: a quote opens.*--quotes text"):
        read(text)
    assert outputs(text, quotes="text") == ['"It was late', "Blue", 'It is 15"', "fine"]
    assert len(outputs(text, quotes="enclose")) == 2


def test_a_cell_of_several_lines_needs_no_question():
    assert outputs('id,input,output\n1,a,"Hello\nAnn, Bo, and Cy"') == ["Hello\nAnn, Bo, and Cy"]
    assert outputs('id\tinput\toutput\n1\ta\t"if x:\n\t\tgo()"') == ["if x:\n\t\tgo()"]
    assert outputs('id\tinput\toutput\ta\tb\n1\tq\t"Sent.\nThanks"\tx\ty') == ["Sent.\nThanks"]


def test_an_indent_is_kept_and_stray_spaces_are_not():
    rows = ['1,a,"    x = 1\n    return x\n"', "2,a,    return x", "3,a,  Pear ", '4,a,   "b, c"']
    found = outputs("\n".join(["id,input,output", *rows]))
    assert found == ["    x = 1\n    return x\n", "    return x", "Pear", "b, c"]
    assert outputs(sheet([HEADER, [1, "a", "\treturn x"]]), "r.xlsx") == ["\treturn x"]


def test_a_cell_merged_down_stands_in_each_of_its_rows():
    rows = [["Title"], HEADER, [1, "a", "Yes", "pass"], [2, "b", None, "pass"], [3, "c", None, 0]]
    assert outputs(sheet(rows, ["A1:D1", "C3:C4"]), "r.xlsx") == ["Yes", "Yes", ""]
    with pytest.raises(Refusal, match="row 5: the column 'output' is merged with the cell B5"):
        read(sheet(rows, ["B5:C5"]), "r.xlsx")


def test_an_answer_is_as_shown_and_a_score_is_exact():
    [case] = read(sheet([HEADER, [1, "a", 0.25, 0.25]], C2="0%", D2="0.0"), "r.xlsx").cases
    assert (case.output, case.scores["ok"].value) == ("25%", 0.25)
    with pytest.raises(Refusal, match="row 2: the output holds 5 in the format"):
        read(sheet([HEADER, [1, "a", 5, 1]], C2='[>3]"many";0'), "r.xlsx")


def test_a_date_in_a_regional_format_is_a_date():
    book = sheet([HEADER, [1, "a", 45000, 1]], C2="mm-dd-yy")
    regional = io.BytesIO()
    with sources.Archive(io.BytesIO(book)) as old, sources.Archive(regional, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'numFmtId="14"', b'numFmtId="31"'))
    assert outputs(book, "r.xlsx") == outputs(regional.getvalue(), "r.xlsx") == ["2023-03-15"]


@pytest.mark.parametrize(
    ("number", "code", "shown"),
    [
        (1234.5, "$#,##0.00", "$1,234.50"),
        (-1234.5, "#,##0_);[Red](#,##0)", "(1,235)"),
        (-0.125, "0.0%", "-12.5%"),
        (-0.001, "0.00", "0.00"),
        (2.675, "0.00", "2.68"),
        (12, "#,##0.00\\ [$€-407]", "12.00 €"),
        (0, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$-"),
        (4 / 3, "# ?/?", "1 1/3"),
        (12345, "0.00E+00", "1.23E+04"),
        (3, 'General" kg"', "3 kg"),
    ],
)
def test_numbers_are_shown_by_their_format(number, code, shown):
    assert shown_number(number, code) == shown


@pytest.mark.parametrize(
    ("days", "code", "shown"),
    [
        (43894, "d-mmm", "4-Mar"),
        (43894.75, "dd/mm/yyyy h:mm AM/PM", "04/03/2020 6:00 PM"),
        (1.5, "[h]:mm", "36:00"),
        (90 / 86400, "mm:ss", "01:30"),
    ],
)
def test_dates_and_times_are_shown_by_their_format(days, code, shown):
    assert shown_moment(days, datetime(1899, 12, 30), code) == shown


def test_a_worksheet_can_be_chosen_and_the_others_are_named():
    book = workbook(Old=[HEADER, [1, "a", "x"]], New=[HEADER, [1, "a", "y"]])
    with pytest.raises(Ambiguity, match="--sheet New"):
        read(book, "r.xlsx")
    assert outputs(book, "r.xlsx", sheet="new") == ["y"]
    book = workbook(Run=[HEADER, [1, "a", "x"]], Costs=[["day", "sum"], [1, 2]])
    assert read(book, "r.xlsx").notes == ["Read the worksheet 'Run', and not 'Costs'."]


def graded(letters, **options):
    rows = (f"{number},a,x,{letter}" for number, letter in enumerate(letters))
    run = read("\n".join([",".join(HEADER), *rows]), **options)
    return [case.scores["ok"].value for case in run.cases]


@pytest.mark.parametrize("letters", ["CPNC", "CI", "C", "I" * 20_000])
def test_letters_that_inspect_also_writes_bring_a_question(letters):
    with pytest.raises(Ambiguity, match="--grades ok=inspect"):
        graded(letters)


def test_letters_are_read_as_declared_or_where_they_are_plain():
    assert graded("CPNI", grades={"ok": "inspect"}) == [1, 0.5, 0, 0]
    assert graded("CPN", grades={"ok": "verdicts"}) == graded("CPF") == [None, True, False]


def test_ids_made_from_inputs_pair_in_any_order_and_format():
    first = read("input,output\nFruit?,Pear\nTree?,Oak\nFruit?,Fig\n")
    second = read(
        '[{"input": "Tree?", "output": "Ash"}, {"input": "Fruit?", "output": ""}]', "r.json"
    )
    fruit, tree, again = (case.id for case in first.cases)
    assert [case.id for case in second.cases] == [tree, fruit]
    assert again == f"{fruit}-2"
    assert "made from the inputs" in first.notes[0]


def test_ids_are_not_made_unasked_beside_a_column_that_may_hold_them():
    text = "qid,input,output\n7,a,x\n"
    with pytest.raises(Refusal, match=r"(?s)--map id=qid.*--make-ids"):
        read(text)
    assert read(text, make_ids=True).cases[0].id.startswith("case-")


def test_an_id_can_have_several_columns():
    text = "id,turn,input,output\na/b,c,q,x\na,b/c,q,x\na,2,q,x\n"
    found = read(text, mapping={"id": "ID+turn"}).cases
    assert [case.id for case in found] == ["a\\/b/c", "a/b\\/c", "a/2"]
    assert found[2].metadata == {"id": "a", "turn": "2"}


def test_scores_off_their_scale_can_be_made_missing():
    text, scales = "id,input,output,score.q\n1,a,x,4\n2,b,y,-1\n", {"q": (1, 5)}
    with pytest.raises(Refusal, match="--off-scale-missing"):
        read(text, scales=scales)
    run = read(text, scales=scales, off_scale_missing=True)
    assert [case.scores["q"].value for case in run.cases] == [4, None]
    assert run.notes == ["q has 1 score off its scale, now missing."]


@pytest.mark.parametrize(
    "document",
    [
        {"questions": [{"name": "safe"}], "instances": TWO},
        {"name": "v1", "source": "logs", "data": TWO},
        {"id": [1, 2], "input": ["a", "b"], "output": ["x", "y"]},
        {"id": {"0": 1, "1": 2}, "input": {"0": "a", "1": "b"}, "output": {"0": "x", "1": "y"}},
        {"columns": ["id", "input", "output"], "data": [[1, "a", "x"], [2, "b", "y"]]},
        {"1": {"input": "a", "output": "x"}, "2": {"input": "b", "output": "y"}},
    ],
)
def test_cases_are_found_in_each_layout_of_json(document):
    assert read(json.dumps(document), "r.json").cases == read(json.dumps(TWO), "r.json").cases


def test_two_lists_of_cases_bring_a_question():
    text = json.dumps({"train": TWO, "test": TWO[:1]})
    with pytest.raises(Ambiguity, match="--sheet test"):
        read(text, "r.json")
    run = read(text, "r.json", sheet="test")
    assert (len(run.cases), run.notes) == (1, ["Read the list 'test', and not 'train'."])


def test_one_case_with_lists_in_it_is_one_case():
    turn = [{"role": "user", "content": "Hi"}]
    assert outputs(json.dumps({"input": turn, "output": turn}), "r.json") == [turn]


def test_promptfoos_table_is_told_from_its_export():
    with pytest.raises(Refusal, match=r"promptfoo eval -o results.json"):
        read("who,[echo] Greet {{who}}\nKim,[PASS] Hello Kim\n")


def test_a_renamed_score_keeps_its_judge():
    text = "id,input,output,score.a,judge.a,reason.a\n1,q,x,pass,j,Fine\n"
    [case] = read(text, mapping={"score.b": "score.a"}).cases
    assert (case.scores["b"].judge, case.scores["b"].reason, case.metadata) == ("j", "Fine", {})


def test_an_error_under_another_name_is_not_an_empty_answer():
    text = "id,input,output,err_msg\n1,a,x,\n2,b,,HTTP 500\n"
    with pytest.raises(Refusal, match=r"(?s)row 3 has no answer.*--map error=err_msg"):
        read(text)
    assert outputs(text, mapping={"error": "err_msg"}) == ["x", None]
    assert outputs(text, mapping={"metadata.err_msg": "err_msg"}) == ["x", ""]


@pytest.mark.parametrize("filename", ["r.csv", "r.jsonl", "r.json"])
def test_too_many_cases_are_refused_before_any_is_stored(monkeypatch, filename):
    def run_of(count):
        records = [{"id": number, "input": "{a\n\n", "output": "x"} for number in range(count)]
        texts = {
            "r.csv": "id,input,output\n" + "".join(f"{one},a,x\n\n" for one in range(count)),
            "r.jsonl": "\n\n".join(map(json.dumps, records)),
            "r.json": json.dumps(records),
        }
        return read_runs(io.BytesIO(texts[filename].encode()), filename)[0]

    monkeypatch.setattr(sources, "MAX_CASES", 2000)
    assert len(list(run_of(2000).cases)) == 2000
    with pytest.raises(Refusal, match="limit of a million cases"):
        run_of(2001)


@pytest.mark.parametrize("wrapper", ["%s", "[%s]"])
def test_a_record_of_millions_of_objects_is_refused_unparsed(wrapper):
    record = wrapper % '{"id": 1, "input": "a", "output": %s}'
    with pytest.raises(Refusal, match="a million objects and lists"):
        read(record % ("[" + "{}," * 3_000_000 + "{}]"), "r.json")
    assert outputs(record % json.dumps("{}" * 1_100_000), "r.json") == ["{}" * 1_100_000]


@pytest.mark.parametrize(
    ("text", "filename", "cause"),
    [
        ("```csv\nid,input,output\n1,a,x\n```\n", "r.csv", "code fence"),
        (f"```json\n{json.dumps(TWO)}\n```\n", "r.json", "code fence"),
        (f"// March\n{json.dumps(TWO[0])}\n", "r.jsonl", "has a comment"),
        ('{"id": 1, "input": "a", "output": "x", }\n', "r.jsonl", "comma"),
    ],
)
def test_what_came_along_in_pasting_is_named(text, filename, cause):
    with pytest.raises(Refusal, match=cause):
        read(text, filename)


def test_an_oversized_json_body_is_told_its_own_limit(team, visit):
    headers = {"Authorization": f"Bearer {team.token('adam')}"}
    for body, limit in [(b" " * 51_000_000, "is 50 MB"), (b"[" + b"{}," * 2**20, "a million")]:
        reply = visit("adam").client.post(
            "/api/v1/projects/default/queues", data=body, headers=headers
        )
        assert reply.status_code == 413
        assert limit in reply.json["error"]


def test_a_worksheet_of_too_many_cases_is_refused_before_any_is_read(monkeypatch):
    def run_of(count):
        book = openpyxl.Workbook()
        for row in (["Answers"], [], ["id", "input", "output"]):
            book.active.append(row)
        for number in range(count):
            book.active.append([number, "a", "x"])
        for row in range(count + 4, count + 20):
            book.active.cell(row, 1).number_format = "0%"
        stream = io.BytesIO()
        book.save(stream)
        return read_runs(stream, "r.xlsx")[0]

    monkeypatch.setattr(sources, "MAX_CASES", 200)
    assert len(list(run_of(200).cases)) == 200
    with pytest.raises(Refusal, match="limit of a million cases"):
        run_of(202)
