"""What an import says of the parts of a file that reviewers will not see."""

import json
from io import BytesIO

from openpyxl import Workbook
from openpyxl.drawing.image import Image

from tests.support.pictures import picture


def test_pictures_pasted_into_a_workbook_are_said_to_be_left_out(cli, team, tmp_path):
    book = Workbook()
    book.active.append(["id", "input", "output"])
    book.active.append(["a", "What is this?", "Red"])
    book.save(tmp_path / "plain.xlsx")
    book.active.add_image(Image(BytesIO(picture())), "D2")
    book.save(tmp_path / "pasted.xlsx")
    assert "Pictures" not in cli("import", tmp_path / "plain.xlsx", "--run", "v1").out
    assert "are left out" in cli("import", tmp_path / "pasted.xlsx", "--run", "v2").out


def test_column_named_like_the_context_comes_with_how_to_show_it(cli, team, tmp_path):
    path = tmp_path / "run.jsonl"
    path.write_text(json.dumps({"id": "a", "input": "q", "output": "a", "contexts": ["One."]}))
    assert "--map context=contexts" in cli("import", path, "--run", "v1").out
    assert "not see" not in cli("import", path, "--run", "v2", "--map", "context=contexts").out


def test_only_a_file_with_columns_gets_advice_on_a_column_of_scores(cli, team, tmp_path):
    path = tmp_path / "run.jsonl"
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    path.write_text(json.dumps({"messages": turns}))
    said = cli("import", path, "--run", "v1").out
    assert "no scores" in said and "column" not in said
    path.write_text(json.dumps({"id": "a", "input": "q", "output": "a"}))
    assert "score.NAME" in cli("import", path, "--run", "v2").out
