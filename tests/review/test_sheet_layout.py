from openpyxl import load_workbook

from secondread.app.files.records import CaseRecord


def test_rows_are_tall_enough_to_read_and_the_value_is_beside_the_answer(team, cli, tmp_path):
    passages = [{"text": "Thirty days."}]
    short = CaseRecord("short", "When?", "Now.")
    lines = CaseRecord("lines", "How?", "One\nTwo\nThree\nFour", context=passages)
    team.store("v1", [short, lines, CaseRecord("long", "Why?", "word " * 3000)])
    queue = team.queue(sample=3, vendor_annotators=["kim"])
    assert cli("queue", "sheet", queue.id, "-o", tmp_path / "out.xlsx").code == 0
    sheet = load_workbook(tmp_path / "out.xlsx")["Cases"]
    heights = {cell.value: sheet.row_dimensions[cell.row].height for cell in sheet["A"][1:]}
    assert heights == {"short": 15, "lines": 60, "long": 409}
    assert [cell.value for cell in sheet[1]][4:] == ["answer", "value", "note", "context", "row_id"]
