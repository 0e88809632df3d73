"""`cases`: some of a run's cases, saved as a data set."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import click

from secondread.app.cli.context import local_session
from secondread.app.cli.options import project_option
from secondread.app.cli.output import say
from secondread.app.cli.output_files import whole_file
from secondread.app.cli.server_options import Server, server_options
from secondread.app.errors import Refusal
from secondread.app.files.settings import validate
from secondread.app.projects import find_project
from secondread.app.results.data_sets import (
    DataSet,
    Row,
    Selection,
    every_row,
    write_data_set,
)
from secondread.app.runs.queries import find_run
from secondread.app.wording import counted


def _choice(field: str) -> click.Choice[str]:
    return click.Choice(get_args(Selection.model_fields[field].annotation))


@click.command()
@click.argument("run")
@click.option("--criterion", help="What verdicts and scores are on.  [default: the run's first]")
@click.option(
    "--people",
    type=_choice("people"),
    help="People's verdict. unexplained: failed with no reason. differ: not the judge's verdict.",
)
@click.option("--people-at-most", type=float, metavar="SCORE", help="People's score.")
@click.option("--reason", help="Failed for this reason.")
@click.option("--note", metavar="TEXT", help="Someone's note holds this.")
@click.option("--show", type=_choice("show"), help="The judge's verdict, or the case's state.")
@click.option("--score-at-most", type=float, metavar="SCORE", help="The judge's score.")
@click.option("--text", help="The id, input, answer or metadata holds this.")
@click.option("--field", help="Has this metadata field,")
@click.option("--value", help="with this value.")
@click.option("--queue", type=int, metavar="ID", help="Is in this queue.")
@click.option("--baseline", metavar="RUN", help="Differs in the comparison with this run.")
@click.option("--between", type=_choice("between"), help="Who differs there.  [default: versions]")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The .jsonl file to write.",
)
@project_option
@server_options
def cases(run: str, output: Path, project: str, server: Server | None, **filters: Any) -> None:
    """Save the cases of RUN that match every filter as a data set for `secondread run`."""
    if output.suffix.lower() != ".jsonl":
        raise Refusal(f"{output} must end in .jsonl, which keeps chats, context and images whole.")
    given = {name: value for name, value in filters.items() if value is not None}
    wanted = validate(Selection, given, "The filter")

    def rows() -> Iterator[Row]:
        if server:
            yield from server.client(project).data_set(run, **given)
            return
        with local_session() as session:
            found = find_run(session, find_project(session, project), run)
            yield from every_row(DataSet(session, found, wanted).page)

    with whole_file(output) as stream:
        count = write_data_set(rows(), stream)
    say(f"Wrote {counted(count, 'case')} to {output}.")
