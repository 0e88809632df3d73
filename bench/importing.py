"""Import, gate and --help beside Oloproof, and how a sheet's time grows with its rows."""

import csv
import io
import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench.report import Row, peer
from secondread.app.files.table_writer import write_rows
from secondread.app.files.tables import read_table

OURS = Path(sys.executable).parent / "secondread"
POLICY = """version: 1
require_validated_evaluators: false
rules:
  - {id: good, metric: correct, min: 0.7}
"""


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float
    output: str


def measure(folder: Path, *command: str | Path) -> Cost:
    environment = {key: value for key, value in os.environ.items() if "SECONDREAD" not in key}
    # pip compiles the peer as it installs it, so our first run may leave compiled files too.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    log = folder / "output.txt"
    with log.open("w") as output:
        child = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise RuntimeError(f"{command} exited {child.returncode}: {log.read_text()}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, log.read_text())


def write_suite(folder: Path, size: int) -> None:
    """The same synthetic verdicts for both. Only our file also holds the inputs and answers."""
    chance = random.Random(0)
    words = [f"word{number}" for number in range(1000)]
    with (folder / "run.jsonl").open("w") as ours, (folder / "scores.csv").open("w") as theirs:
        scores = csv.writer(theirs)
        scores.writerow(["case_id", "criterion", "passed"])
        for number in range(size):
            passed = chance.random() < 0.8
            case = {
                "id": f"q{number}",
                "input": " ".join(chance.choices(words, k=12)),
                "output": " ".join(chance.choices(words, k=30)),
                "scores": {"correct": passed},
            }
            ours.write(json.dumps(case) + "\n")
            scores.writerow([case["id"], "correct", str(passed).lower()])
    (folder / "release.yaml").write_text(POLICY)


def beside_oloproof(size: int, has_target: bool) -> Iterable[Row]:
    oloproof, tenth = peer("oloproof") / "oloproof", 0.1 if has_target else None
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_suite(folder, size)
        ours = measure(folder, OURS, "import", "run.jsonl", "--run", "v1")
        theirs = measure(folder, oloproof, "scores", "import", "scores.csv")
        cases = f"{size:,} cases"
        yield Row(f"import, {cases}", ours[0], "s CPU", theirs[0], "Oloproof", at_most=tenth)
        yield Row(f"import memory, {cases}", ours[1], "MB", at_most=300)
        yield Row(f"import memory beside the peer, {cases}", ours[1], "MB", theirs[1], "Oloproof")
        [run_id, *_] = re.findall(r"run_\w+", theirs.output)
        ours = measure(folder, OURS, "gate", "v1")
        theirs = measure(folder, oloproof, "gate", run_id, "--policy", "release.yaml")
        yield Row(f"gate, {cases}", ours[0], "s CPU", theirs[0], "Oloproof", at_most=tenth)


def help_time() -> Row:
    with TemporaryDirectory() as name:
        ours, theirs = (
            min(measure(Path(name), program, "--help").cpu_seconds for _ in range(3))
            for program in (OURS, peer("oloproof") / "oloproof")
        )
    return Row("--help", ours, "s CPU", theirs, "Oloproof", at_most=0.5)


def sheet_seconds(size: int) -> float:
    started, stream = time.process_time(), io.BytesIO()
    rows = ([f"q{n}", "ana", f"Question {n}", f"Answer {n} " * 20, "pass"] for n in range(size))
    write_rows(stream, "xlsx", ["case_id", "annotator", "input", "output", "value"], rows)
    if sum(row["value"] == "pass" for row in read_table(stream, "sheet.xlsx").rows) != size:
        raise RuntimeError("The sheet did not read back as written.")
    return time.process_time() - started


def run() -> Iterable[Row]:
    list(beside_oloproof(1_000, has_target=False))  # Warms both up.
    yield help_time()
    yield from beside_oloproof(1_000, has_target=False)
    yield from beside_oloproof(100_000, has_target=True)
    sheet_seconds(10)
    small, large = sheet_seconds(5_000), sheet_seconds(50_000)
    yield Row("XLSX written and read, 50,000 rows", large, "s CPU", small, "5,000 rows", at_most=15)
