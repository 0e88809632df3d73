"""`secondread import`."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import click

from app.cli.context import local_session
from app.cli.options import json_option, project_option
from app.cli.output import say, say_json
from app.errors import Refusal
from app.files.import_options import TOOLS, ImportOptions, parse_scale
from app.models import Criterion
from app.projects import find_project
from app.runs.importing import import_runs, import_summary


def _pairs(_: click.Context, option: click.Parameter, written: Sequence[str]) -> dict[str, str]:
    pairs = {}
    for pair in written:
        name, _equals, value = (part.strip() for part in pair.partition("="))
        if not (name and value):
            raise click.BadParameter(f"write {option.metavar}, not {pair!r}.")
        if name in pairs:
            raise click.BadParameter(f"{name!r} is given twice.")
        pairs[name] = value
    return pairs


def _scales(
    context: click.Context, option: click.Parameter, written: Sequence[str]
) -> dict[str, tuple[float, float]]:
    try:
        return {name: parse_scale(ends) for name, ends in _pairs(context, option, written).items()}
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from error


def _repeated(flag: str, name: str, metavar: str, text: str, callback: Any = _pairs) -> Any:
    return click.option(flag, name, metavar=metavar, help=text, multiple=True, callback=callback)


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--run", "name", required=True, help="The new run's name.")
@click.option("--from", "tool", type=click.Choice(list(TOOLS)), help="The tool that wrote FILE.")
@_repeated("--map", "mapping", "FIELD=COLUMN", "Such as input=question or score.correct=grade.")
@_repeated("--deterministic", "deterministic", "CRITERION", "Code scored it, not a model.", None)
@_repeated("--scale", "scales", "CRITERION=LOW:HIGH", "The range of a numeric score.", _scales)
@_repeated("--judge", "judges", "CRITERION=NAME", "The model that scored it.")
@_repeated("--judge-version", "judge_versions", "CRITERION=VERSION", "That judge's version.")
@click.option("--encoding", help="Such as cp1252, if FILE is not UTF-8.")
@click.option("--dataset", is_flag=True, help="FILE is a data set, with no answers.")
@project_option
@json_option
def import_file(file: BinaryIO, name: str, project: str, as_json: bool, **options: Any) -> None:
    """Store a run from JSONL, JSON, CSV, XLSX or another tool's export.

    Every case is stored, or none. A file of several runs is stored as NAME-variant each.
    FILE may be - for standard input.
    """
    with _seekable(file) as stream, local_session() as session:
        found = find_project(session, project)
        runs = import_runs(session, found, name, stream, file.name, ImportOptions(**options))
        if as_json:
            # It brings in numpy, which nothing else here needs.
            from app.runs.describing import describe_run

            say_json({"runs": [describe_run(run) for run in runs]})
            return
        for run in runs:
            say(import_summary(run))
            for criterion in run.criteria:
                say(f"  {criterion.name}: {_tally(criterion, run.case_count)}")


@contextmanager
def _seekable(file: BinaryIO) -> Iterator[BinaryIO]:
    if file.seekable():
        yield file
        return
    with TemporaryFile() as copy:
        try:
            shutil.copyfileobj(file, copy)
        except OSError as error:
            raise Refusal(f"{file.name} cannot be read: {error.strerror}.") from error
        yield copy


def _tally(criterion: Criterion, total: int) -> str:
    scored, mean = criterion.scored_count, criterion.mean or 0
    passes = round(mean * scored)
    figures = f"{passes:,} pass, {scored - passes:,} fail"
    if criterion.numeric:
        figures = f"{scored:,} scored, mean {mean:.4g}"
    return f"{figures}, {total - scored:,} missing, by {criterion.judge_label}"
