"""Wording a remedy for where it is read: a flag on the command line, a field on a page."""

from contextvars import ContextVar

on_a_page = ContextVar("on_a_page", default=False)


def remedy(*, command: str, page: str) -> str:
    """The API words it as for a command, because commands with `--server` print its messages."""
    return page if on_a_page.get() else command


def how_to_give_a_scale(criterion: str) -> str:
    return remedy(
        command=f"Import the run with --scale {criterion}=LOW:HIGH",
        page="Import the run again, and give the scale when you match its columns",
    )
