"""The files in examples/release-gate, run as their README says."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML
from sqlalchemy import select

from secondread.app.models import Queue
from tests.support.servers import Process, free_port, require, wait_until

EXAMPLE = Path(__file__).parents[2] / "examples/release-gate"
PYTEST = [sys.executable, "-m", "pytest", "-q", "test_release.py"]


def test_actionlint_accepts_the_workflow():
    subprocess.run([require("actionlint"), EXAMPLE / "workflow.yml"], check=True)


def test_pytest_file_and_workflow_gate_a_release(team, server, tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "repository")
    settings = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "SERVER": server.url,
        "SECONDREAD_TOKEN": team.token(),
        "REVIEWERS": "mia",
        "GITHUB_STEP_SUMMARY": "summary.md",
    }

    def start(command, **more):
        options = {"cwd": folder, "env": settings | more, "stdout": subprocess.PIPE, "text": True}
        return Process(command, **options)

    def outcome(running):
        return running.process.communicate(timeout=60)[0], running.process.returncode

    with start(PYTEST, RUN="build-1") as waiting:
        opened = select(Queue).filter_by(status="open")
        team.label(wait_until(lambda: team.session.scalar(opened)), "mia", "fail")
        printed, code = outcome(waiting)
    assert (code, "1 failed" in printed) == (1, True)
    assert "FAIL mostly_correct: " in printed

    with start(PYTEST, RUN="build-2", SERVER=f"http://127.0.0.1:{free_port()}") as unserved:
        printed, _code = outcome(unserved)
    assert "1 error" in printed and "could not be reached" in printed
    assert settings["SECONDREAD_TOKEN"] not in printed

    system = folder / "system.py"
    system.write_text(system.read_text().replace("It is", "That makes"))
    jobs = YAML(typ="safe").load(folder / "workflow.yml")["jobs"]
    # The steps with no name only install.
    *asking, deciding = [step for job in jobs.values() for step in job["steps"] if "name" in step]
    for step in asking:
        with start([step.get("shell", "bash"), "-c", step["run"]], RUN="build-3") as running:
            assert outcome(running)[1] == 0
    with start(["bash", "-c", deciding["run"]], RUN="build-3") as waiting:
        team.label(team.session.scalar(opened.order_by(Queue.id.desc())), "mia", "pass")
        assert outcome(waiting)[1] == 0
    assert "✅ PASS: build-3" in (folder / "summary.md").read_text()
