"""What the commands that remove data have in common to say."""

from collections.abc import Iterable, Sequence

from secondread.app.cli.output import say

NOTHING_CHANGED = "Nothing was changed. Add --yes to go ahead. It cannot be undone."


def say_list(heading: str, lines: Iterable[object]) -> None:
    say("\n  ".join([heading, *map(str, lines)]))


def say_backups(backups: Sequence[object]) -> None:
    if backups:
        say_list("These backups still hold it. Delete them, and take a new one:", backups)
    say("Backups and exports outside the workspace's folder were not looked at.")
