"""`secondread import`."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, get_args

import click
from click.decorators import FC

from secondread.app.cli.context import local_session
from secondread.app.cli.options import (
    group_option,
    json_option,
    project_option,
)
from secondread.app.cli.output import say, say_json
from secondread.app.cli.server_options import Server, server_options
from secondread.app.errors import Refusal
from secondread.app.files.bundles import RunFile, folder_of
from secondread.app.files.grades import Letters
from secondread.app.files.import_options import TOOLS, ImportOptions, parse_scale
from secondread.app.files.text_rows import Quotes
from secondread.app.projects import find_project
from secondread.app.runs.imports import describe_import, import_runs, plain_filename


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


def _grades(
    context: click.Context, option: click.Parameter, written: Sequence[str]
) -> dict[str, str]:
    meanings = click.Choice(get_args(Letters))
    pairs = _pairs(context, option, written)
    return {name: meanings.convert(meaning, option, context) for name, meaning in pairs.items()}


def _repeated(
    flag: str, name: str, metavar: str, text: str, callback: Any = _pairs
) -> Callable[[FC], FC]:
    return click.option(flag, name, metavar=metavar, help=text, multiple=True, callback=callback)


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--run", "name", required=True, help="The new run's name.")
@click.option("--from", "tool", type=click.Choice(list(TOOLS)), help="The tool that wrote FILE.")
@_repeated("--map", "mapping", "FIELD=COLUMN", "Such as input=question or id=doc+turn.")
@_repeated("--deterministic", "deterministic", "CRITERION", "Code scored it, not a model.", None)
@_repeated("--scale", "scales", "CRITERION=LOW:HIGH", "The range of a numeric score.", _scales)
@_repeated("--judge", "judges", "CRITERION=NAME", "The model that scored it.")
@_repeated("--judge-version", "judge_versions", "CRITERION=VERSION", "That judge's version.")
@_repeated("--grades", "grades", "CRITERION=inspect|verdicts", "What C and P mean.", _grades)
@click.option("--off-scale-missing", is_flag=True, help="Count a score off its scale as missing.")
@click.option("--make-ids", is_flag=True, help="Make each case's id from its input.")
@click.option("--sheet", help="The worksheet to read, or the key of a list in JSON.")
@click.option(
    "--quotes",
    type=click.Choice(get_args(Quotes)),
    help="Whether quotes in CSV or TSV enclose a cell, or are part of its text.",
)
@group_option
@click.option("--encoding", help="Such as cp1252, if FILE is not UTF-8.")
@click.option("--dataset", is_flag=True, help="FILE is a data set, with no answers.")
@click.option("--merge", is_flag=True, help="Store an Inspect log's epochs as one grouped run.")
@click.option("--images-as-text", is_flag=True, help="Leave paths and data URLs as written.")
@project_option
@json_option
@server_options
def import_file(
    file: BinaryIO,
    name: str,
    project: str,
    as_json: bool,
    server: Server | None,
    **options: Any,
) -> None:
    """Store a run from JSONL, JSON, CSV, XLSX or another tool's export.

    Every case is stored, or none. A file of several runs is stored as NAME-variant each.
    FILE may be - for standard input, or a ZIP of a run file and its images.
    """
    chosen = ImportOptions(**options)
    folder = folder_of(Path(file.name))
    with _seekable(file) as stream:
        if server:
            sent = RunFile(stream, plain_filename(file.name), folder)
            runs = server.client(project).import_run(sent, name, **options)
            imported = {"runs": [run.json for run in runs]}
        else:
            with local_session() as session:
                found = find_project(session, project)
                imported = describe_import(
                    import_runs(session, found, name, stream, file.name, chosen, folder=folder)
                )
    if as_json:
        say_json(imported)
        return
    for run in imported["runs"]:
        say(run["summary"])
        for criterion in run["criteria"]:
            say(f"  {criterion['name']}: {_tally(criterion)}")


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


def _tally(criterion: dict[str, Any]) -> str:
    scored, missing = (criterion["counts"][key] for key in ("observed", "missing"))
    mean = criterion["mean"]
    figures = f"{scored:,} scored"
    if mean is not None and criterion["numeric"]:
        figures += f", mean {mean:.4g}"
    elif mean is not None:
        passes = round(mean * scored)
        figures = f"{passes:,} pass, {scored - passes:,} fail"
    return f"{figures}, {missing:,} missing, by {criterion['scored_by']}"
