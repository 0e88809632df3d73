"""The worker's process. `secondread worker` becomes it, and `serve` starts it with its own id."""

import json
import os
import signal
import sys
from pathlib import Path

from secondread.app import logs
from secondread.app.config import Config
from secondread.app.errors import Outage, Refusal
from secondread.app.workspace import Workspace


def main(server_id: int | None) -> int:
    logs.set_up("worker")
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _frame: signals.append(received))
    if server_id:
        # A server's settings need not be the environment's: the demo's are not.
        given = json.load(sys.stdin)
        config = Config(**given | {"home": Path(given["home"])})
    else:
        config = Config.from_environment()
    # Reviewers come first on a machine that it shares with their server.
    os.nice(5)
    if config.redis_url:
        from secondread.jobs.redis_worker import work
    else:
        from secondread.jobs.database_worker import work
    try:
        work(Workspace(config), lambda: not signals and server_id in (None, os.getppid()))
    except (Refusal, Outage) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, Refusal) else 5
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else None))
