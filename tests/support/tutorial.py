"""The tutorial's files, and the right verdict on each of their synthetic answers."""

import csv
import re

from tests.support.paths import ROOT

FILES = ROOT / "examples" / "tutorial"


def is_right(run, case_id):
    with (FILES / f"{run}.csv").open(newline="") as file:
        case = next(row for row in csv.DictReader(file) if row["id"] == case_id)
    last_number = re.findall(r"\$?\d+", case["output"])[-1]
    return last_number == case["expected"]
