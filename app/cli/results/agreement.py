from pathlib import Path
from typing import Any, BinaryIO, get_args

import click

from secondread.app.cli.options import json_option
from secondread.app.cli.output import say, say_json
from secondread.app.files.rating_records import RatingOptions
from secondread.app.files.ratings import read_ratings
from secondread.app.files.rows import listing
from secondread.app.files.text_rows import Quotes
from secondread.app.results.agreement.measures import MEASURE_NAMES
from secondread.app.results.agreement.of_sheets import report_ratings
from secondread.app.wording import counted, percent

PAIRS_SHOWN = 10
LEVEL_NAMES = {"masi": "MASI", "characters": "over characters"}


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--level",
    type=click.Choice(["nominal", "ordinal", "interval", "ratio"]),
    help="By default nominal for labels, ordinal for a few whole numbers, and else interval.",
)
@click.option("--case-column", metavar="NAME", help="Or several, such as doc+system.")
@click.option("--rater-column", metavar="NAME", help="In a sheet with a row a rating.")
@click.option("--value-column", metavar="NAME", help="Likewise.")
@click.option("--rater", "raters", multiple=True, metavar="NAME", help="Read only these raters.")
@click.option("--question", metavar="NAME", help="In a file that has several.")
@click.option("--transpose", is_flag=True, help="Each row is a rater, and each column a case.")
@click.option("--label", "labels", multiple=True, metavar="WORD", help="A rating, such as NA.")
@click.option("--missing", multiple=True, metavar="WORD", help="No rating, such as -99.")
@click.option("--sheet", metavar="NAME", help="The worksheet to read.")
@click.option(
    "--quotes", type=click.Choice(get_args(Quotes)), help="What quotes do in a CSV or TSV file."
)
@click.option("--encoding", help="For a CSV file that is not UTF-8, such as cp1252.")
@json_option
def agreement(file: BinaryIO, level: str | None, as_json: bool, **options: Any) -> None:
    """Report how far the raters in FILE agree.

    FILE is CSV or XLSX, with a row a rating or a column a rater, or a Label Studio export.
    """
    ratings = read_ratings(file, Path(file.name).name, RatingOptions(**options))
    report = report_ratings(ratings, level)
    if as_json:
        say_json(report)
    else:
        for line in _lines(report):
            say(line)


def _number(value: float | None) -> str:
    return "undefined" if value is None else f"{value:z.3f}"


def _lines(report: dict[str, Any]) -> list[str]:
    alpha = report["alpha"]
    pairs = report["pair_agreement"]
    lines = [
        *report["read"],
        f"Raters: {listing(sorted(rater['name'] for rater in report['reviewers']))}.",
        f"{counted(report['labels'], 'label')} by {counted(len(report['reviewers']), 'rater')} "
        f"on {counted(report['cases'], 'case')}, {report['shared_cases']:,} with two or more.",
    ]
    if report["cant_tell"]:
        lines.append(f"Left out as can't tell: {report['cant_tell']:,}.")
    if pairs["estimate"] is None:
        return [*lines, f"There is nothing to compare: {pairs['reason']}."]
    level = LEVEL_NAMES.get(report["level"], report["level"])
    agreeing = (
        "Pairs that are exactly alike" if report["level"] in LEVEL_NAMES else "Agreeing pairs"
    )
    bounds = alpha["reason"]
    if alpha["lower"] is not None:
        bounds = f"{_number(alpha['lower'])} to {_number(alpha['upper'])} at 95%"
    lines += [
        "",
        f"Krippendorff's alpha ({level}): {_number(alpha['estimate'])} ({bounds})",
        "  1 is perfect agreement, and 0 is what chance would give.",
        f"{agreeing}: {percent(pairs['estimate'])} "
        f"({percent(pairs['lower'])} to {percent(pairs['upper'])} at 95%)",
        *(
            f"{MEASURE_NAMES[name]}: {_number(m['value'])}"
            + (f" ({m['reason']})" if m["reason"] else "")
            for name, m in report["measures"].items()
        ),
        "  A measure of two raters is averaged over the pairs.",
        *([report["note"]] if report["note"] else []),
    ]
    if shares := report["prevalence"]:
        lines.append("Labels: " + ", ".join(f"{k} {percent(share)}" for k, share in shares.items()))
    measure = report["pair_measure"]
    lowest = sorted(
        (p for p in report["pairs"] if p[measure] is not None), key=lambda p: p[measure]
    )
    if lowest:
        lines += ["", f"Pairs of raters, lowest first ({MEASURE_NAMES[measure]}):"]
    lines += [
        f"  {_number(p[measure]):>6}  {p['first']} and {p['second']}, {counted(p['cases'], 'case')}"
        for p in lowest[:PAIRS_SHOWN]
    ]
    if len(lowest) > PAIRS_SHOWN:
        lines.append(f"  and {len(lowest) - PAIRS_SHOWN:,} more, which --json lists")
    if report["contested"]:
        lines += ["", "Most contested cases:"]
    lines += [
        f"  {case['case']}: " + ", ".join(f"{who} {said}" for who, said in case["labels"].items())
        for case in report["contested"]
    ]
    return lines
