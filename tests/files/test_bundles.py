import json
import zipfile

import pytest

from secondread.app.files import sources
from secondread.app.files.bundles import RunFile, folder_of, packed
from secondread.app.files.import_options import ImportOptions

# The smallest GIF: one transparent pixel.
GIF = bytes.fromhex(
    "47494638396101000100800000000000ffffff21f90401000000002c00000000010001000002024401003b"
)


@pytest.mark.parametrize("last_input", ["a question", "dot.gif"])
def test_json_array_on_one_line_longer_than_a_record_may_be_is_sent(
    tmp_path, monkeypatch, last_input
):
    monkeypatch.setattr(sources, "MAX_RECORD_CHARACTERS", 500)
    inputs = [*(f"question {number}" for number in range(50)), last_input]
    path = tmp_path / "run.json"
    path.write_text(json.dumps([{"id": one, "input": one, "output": "yes"} for one in inputs]))
    (tmp_path / "dot.gif").write_bytes(GIF)

    with path.open("rb") as stream:
        file = RunFile(stream, path.name, folder_of(path))
        with packed(file, ImportOptions()) as sent:
            if last_input == "dot.gif":
                assert zipfile.ZipFile(sent.stream).namelist() == ["dot.gif", "run.json"]
            else:
                assert sent is file
