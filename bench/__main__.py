"""`python -m bench [NAME ...]` prints each benchmark as a Markdown table."""

import importlib
import sys
from pathlib import Path

from bench.report import Row


def benchmarks() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [module.stem for module in modules if "\ndef run(" in module.read_text()]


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


def main() -> int:
    missed = 0
    for name in sys.argv[1:] or benchmarks():
        print(f"\n## {name}\n\n| Measure | Secondread | Beside | Ratio | Target |")
        print("|---|---|---|---|---|", flush=True)
        for row in importlib.import_module(f"bench.{name}").run():
            print(line(row), flush=True)
            missed += row.missed
    print(f"\nTargets missed: {missed}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
