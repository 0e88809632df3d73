"""What one command costs."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

LAUNCHER = (sys.executable, "-I", "-S", Path(__file__).with_name("launcher.py"))


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def measure(folder: Path, *command: str | Path, **settings: str) -> Cost:
    """Run in that folder, with no variable of Secondread's but `settings`."""
    others = {key: value for key, value in os.environ.items() if "SECONDREAD" not in key}
    report = folder / "cost.txt"
    started = time.perf_counter()
    done = subprocess.run(
        [*LAUNCHER, report, *command],
        cwd=folder,
        env=others | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    seconds = time.perf_counter() - started
    if done.returncode:
        raise RuntimeError(f"{command} exited {done.returncode}: {done.stdout}")
    cpu_seconds, megabytes = map(float, report.read_text().split())
    return Cost(seconds, cpu_seconds, megabytes, done.stdout)
