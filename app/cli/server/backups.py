"""`backup`, `restore` and `move-to-postgresql`."""

from pathlib import Path

import click

from secondread.app.backups import recovery
from secondread.app.backups.archive import back_up
from secondread.app.cli.output import say
from secondread.app.config import Config
from secondread.app.wording import counted

file_argument = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
replace_option = click.option(
    "--replace", is_flag=True, help="Replace a workspace that holds data, after backing it up."
)


@click.command()
@file_argument
@click.option("--force", is_flag=True, help="Write over FILE if it exists.")
def backup(file: Path, force: bool) -> None:
    """Write the whole workspace to FILE. People can go on labelling meanwhile.

    FILE holds every case, the password hashes and the workspace's secret key: keep it private.
    """
    back_up(Config.from_environment(), file, overwrite=force)
    say(f"Wrote {file} ({file.stat().st_size / 1e6:,.2f} MB).")


@click.command()
@file_argument
@replace_option
def restore(file: Path, replace: bool) -> None:
    """Make the workspace what it was when FILE was written. Stop its servers and workers first.

    A backup from either database, and from any earlier version, restores into either.
    """
    _report("Restored", recovery.restore(Config.from_environment(), file, overwrite=replace))


@click.command("move-to-postgresql")
@replace_option
def move(replace: bool) -> None:
    """Move the SQLite workspace in $SECONDREAD_HOME to the database at $SECONDREAD_DATABASE_URL.

    Stop its server first.
    """
    config = Config.from_environment()
    _report("Moved", recovery.move_to_postgresql(config, overwrite=replace))
    say(f"The SQLite database is now {config.moved_file}, and nothing uses it.")
    say("Give SECONDREAD_DATABASE_URL to every server, worker and command from now on.")


def _report(verb: str, done: recovery.Restored) -> None:
    runs = counted(done.runs, "run")
    labels = counted(done.labels, "label")
    say(f"{verb} the workspace, with {runs} and {labels}.")
    if done.kept:
        say(f"What it replaced is kept in {done.kept}")
