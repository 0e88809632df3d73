"""A wheel and a git URL, each installed in a clean environment, run the demo and a gate.

Both are of the last commit. SECONDREAD_PYTHONS lists the interpreters, separated as in PATH.
"""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from bench.report import ROOT, Row
from tests.support import servers


def try_out(program: Path, folder: Path, serving: str) -> None:
    """From a user's folder, whose own modules are named like ours."""
    folder.mkdir()
    for name in ("app", "stats", "jobs"):
        (folder / f"{name}.py").write_text(f"raise SystemExit('imported the user\\'s {name}.py')")
    ours = ("SECONDREAD_", "PYTHON")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    quietly = {"cwd": folder, "env": clean | {"TMPDIR": str(folder)}, "stdout": subprocess.DEVNULL}
    for command in ("init", "run --run first", "gate first", "backup first.backup"):
        subprocess.run([program, *command.split()], check=True, **quietly)
    port = servers.free_port()
    with servers.Process([program, serving, "--port", str(port)], port, **quietly) as server:
        page = httpx.get(f"{server.url}/login", timeout=60).raise_for_status().text
        assets = re.findall(r'(?:src|href)="(/static/[^"]+)"', page)
        assert assets and all(httpx.get(server.url + path).status_code == 200 for path in assets)
        servers.wait_until(lambda: httpx.get(f"{server.url}/health").json()["worker"] == "ok")


def run() -> Iterator[Row]:
    address = f"git+{ROOT.as_uri()}"
    for python in os.environ.get("SECONDREAD_PYTHONS", sys.executable).split(os.pathsep):
        version = subprocess.check_output([python, "--version"], text=True).strip()
        for way in ("a wheel", "a git URL"):
            with TemporaryDirectory() as scratch:
                folder, source, started = Path(scratch), address, time.perf_counter()
                subprocess.run([python, "-m", "venv", folder / "env"], check=True)
                pip = [folder / "env/bin/pip", "--quiet", "--disable-pip-version-check"]
                if way == "a wheel":
                    subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, address], check=True)
                    [source] = map(str, folder.glob("*.whl"))
                subprocess.run([*pip, "install", "--no-compile", source], check=True)
                try_out(folder / "env/bin/secondread", folder / "project", "demo")
                name = f"Install from {way} on {version}, then a run, a gate and the demo"
                yield Row(name, time.perf_counter() - started, "s")
