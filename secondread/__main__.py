"""Where the `secondread` command starts."""

import atexit
import gc
import sys


def main() -> int:
    # Most of a short command is imports, whose objects the collector would search again and again.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from secondread.app.cli import main as run_command

    return run_command()


if __name__ == "__main__":
    sys.exit(main())
