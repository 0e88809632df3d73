"""Import, gate and --help beside Oloproof, and how a sheet's time grows with its rows."""

import csv
import io
import json
import random
import re
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.costs import measure
from bench.report import Row, peer
from secondread.app.files.table_writer import write_rows
from secondread.app.files.tables import read_table
from secondread.app.results.evidence.run_summaries import LIGHT_CASES

SHARES_THE_MACHINE = True
GATES = 5
OURS = Path(sys.executable).parent / "secondread"
POLICY = """version: 1
require_validated_evaluators: false
rules:
  - {id: good, metric: correct, min: 0.7}
"""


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


def beside_oloproof(
    size: int, most_for_import: float | None, most_for_gate: float
) -> Iterable[Row]:
    oloproof = peer("oloproof") / "oloproof"
    cases = f"{size:,} cases"
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_suite(folder, size)
        ours = measure(folder, OURS, "import", "run.jsonl", "--run", "v1")
        theirs = measure(folder, oloproof, "scores", "import", "scores.csv")
        seconds = (ours.cpu_seconds, "s CPU", theirs.cpu_seconds)
        yield Row(f"import, {cases}", *seconds, "Oloproof", at_most=most_for_import)
        yield Row(f"import memory, {cases}", ours.megabytes, "MB", at_most=300)
        yield Row("The same, beside the peer", ours.megabytes, "MB", theirs.megabytes, "Oloproof")
        [run_id, *_] = re.findall(r"run_\w+", theirs.output)
        gates = ([OURS, "gate", "v1"], [oloproof, "gate", run_id, "--policy", "release.yaml"])
        # A gate keeps nothing of a small run, so each of these does all that the first does.
        turns = [
            [measure(folder, *gate).cpu_seconds for gate in gates]
            for _ in range(GATES if size <= LIGHT_CASES else 1)
        ]
        our_gate, their_gate = map(min, zip(*turns, strict=True))
        yield Row(f"gate, {cases}", our_gate, "s CPU", their_gate, "Oloproof", most_for_gate)


def large_cases() -> Row:
    answer = "A long answer, line after line.\n" * 47_000
    with TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "run.jsonl").open("w") as run:
            for number in range(250):
                print(json.dumps({"id": number, "input": number, "output": answer}), file=run)
        cost = measure(folder, OURS, "import", "run.jsonl", "--run", "v1")
    return Row("import memory, 250 cases of 1.5 MB", cost.megabytes, "MB", at_most=400)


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
    yield help_time()
    # Nearly all of this gate is imports.
    yield from beside_oloproof(1_000, None, 0.5)
    yield from beside_oloproof(100_000, 0.1, 0.1)
    yield large_cases()
    sheet_seconds(10)
    small, large = sheet_seconds(5_000), sheet_seconds(50_000)
    yield Row("XLSX written and read, 50,000 rows", large, "s CPU", small, "5,000 rows", at_most=15)
