import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from zipfile import ZipFile

from bench.installing import try_out
from bench.report import ROOT


def test_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    sources = {
        path.relative_to(ROOT).as_posix()
        for package in ("app", "jobs", "stats")
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == sources | {"secondread.py", "wsgi.py"}

    venv.create(env := tmp_path / "env", symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", env / "bin/python", "--quiet", "install"]
    subprocess.run([*pip, "--no-deps", "--no-index", "--no-compile", wheel], check=True)
    # This lends it our dependencies, but not the .pth file that points at the checkout.
    packages = Path(sysconfig.get_path("purelib", vars={"base": env}))
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    try_out(env / "bin/secondread", tmp_path / "project", "serve")
