import json
import os
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from sqlalchemy import select

from secondread.app.models import Run
from secondread.app.runs.queries import find_run
from tests.support.servers import SECONDREAD, Process, wait_until
from tests.support.team import text_of

MATCH = {"type": "exact_match", "criterion": "ok"}
POLICY = "rules: [{id: good, metric: ok, min: 0.75}]"
# Cases from c20 on wait for a file, so that a test can stop the run exactly half-way.
STALLING = """
    import os, subprocess, time
    helper = subprocess.Popen(["sleep", "600"])
    with open("pids", "w") as pids:
        pids.write(f"{os.getpid()}\\n{helper.pid}\\n")
    def answer(text):
        while int(text[1:]) >= 20 and not os.path.exists("go on"):
            with open("stalled", "a") as stalled:
                stalled.write(text + "\\n")
            time.sleep(0.05)
        with open("calls", "a") as calls:
            calls.write(text + "\\n")
        return text
"""


def stored(team, name):
    team.session.expire_all()
    return find_run(team.session, team.project, name)


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "state=", "-p", pid], capture_output=True, text=True)
    return state.stdout.strip() not in ("", "Z")


def test_init_writes_a_project_that_runs_and_passes_its_gate(cli, workspace):
    assert cli("init").code == 0
    result = cli("run", "--run", "first")
    assert result.code == 0
    assert "routed: total 40, eligible 40, observed 40, missing 0" in result.out
    assert "PASS: first" in result.out

    Path("system.py").write_text("mine")
    assert cli("init").code == 2
    assert Path("system.py").read_text() == "mine"


def test_cases_that_always_get_500_are_missing_and_widen_the_interval(
    cli, folder, service, workspace
):
    def respond(request):
        number = int(request.body["id"][1:])
        return (500, "down") if number < 138 else (200, "no" if number < 200 else f"c{number}")

    service.respond = respond
    folder.write_cases(1000)
    folder.write("release.yaml", POLICY)
    folder.configure(system={"http": {"url": service.url}}, evaluators=[MATCH])
    result = cli("run", folder.config, "--run", "v1")
    assert "138 × HTTP 500: down (tried 4 times)" in result.out
    assert Counter(map(len, service.times.values())) == {4: 138, 1: 862}

    gate = cli("gate", "v1", "--policy", folder.path / "release.yaml", "--json")
    [rule] = json.loads(gate.out)["rules"]
    assert rule["counts"] == {"total": 1000, "eligible": 1000, "observed": 862, "missing": 138}
    assert rule["estimate"] == pytest.approx(800 / 862)
    # Clopper-Pearson for 800 of 1,000 below, and for 938 of 1,000 above.
    assert (rule["lower"], rule["upper"]) == pytest.approx((0.7738, 0.9521), abs=1e-4)


def test_run_in_which_every_case_errors_is_not_a_failure(cli, folder, workspace):
    folder.write("bot.py", "def answer(text): raise OSError('\\x1b[2J')")
    folder.write_cases(5)
    folder.write("release.yaml", POLICY)
    folder.configure(system={"callable": "bot:answer"}, evaluators=[MATCH])
    result = cli("run", folder.config, "--run", "v1")
    assert result.code == 3
    assert "observed 0, missing 5" in result.out
    assert "FAIL" not in result.out and "\x1b" not in result.out


@pytest.mark.parametrize(
    ("stop", "state"), [(signal.SIGKILL, "RUN_ERROR"), (signal.SIGINT, "CANCELLED")]
)
def test_stopped_run_gets_no_decision_and_resumes_without_repeating_a_call(
    cli, folder, team, stop, state
):
    folder.write("app.py", STALLING)
    folder.write("stats.py", "raise SystemExit('not ours')")
    folder.write_cases(40)
    folder.write("release.yaml", POLICY)
    folder.configure(system={"callable": "app:answer"}, evaluators=[MATCH])
    with Process([SECONDREAD, "run", "--run", "v1"], cwd=folder.path) as harness:
        # Every place is taken by a stalled call only once the first twenty have been answered.
        wait_until(lambda: len(set(folder.lines("stalled"))) == 8)
        os.kill(harness.process.pid, stop)
        assert harness.process.wait() == (5 if state == "CANCELLED" else -stop)
    wait_until(lambda: not any(map(is_alive, folder.lines("pids"))))

    gate = cli("gate", "v1", "--policy", folder.path / "release.yaml", "--json")
    decided = json.loads(gate.out)
    assert (gate.code, decided["run_status"], decided["decision"]) == (5, state, None)
    assert "--resume" in cli("run", folder.config, "--run", "v1").err

    folder.write("go on", "")
    assert cli("run", folder.config, "--run", "v1", "--resume").code == 0
    assert Counter(folder.lines("calls")) == Counter(f"c{n}" for n in range(40))
    assert stored(team, "v1").criterion("ok").scored_count == 40
    assert not list((team.workspace.config.home / "journals").iterdir())


def test_command_starts_with_the_users_own_app_and_stats_on_its_path(folder, workspace):
    folder.write("app.py", "from stats import answer")
    folder.write("stats.py", "def answer(text): return text")
    folder.write_cases(30)
    folder.write("release.yaml", POLICY)
    folder.configure(system={"callable": "app:answer"}, evaluators=[MATCH])
    command = [sys.executable, "-m", "secondread", "run", "--run", "v1"]
    assert (
        subprocess.run(command, cwd=folder.path, env=os.environ | {"PYTHONPATH": "."}).returncode
        == 0
    )


def test_resume_is_refused_once_the_data_or_an_evaluator_has_changed(cli, folder, workspace):
    def run(*options, cases=6, **changes):
        folder.write_cases(cases)
        settings = {"system": {"callable": "bot:answer"}, "evaluators": [MATCH]}
        folder.configure(**settings | changes)
        return cli("run", folder.config, "--run", "v1", *options)

    folder.write("bot.py", "answer = other = lambda text: text")
    first = run(budget={"cases": 2})
    assert (first.code, "PARTIAL" in first.out, "pass" in first.out) == (5, True, False)
    assert "the data set" in run("--resume", cases=7).err
    assert "the system" in run("--resume", system={"callable": "bot:other"}).err
    assert "the system" in run("--resume", env={"MODEL": "another"}).err
    assert "evaluator of ok" in run("--resume", evaluators=[MATCH | {"ignore_case": True}]).err
    assert run("--resume", system={"callable": "bot:answer", "timeout_s": 9}).code == 0
    assert "nothing to resume" in run("--resume").err


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("bot.py", "import absent", "No module named 'absent'"),
        ("bot.py", "import absent", "python: .venv/bin/python"),
        ("release.yaml", "rules: [{id: a, metric: okay, min: 0.5}]", "scores 'okay'"),
        ("release.yaml", "rules: [{id: a, metric: ok, min: 75}]", "outside the metric's range"),
        ("release.yaml", "rules: [{id: a, metric: ok, min: 0.5, each: lang}]", "value for 'lang'"),
        ("release.yaml", "rules: [{id: a, metric: ok, min: 0.5, where: {a: b}}]", "value for 'a'"),
        ("cases.jsonl", '{"id": "a", "input": "q"}', "no case has an 'expected'"),
        ("cases.jsonl", '{"id": "a", "prompt": "q"}', "columns: {id:"),
        ("cases.jsonl", '{"id": "a", "input": "q"}\n{"id": "a", "input": "q"}', "already used"),
        ("secondread.yaml", "system: {http: {url: '${ABSENT}'}}", "set ABSENT"),
        ("secondread.yaml", "dataset: cases.jsonl", "names no system"),
        ("secondread.yaml", "{dataset: gone.csv, system: {callable: 'a:b'}}", "cannot be read"),
    ],
)
def test_wrong_set_up_exits_2_before_any_case(cli, folder, team, name, text, cause):
    folder.write("bot.py", "def answer(text): open('calls', 'w').write(text)")
    folder.write_cases(2)
    folder.configure(system={"callable": "bot:answer"}, evaluators=[MATCH])
    folder.write(name, text)
    result = cli("run", folder.config, "--run", "v1")
    assert (result.code, folder.lines("calls")) == (2, [])
    assert cause in result.err
    assert team.session.scalar(select(Run)) is None


def test_secret_reaches_neither_the_workspace_nor_the_terminal(
    cli, folder, service, workspace, monkeypatch
):
    monkeypatch.setenv("BOT", "very-private-value")
    service.respond = lambda request: (400, f"{request.path} {request.headers}")
    http = {"url": f"{service.url}/?k=${{BOT}}", "headers": {"X-Pass": "${BOT}"}}
    folder.write_cases(3)
    folder.configure(system={"http": http}, budget={"cases": 2})
    result = cli("run", folder.config, "--run", "v1")
    files = [path for path in workspace.config.home.rglob("*") if path.is_file()]
    everything = b"".join(map(Path.read_bytes, files)) + (result.out + result.err).encode()
    assert b"X-Pass: ${BOT}" in everything
    assert b"very-private" not in everything


def test_judge_scores_the_same_answers_as_a_new_run(cli, folder, service, team):
    source = team.run("v1", size=6, errors=[5])
    service.respond = lambda request: service.completion("pass")
    # The system's secret is not set, and is not needed.
    system = {"http": {"url": "${ABSENT}"}}
    folder.configure(system=system, evaluators=[service.judge(), MATCH | {"criterion": "same"}])
    result = cli("judge", "v1", "--config", folder.config)
    assert (result.code, len(service.requests)) == (0, 5)
    assert "fresh sample" in result.out

    judged = stored(team, "v1-judged")
    assert (judged.digest, judged.error_count) == (source.digest, 1)
    summary = {each.name: (each.judge, each.scored_count, each.mean) for each in judged.criteria}
    assert summary == {"correct": ("judgy", 5, 0.6), "ok": ("m", 5, 1.0)}


def test_new_judge_is_shown_against_earlier_labels_which_do_not_validate_it(
    cli, folder, service, team, visit
):
    team.run("v1", size=40)
    team.label(team.queue(kind="measurement", sample=40), "mia", "pass")
    service.respond = lambda request: service.completion("pass")
    folder.configure(evaluators=[service.judge(criterion="correct")])
    assert cli("judge", "v1", "--config", folder.config, "--run", "v2").code == 0

    page = text_of(visit("olive").get("/projects/default/runs/v2/judge"))
    assert "40 of 40 100.0%" in page
    assert "fresh sample" in page


def test_loosening_a_check_is_no_improvement(cli, folder):
    folder.write("bot.py", "answer = lambda text: text + '!'\nmended = lambda text: text")
    folder.write_cases(40)
    folder.write("compare.yaml", "rules: [{id: better, metric: ok, kind: superiority}]")
    for name, system, check in (
        ("v1", "bot:answer", "exact_match"),
        ("loosened", "bot:answer", "contains"),
        ("mended", "bot:mended", "exact_match"),
    ):
        folder.configure(system=system, evaluators=[{"type": check, "criterion": "ok"}])
        assert cli("run", folder.config, "--run", name).code == 0
    against = ("--baseline", "v1", "--policy", folder.path / "compare.yaml")
    loosened = cli("compare", "loosened", *against)
    assert loosened.code == 4 and "other settings" in loosened.out
    assert cli("compare", "mended", *against).code == 0


def test_python_evaluator_decides_unchecked_only_if_declared_deterministic(cli, folder, team):
    folder.write("bot.py", "answer = lambda text: text\nok = lambda case: True")
    folder.write_cases(40)
    folder.write("release.yaml", POLICY)
    folder.configure(system="bot:answer", evaluators=["bot:ok"])
    undeclared = cli("run", folder.config, "--run", "v1")
    assert undeclared.code == 4 and "deterministic: true" in undeclared.err
    judged = stored(team, "v1").criterion("ok")
    assert (judged.judge, judged.judge_version) == ("bot:ok", None)

    folder.configure(
        system="bot:answer", evaluators=[{"callable": "bot:ok", "deterministic": True}]
    )
    declared = cli("run", folder.config, "--run", "v2")
    assert (declared.code, declared.err) == (0, "")
