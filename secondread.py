"""What a system under test may import, and the command's start. Importing it needs no packages."""

import atexit
import gc
import sys
from importlib.machinery import PathFinder
from pathlib import Path

__all__ = ["TransientError"]


class TransientError(Exception):
    """A fault that may pass, such as a rate limit. Only `retryable=True` has it tried again."""

    def __init__(self, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable


def main() -> int:
    """With PYTHONPATH=. a user's own `app` or `stats` would be imported in place of ours."""
    ours = Path(__file__).resolve().parent

    def shadows_us(folder: str) -> bool:
        found = (PathFinder.find_spec(name, [folder]) for name in ("app", "jobs", "stats"))
        return Path(folder).resolve() != ours and any(spec and spec.loader for spec in found)

    sys.path[:] = [folder for folder in sys.path if not shadows_us(folder)]
    # Most of a short command is imports, whose objects the collector would search again and again.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from app.cli import main as run_command

    return run_command()


if __name__ == "__main__":
    sys.exit(main())
