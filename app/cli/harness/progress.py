"""Live progress on standard error: a bar in a terminal, and an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from secondread.app.cli.output import printable, warn

LOG_EVERY_S = 10


def show_line(line: str) -> None:
    """What users' code printed. `warn` would write past the bar's stream, into the bar's line."""
    print(printable(line), file=sys.stderr)


@contextmanager
def live_progress(total: int, done: int, detail: Callable[[], str]) -> Iterator[Callable[[], None]]:
    """Gives the function to call as each case finishes."""
    if not sys.stderr.isatty():
        logged_at = time.monotonic()

        def log() -> None:
            nonlocal done, logged_at
            done += 1
            if time.monotonic() - logged_at >= LOG_EVERY_S:
                logged_at = time.monotonic()
                warn(f"{done:,} of {total:,} cases {detail()}".strip())

        yield log
        return

    from rich import progress
    from rich.console import Console
    from rich.text import Text

    class Detail(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            return Text(detail())

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, Detail(), console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda: bar.advance(task)
