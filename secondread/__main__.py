"""Where the `secondread` command starts."""

import atexit
import gc
import sys


def _collect_sooner(phase: str, info: dict[str, int]) -> None:
    gc.set_threshold(50_000)


def main() -> int:
    # Most of a short command is imports, which leave little garbage. So the first search for it
    # comes after them, and there is none on leaving.
    gc.set_threshold(500_000)
    gc.callbacks.append(_collect_sooner)
    atexit.register(gc.freeze)
    from secondread.app.cli import main as run_command

    return run_command()


if __name__ == "__main__":
    sys.exit(main())
