"""Checks of an installed copy, in an environment whose user has an `app` and a `stats` too."""

import os
import re
import subprocess
from pathlib import Path
from zipfile import ZipFile

import httpx

from tests.support import servers

OWN_PACKAGES = ("app", "jobs", "stats", "wsgi")
THEIRS_WORK = """
import app, jobs, stats, wsgi
assert app.owner == jobs.owner == stats.owner == wsgi.owner == "the user"
"""
BOTH_WORK = f"""
{THEIRS_WORK}
import secondread.jobs.tasks
from secondread import stats as ours
from secondread.wsgi import app as site
assert ours.rate_interval(9, 1).estimate == 0.9
assert site.test_client().get("/login", follow_redirects=True).status_code == 200
{THEIRS_WORK}
"""


def clean_environment() -> dict[str, str]:
    ours = ("SECONDREAD_", "PYTHON")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)}


def users_wheel(folder: Path) -> Path:
    """A distribution whose packages are named like the top of this repository."""
    path = folder / "theirs-1-py3-none-any.whl"
    files = {f"{name}/__init__.py": 'owner = "the user"\n' for name in OWN_PACKAGES}
    files["theirs-1.dist-info/METADATA"] = "Metadata-Version: 2.1\nName: theirs\nVersion: 1\n"
    files["theirs-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"
    files["theirs-1.dist-info/RECORD"] = "".join(f"{name},,\n" for name in files)
    with ZipFile(path, "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return path


def run_python(env: Path, code: str) -> None:
    """Run code with the interpreter of a virtual environment, away from the checkout."""
    subprocess.run([env / "bin/python", "-c", code], check=True, cwd=env, env=clean_environment())


def try_out(program: Path, folder: Path, serving: str) -> None:
    """Run, gate, back up and serve from a user's folder, whose own modules are named like ours."""
    folder.mkdir()
    for name in ("app", "stats", "jobs"):
        (folder / f"{name}.py").write_text(f"raise SystemExit('imported the user\\'s {name}.py')")
    clean = clean_environment()
    quietly = {"cwd": folder, "env": clean | {"TMPDIR": str(folder)}, "stdout": subprocess.DEVNULL}
    for command in ("init", "run --run first", "gate first", "backup first.backup"):
        subprocess.run([program, *command.split()], check=True, **quietly)
    port = servers.free_port()
    with servers.Process([program, serving, "--port", str(port)], port, **quietly) as server:
        page = httpx.get(f"{server.url}/login", timeout=60).raise_for_status().text
        assets = re.findall(r'(?:src|href)="(/static/[^"]+)"', page)
        assert assets and all(httpx.get(server.url + path).status_code == 200 for path in assets)
        servers.wait_until(lambda: httpx.get(f"{server.url}/health").json()["worker"] == "ok")
