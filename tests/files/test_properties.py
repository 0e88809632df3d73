"""What is written reads back, and whatever else arrives is read or refused, but never crashes."""

import csv
import io
import json
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondread.app.errors import Refusal
from secondread.app.files.cells import KnownIds, parse_number, parse_verdict
from secondread.app.files.ratings import read_ratings
from secondread.app.files.runs import TOOLS, ImportOptions, read_runs
from secondread.app.files.tables import SEPARATORS, read_table
from secondread.app.questions import Shown
from secondread.app.queues.settings import settings_of
from secondread.app.review.sheets.columns import drop_down, read_answers
from tests.files.test_chats import ASKED, REPLY, WORK
from tests.files.test_langfuse import OBSERVATIONS, TRACE, score
from tests.files.test_tables import COLUMNS, read, workbook
from tests.files.test_tool_exports import inspect_sample, promptfoo_result


def made_of(*pieces, most=30):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


CELLS = made_of(*'ab1,;|"\t\n é😀', most=6).map(str.strip)
NEAR_NUMBERS = made_of(*"0019.,+-−eE '\xa0３²_", "999", "inf", most=8)
KEYS = ["id", "input", "output", "error", "scores", "score.a", "judge.A", "value", "scale", "role"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "pass", "1:5"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=6,
)


def read_every_way(content, filename, tool=None):
    with suppress(Refusal):
        for run in read_runs(io.BytesIO(content), filename, ImportOptions(tool=tool)):
            list(run.cases)
    with suppress(Refusal):
        read_ratings(io.BytesIO(content), filename)


@given(
    rows=st.lists(st.tuples(CELLS.filter(bool), CELLS), min_size=1, max_size=5),
    separator=st.sampled_from(SEPARATORS),
    ending=st.sampled_from(["\n", "\r\n"]),
    top=st.sampled_from(["", "\ufeff", "Labels\n", "Labels, March\n\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_table_reads_the_same_in_any_dialect(rows, separator, ending, top, quoting):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([COLUMNS, *rows])
    assert [row[1:] for row in read(top + text.getvalue())] == rows


@given(
    header=st.sampled_from(["", "id,input,output,score.a\n", "item;ann;bo\n", "id,rater,value\n"]),
    body=made_of(*",;\n\"'\0\r1{[", "id", "pass", "1,5", "Total", "sep=;", "\udcff"),
    filename=st.sampled_from(["f.csv", "f.json", "f.jsonl", "f.xlsx", "f"]),
)
def test_no_text_crashes_a_reader(header, body, filename):
    read_every_way((header + body).encode(errors="surrogateescape"), filename)


@given(CELLS | st.booleans() | st.integers(-(10**14), 10**14) | st.dates() | st.floats(-1e9, 1e9))
def test_a_workbooks_cell_reads_as_it_is_shown(value):
    [(_, _, text)] = read(workbook(S=[COLUMNS, ["a", value]]), "s.xlsx")
    if isinstance(value, float):
        assert parse_number(text) == pytest.approx(value, rel=1e-14)
    elif getattr(value, "year", 2000) > 1900:
        assert text == (str(value).lower() if isinstance(value, bool) else str(value))


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", 'r="A2"', 'r="B2"', 'r="ZZZZ2"', 'r="2"']),
            st.sampled_from(["", 't="s"', 't="b"', 't="e"', 't="d"', 't="str"', 's="99"', 's="x"']),
            st.sampled_from(["", "<f>1</f>", "<is><t>_x0000_</t></is>", "<row/>", "<si/>", "<v>"])
            | NEAR_NUMBERS.map("<v>{}</v>".format),
        ),
        max_size=3,
    )
)
def test_no_cell_of_a_workbook_crashes_the_reader(cells):
    row = "".join("<c {} {}>{}</c>".format(*cell) for cell in cells)
    stream, end = io.BytesIO(), b"</sheetData>"
    with (
        zipfile.ZipFile(io.BytesIO(workbook(S=[COLUMNS]))) as plain,
        zipfile.ZipFile(stream, "w") as changed,
    ):
        for name in plain.namelist():
            changed.writestr(
                name, plain.read(name).replace(end, f"<row>{row}</row>".encode() + end)
            )
    with suppress(Refusal):
        table = read_table(stream, "s.xlsx", expect=COLUMNS)
        assert all(type(cell) is str for row in table.rows for cell in row.cells)


@given(st.lists(st.dictionaries(st.sampled_from(KEYS), JSON, max_size=3), max_size=3))
def test_no_record_crashes_the_run_reader(changes):
    case = {"id": "a", "input": "b", "output": "c"}
    read_every_way("\n".join(json.dumps(case | one) for one in changes).encode(), "f.jsonl")


SPAN = {
    "traceId": "a",
    "spanId": "b",
    "status": {"code": 1},
    "attributes": [
        {"key": "gen_ai.input.messages", "value": {"stringValue": json.dumps([ASKED])}},
        {"key": "output.value", "value": {"stringValue": "A"}},
    ],
}
EXPORTS = {
    "promptfoo": {"results": [promptfoo_result(0, "equals", True)], "stats": {}},
    "inspect": {"eval": {"task": "t"}, "samples": [inspect_sample(1, 1, "C")]},
    "lm-eval": {"doc_id": 0, "doc": {}, "arguments": [["Q", "a"]], "filtered_resps": ["A"], "f": 1},
    "openai-evals": {"sample_id": "a", "type": "match", "data": {"correct": True, "sampled": "A"}},
    "deepeval": {"testCases": [{"name": "t", "input": "Q", "actualOutput": "A", "success": True}]},
    "langfuse": {"trace": TRACE, "observations": OBSERVATIONS, "scores": [score("ok", "EVAL", 1)]},
    "otlp": {"resourceSpans": [{"scopeSpans": [{"spans": [SPAN]}]}]},
    "chat": {"messages": [ASKED, *WORK["openai"], *WORK["anthropic"], REPLY]},
}


@pytest.mark.parametrize("tool", TOOLS)
@given(data=st.data())
def test_no_changed_field_crashes_a_tools_reader(tool, data):
    def changed(value):
        if not (value and isinstance(value, dict | list) and data.draw(st.integers(0, 5))):
            return data.draw(JSON)
        key = data.draw(st.sampled_from(list(value if type(value) is dict else range(len(value)))))
        copy = value.copy()
        copy[key] = changed(value[key])
        return copy

    read_every_way(json.dumps(changed(EXPORTS[tool])).encode(), "f.json", tool)


@given(st.decimals(-(10**9), 10**9, places=2))
def test_a_number_reads_the_same_in_any_country(number):
    for group, point in ((",", "."), (".", ","), ("\u202f", ","), ("'", "."), ("", ",")):
        text = f"{number:,f}".translate(str.maketrans({",": group, ".": point}))
        assert parse_number(text) == float(number)


@given(NEAR_NUMBERS)
def test_text_that_is_read_as_a_number_reads_back_and_is_its_own_id(text):
    assert KnownIds([text, "other"]).find(text) == text
    with suppress(ValueError):
        assert abs(parse_number(text)) < float("inf")
        assert parse_number(repr(parse_number(text))) == parse_number(text)


@given(st.sampled_from(["pass", "fail", "cant_tell"]), st.data())
def test_case_and_spaces_never_change_a_verdict(verdict, data):
    letters = "".join(data.draw(st.sampled_from([one, one.upper()])) for one in verdict)
    spaces = made_of(" ", "\t", "\xa0", most=2)
    assert parse_verdict(data.draw(spaces) + letters + data.draw(spaces)) == verdict


LABELS = ["a", "b, c", "7", "None of these"]


@pytest.mark.parametrize(
    "question",
    [
        {"type": "verdict"},
        {"type": "score", "scale": [-2, 2]},
        {"type": "preference"},
        {"type": "paired_verdict"},
        {"type": "choice", "labels": LABELS},
        {"type": "multi_choice", "labels": LABELS},
    ],
    ids=lambda question: question["type"],
)
def test_a_sheets_cell_is_an_answer_that_a_page_could_give_or_is_refused(team, question):
    team.run("v0", size=2), team.run(size=2)
    paired = {"baseline": "v0"} if question["type"].startswith("p") else {}
    kind = "annotation" if "labels" in question else "measurement"
    asked = [{"name": "correct", **question}]
    rules = settings_of(team.queue(kind=kind, questions=asked, vendor_annotators=["Ivo"], **paired))
    offered = drop_down(rules.question) or [*LABELS, "; ".join(LABELS), "none"]

    def answer(cell, shown):
        return read_answers(rules, [cell], shown)["correct"]

    assert len({str(answer(cell, Shown())) for cell in offered}) == len(offered)

    @given(made_of(*offered, *"AB/;:pf-1 \n", most=4) | st.text(max_size=5), st.booleans())
    def check(cell, candidate_first):
        shown = Shown(candidate_first)
        try:
            found = answer(cell, shown)
        except ValueError:
            return
        assert rules.question.parse(rules.question.as_given(found, shown), shown) == found

    check()
