"""`python -m bench.table NAME` runs one benchmark in this process, and prints its rows."""

import importlib
import sys

from bench.report import Row


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def line(row: Row) -> str:
    reference = ratio = target = ""
    if row.reference is not None:
        reference, ratio = f"{number(row.reference)} ({row.reference_name})", number(row.figure)
    if row.at_most is not None:
        target = f"≤ {number(row.at_most)}"
    if row.at_least is not None:
        target = f"≥ {number(row.at_least)}"
    if row.missed:
        target += " **missed**"
    ours = f"{number(row.ours)} {row.unit}".strip()
    return f"| {row.name} | {ours} | {reference} | {ratio} | {target} |"


def main(name: str) -> int:
    print("| Measure | Secondread | Beside | Ratio | Target |\n|---|---|---|---|---|")
    missed = False
    for row in importlib.import_module(f"bench.{name}").run():
        print(line(row), flush=True)
        missed |= row.missed
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
