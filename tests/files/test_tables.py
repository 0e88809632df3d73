import io
import subprocess

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondread.app.errors import Refusal
from secondread.app.files.cells import KnownIds, parse_number, parse_verdict
from secondread.app.files.table_writer import Layout, write_rows
from secondread.app.files.tables import read_table
from secondread.app.files.workbook_writer import CUT_MARK
from tests.support import servers

COLUMNS = ["case_id", "value"]


def read(content, filename="sheet.csv", **options):
    content = content.encode() if isinstance(content, str) else content
    table = read_table(io.BytesIO(content), filename, expect=COLUMNS, **options)
    return [(row.number, row["case_id"], row["value"]) for row in table.rows]


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def written(file_format, rows, layout=None):
    stream = io.BytesIO()
    write_rows(stream, file_format, COLUMNS, rows, layout)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("\ufeffcase_id,value\r\né,pass\r\n", 2),
        ("sep=;\nCase ID; VALUE \n é ; pass\n", 2),
        ("value\tnote\tcase_id\npass\ta, b\té", 2),
        ("Labels, March\n\ncase_id;value;;\n;;;\né;pass;;\n\n", 5),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text, number):
    assert read(text) == [(number, "é", "pass")]


@pytest.mark.parametrize(
    ("content", "filename", "cause"),
    [
        ('case_id,value\na,"pass\nb,fail\n', "s.csv", "row 2: a quote is not closed"),
        ("case_id,value\na,1,5\nb,2,5\n", "s.csv", "(?s)row 2: has 3 cells.*row 3: has 3"),
        ("case_id,value,Value\na,1,2\n", "s.csv", "columns 2 and 3 are both named"),
        ("case_id,value\né,1\n".encode("cp1252"), "s.csv", "line 2: this is not UTF-8"),
        ("case_id,value\n".encode("utf-16-le"), "s.csv", "not UTF-8"),
        (b"\xd0\xcf\x11\xe0 old", "s.xls", "Save it as a plain .xlsx"),
        (b"PK\x03\x04", "s.ods", "OpenDocument"),
        (b"PK\x03\x04 cut short", "s.xlsx", "damaged"),
        (b"", "s.csv", "empty"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(content, filename, cause):
    with pytest.raises(Refusal, match=cause):
        read(content, filename)


def test_a_given_encoding_is_used():
    assert read("case_id,value\né,1".encode("utf-16"), encoding="utf-16") == [(2, "é", "1")]


def test_a_very_long_cell_is_read_whole():
    assert read("case_id,value\na," + "x" * 500_000)[0][2] == "x" * 500_000


def test_the_worksheet_with_the_columns_is_found():
    content = workbook(Notes=[["read", "me"]] * 9, Labels=[["Title"], COLUMNS, [7, 0.1 + 0.2]])
    assert read(content, "s.xlsx") == [(3, "7", "0.3")]


def test_rows_on_a_second_worksheet_are_not_dropped_in_silence():
    with pytest.raises(Refusal, match="'Ann', 'Bo'"):
        read(workbook(Ann=[COLUMNS, ["a", 1]], Bo=[COLUMNS, ["b", 1]]), "s.xlsx")


def test_a_formula_with_no_result_is_named_only_where_it_is_read():
    assert read(workbook(S=[[*COLUMNS, "x"], ["a", 1, "=1+1"]]), "s.xlsx") == [(2, "a", "1")]
    with pytest.raises(Refusal, match="row 2: the column 'value' holds a formula"):
        read(workbook(S=[COLUMNS, ["a", "=1+1"]]), "s.xlsx")


def test_rows_sorted_above_the_header_are_not_dropped_in_silence():
    for below in ("d,bo,fail\n", ""):
        with pytest.raises(Refusal, match="row 2 looks like data"):
            read(f"a,ann,pass\nb,ann,pass,hard\ncase_id,annotator,value,note\n{below}")
    assert read("Sent by,Ann,March\n\ncase_id,annotator,value\na,bo,1") == [(4, "a", "1")]


@pytest.mark.parametrize("file_format", ["csv", "xlsx"])
@given(text=st.text(alphabet="'=+-@\",;<&_x0D17 \né😀").map(str.strip))
def test_written_text_reads_back_the_same(file_format, text):
    assert read(written(file_format, [["a", text]]), f"s.{file_format}") == [(2, "a", text)]


def test_formulas_and_escapes_stay_text():
    rows = [["=1+1", "\x1b[2J"]]
    assert written("csv", rows).decode("utf-8-sig").splitlines()[1] == "'=1+1,␛[2J"
    cell = openpyxl.load_workbook(io.BytesIO(written("xlsx", rows))).active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_text_too_long_for_a_cell_is_cut_with_a_mark():
    [(_, _, text)] = read(written("xlsx", [["a", "😀" * 20_000]]), "s.xlsx")
    assert text.endswith(CUT_MARK)
    assert len(text.encode("utf-16-le")) <= 2 * 32_767


def test_ids_and_layout_survive_libreoffice(tmp_path):
    ids = ["007", "1e5", "3-4", "=1+1", "12345678901234567890", "_x000D_"]
    layout = Layout(drop_downs={"value": ["pass", "fail"]}, text_sheets={"Rubric": "=Be fair"})
    (tmp_path / "s.xlsx").write_bytes(written("xlsx", [[one, None] for one in ids], layout))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["--headless", "--convert-to", "xlsx", "--outdir", "saved", "s.xlsx"]
    subprocess.run([servers.require("soffice"), profile, *convert], cwd=tmp_path, check=True)
    saved = tmp_path / "saved" / "s.xlsx"
    assert [case for _, case, _ in read(saved.read_bytes(), "s.xlsx")] == ids
    book = openpyxl.load_workbook(saved)
    # Without a window LibreOffice saves no view, so the frozen header is checked as written.
    assert openpyxl.load_workbook(tmp_path / "s.xlsx").active.freeze_panes == "A2"
    assert book.active.data_validations.dataValidation[0].formula1 == '"pass,fail"'
    assert book["Rubric"]["A1"].value == "=Be fair"


def test_verdicts_are_read_however_they_are_typed():
    assert {parse_verdict(text) for text in ["PASS ", "p", "Yes", "TRUE", "1"]} == {"pass"}
    assert {parse_verdict(text) for text in ["Can’t tell", "cant_tell", "C"]} == {"cant_tell"}
    for text in ["-1", "10", "", "maybe"]:
        with pytest.raises(ValueError, match="not pass"):
            parse_verdict(text)


def test_numbers_are_read_unless_they_are_ambiguous():
    texts = ["3,5", "0,125", "1.234,5", "1,234.5", "−2", "1E-2"]
    assert [parse_number(text) for text in texts] == [3.5, 0.125, 1234.5, 1234.5, -2, 0.01]
    for text in ["1,234", "nan", "1e999", "1_0", "1,2,3"]:
        with pytest.raises(ValueError, match=text):
            parse_number(text)


def test_an_id_that_lost_its_zeros_is_found_unless_it_could_be_two():
    assert KnownIds(["007", "8"]).find("7") == "007"
    with pytest.raises(ValueError, match="could be '007' or '07'"):
        KnownIds(["007", "07"]).find("7")
