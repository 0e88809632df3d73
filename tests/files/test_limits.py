"""Files past a limit, each read by a process of its own whose time and memory are capped."""

import random
import struct
import subprocess
import sys

import pytest

from secondread.app.files import sources
from secondread.app.files.sources import zipfile
from tests.files.test_tables import COLUMNS, workbook

# Above what the imports take. Unpacking any of these files would need more.
MOST_BYTES, MOST_CPU_SECONDS = 100_000_000, 3
CAPPED = f"""
import resource, sys, time
import app.files.workbooks
from secondread.app.errors import Refusal
from secondread.app.files.runs import read_runs

with open("/proc/self/statm") as sizes:
    cap = int(sizes.read().split()[0]) * resource.getpagesize() + {MOST_BYTES}
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 1 + {MOST_CPU_SECONDS},) * 2)
try:
    with open(sys.argv[1], "rb") as stream:
        [list(run.cases) for run in read_runs(stream, sys.argv[1])]
except Refusal as refusal:
    print(refusal)
"""
STRINGS, SHEET = "xl/sharedStrings.xml", "xl/worksheets/sheet2.xml"
STRINGS_TYPE = (
    f'<Override PartName="/{STRINGS}" ContentType="application/vnd.openxmlformats-officedocument'
    '.spreadsheetml.sharedStrings+xml"/></Types>'
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")


def refusal_of(path):
    done = subprocess.run([sys.executable, "-c", CAPPED, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def add_bomb(archive, name, start, filler, megabytes):
    """With a picture, beside which the archive as a whole swells little."""
    archive.writestr("picture.png", random.Random(0).randbytes(1_000_000))
    with archive.open(name, "w") as part:
        part.write(start)
        for _ in range(megabytes):
            part.write(filler * (1_000_000 // len(filler)))


def workbook_with(tmp_path, name, *bomb):
    (tmp_path / "plain.xlsx").write_bytes(workbook(S=[COLUMNS]))
    with (
        zipfile.ZipFile(tmp_path / "plain.xlsx") as plain,
        zipfile.ZipFile(tmp_path / "run.xlsx", "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for other in set(plain.namelist()) - {name}:
            content = plain.read(other)
            if name == STRINGS and STRINGS.encode() not in content:
                content = content.replace(b"</Types>", STRINGS_TYPE.encode())
            archive.writestr(other, content)
        add_bomb(archive, name, *bomb)
    return tmp_path / "run.xlsx"


def inspect_log_with(tmp_path, megabytes):
    with zipfile.ZipFile(tmp_path / "log.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", '{"eval": {"task": "t"}}')
        add_bomb(archive, "samples/1.json", b"[", b"{},", megabytes)
    return tmp_path / "log.eval"


@pytest.mark.parametrize(
    ("name", "start", "filler"),
    [(STRINGS, b"<sst>", b"<si><t>ab</t></si>"), (SHEET, b"<worksheet><row>", b"<c><v>1</v></c>")],
)
def test_a_bomb_in_a_workbook_is_refused(tmp_path, name, start, filler):
    assert "unzips to over" in refusal_of(workbook_with(tmp_path, name, start, filler, 60))


def test_rows_that_each_reach_the_last_column_are_refused(tmp_path):
    row = b'<row><c r="XFD1"><v>1</v></c></row>'
    assert "column XFD" in refusal_of(workbook_with(tmp_path, SHEET, b"<worksheet>", row, 4))


def test_entities_that_swell_are_refused(tmp_path):
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    start = f'<!DOCTYPE sst [<!ENTITY e0 "ha">{levels}]><sst><si><t>&e9;</t></si></sst>'
    assert "damaged" in refusal_of(workbook_with(tmp_path, STRINGS, start.encode(), b" ", 0))


@pytest.mark.parametrize(("megabytes", "cause"), [(19, "unzips to over"), (501, "500 MB")])
def test_a_bomb_in_an_inspect_log_is_refused(tmp_path, megabytes, cause):
    assert cause in refusal_of(inspect_log_with(tmp_path, megabytes))


def test_a_bomb_that_understates_its_size_is_refused(tmp_path):
    path = inspect_log_with(tmp_path, 200)
    content = bytearray(path.read_bytes())
    last_entry, size_at = content.rindex(b"PK\x01\x02"), 24
    struct.pack_into("<I", content, last_entry + size_at, 1_000)
    path.write_bytes(content)
    assert "damaged" in refusal_of(path)


@pytest.mark.parametrize("name", ["run.csv", "run.jsonl"])
def test_an_oversized_file_is_refused_unread(tmp_path, name):
    with (tmp_path / name).open("wb") as stream:
        stream.truncate(sources.MAX_FILE_BYTES + 1)
    assert "500 MB" in refusal_of(tmp_path / name)
