"""`verify`, and writing the record that `gate` and `compare` are asked for."""

from pathlib import Path
from typing import Any

import click

from secondread.app.cli.options import json_option
from secondread.app.cli.output import say, say_json, warn
from secondread.app.cli.results.record_check import verify_text
from secondread.app.errors import Refusal
from secondread.app.files.settings import validate
from secondread.app.results.records.schema import Record
from secondread.app.web.results.record_file import as_html, as_json_text

MAX_RECORD_BYTES = 500 * 2**20


def write_record(content: dict[str, Any] | None, path: Path) -> None:
    if content is None:
        warn("There is no decision, so no record was written.")
        return
    record = validate(Record, content, "The record")
    text = as_json_text(record) if path.suffix.lower() == ".json" else as_html(record)
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise Refusal(f"--record: {path} cannot be written: {error.strerror}.") from error


@click.command()
@click.argument("record", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@json_option
def verify(record: Path, as_json: bool) -> int:
    """Replay a decision record, HTML or JSON. It needs no workspace.

    Exits 0 if the record holds, whatever its decision; 1 if it does not; 2 if it cannot be read.
    """
    found = verify_text(_read(record), str(record))
    held = not found.problems
    about = found.record
    lists = {
        "problems": found.problems,
        "replayed": found.replayed,
        "not_replayed": found.not_replayed,
    }
    # The decision of a record that does not hold, or only in part, is not worth repeating.
    decision = about.result["decision"] if held and not found.is_partial else None
    if as_json:
        say_json({"verified": held, "decision": decision, "digest": about.digest, **lists})
        return int(not held)
    subject = " against ".join(run.name for run in (about.run, about.baseline) if run)
    verdict = (
        f"The record holds: {decision} for {subject}." if held else "The record does not hold."
    )
    if held and found.is_partial:
        verdict = f"The record holds in part: its decision for {subject} cannot be replayed."
    say(verdict, bold=True, fg="green" if decision else "yellow" if held else "red")
    for title, lines in lists.items():
        if lines:
            say(f"\n{title.replace('_', ' ').capitalize()}:")
            say("\n".join(f"  {line}" for line in lines))
    if held:
        say(f"\nDigest: {about.digest}")
    return int(not held)


def _read(path: Path) -> str:
    if path.stat().st_size > MAX_RECORD_BYTES:
        raise Refusal(f"{path} is larger than the limit of 500 MB for a record.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refusal(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
