"""How far long work has come, for whoever is listening. Usually nobody is."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple


class Progress(NamedTuple):
    # What is counted, such as "cases stored".
    what: str
    done: int
    total: int | None


listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)


def report_progress(what: str, done: int, total: int | None = None) -> None:
    """Call it with no write uncommitted, for the listener writes on a connection of its own."""
    if listen := listener.get():
        listen(Progress(what, done, total))
