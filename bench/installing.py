"""A wheel and a git URL, each installed beside a user's own `app`, run the demo and a gate.

Both are of the last commit. SECONDREAD_PYTHONS lists the interpreters, separated as in PATH.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.report import Row, sized
from tests.support.installs import BOTH_WORK, THEIRS_WORK, run_python, try_out, users_wheel
from tests.support.paths import ROOT

SHARES_THE_MACHINE = True
WAYS = sized(["a wheel"], ["a wheel", "a git URL"])


def run() -> Iterator[Row]:
    address = f"git+{ROOT.as_uri()}"
    for python in os.environ.get("SECONDREAD_PYTHONS", sys.executable).split(os.pathsep):
        version = subprocess.check_output([python, "--version"], text=True).strip()
        for way in WAYS:
            with TemporaryDirectory() as scratch:
                folder, source, started = Path(scratch), address, time.perf_counter()
                subprocess.run([python, "-m", "venv", folder / "env"], check=True)
                pip = [folder / "env/bin/pip", "--quiet", "--disable-pip-version-check"]
                if way == "a wheel":
                    subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, address], check=True)
                    [source] = map(str, folder.glob("*.whl"))
                subprocess.run([*pip, "install", users_wheel(folder)], check=True)
                subprocess.run([*pip, "install", "--no-compile", source], check=True)
                try_out(folder / "env/bin/secondread", folder / "project", "demo")
                name = f"Install from {way} on {version}, then a run, a gate and the demo"
                seconds = time.perf_counter() - started
                run_python(folder / "env", BOTH_WORK)
                subprocess.run([*pip, "uninstall", "--yes", "secondread"], check=True)
                run_python(folder / "env", THEIRS_WORK)
                yield Row(name, seconds, "s")
