"""Logs that hold no secret and no case content, whichever library writes them."""

import logging
import re
import sys
import threading
import traceback
from typing import Any

# One-time links and searches are in the query. Gunicorn quotes a request that it cannot parse.
_PRIVATE = re.compile(r"(?<=\S\?)\S+|(?<=Invalid request from ).*", re.DOTALL)


def set_up(process: str) -> None:
    """For servers and workers. A command's errors go to the person who ran it, in full."""
    logging.basicConfig(format=f"%(asctime)s {process} %(levelname)s: %(message)s")
    # Not a formatter, because gunicorn and RQ have handlers of their own.
    logging.setLogRecordFactory(_record)
    sys.excepthook = lambda _kind, error, _frames: _stopped_by(error)
    threading.excepthook = lambda thread: _stopped_by(thread.exc_value)


def _stopped_by(error: BaseException | None) -> None:
    logging.error("Stopped by an error", exc_info=error)


def _record(*arguments: Any, **named: Any) -> logging.LogRecord:
    record = logging.LogRecord(*arguments, **named)
    # RQ puts a traceback into the message itself.
    message = record.getMessage().partition("Traceback (most recent call last)")[0]
    record.msg = _PRIVATE.sub("…", message)
    record.args = None
    if record.exc_info and (error := record.exc_info[1]):
        record.exc_info = None
        record.exc_text = _where(error).rstrip()
    return record


def _where(error: BaseException | None, depth: int = 5) -> str:
    """A traceback with each error's kind but not its text, which can quote anything."""
    if error is None or not depth:
        return ""
    earlier = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    kind = f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")
    if isinstance(error, OSError) and error.errno:
        kind += f" (errno {error.errno})"
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"{_where(earlier, depth - 1)}Traceback (most recent call last):\n{frames}{kind}\n"
