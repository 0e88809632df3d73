import subprocess
import sys
import time

import pytest

from secondread.app.errors import Refusal

MATCH = [{"type": "exact_match", "criterion": "ok"}]


def use(folder, code, module="bot", timeout_s=20, **settings):
    folder.write(f"{module.replace('.', '/')}.py", code)
    system = {"callable": f"{module}:answer", "timeout_s": timeout_s}
    folder.configure(system=system, evaluators=MATCH, **settings)


@pytest.mark.parametrize("module", ["app", "stats", "app.main", "config"])
def test_module_named_like_one_of_ours_runs(folder, module):
    use(folder, "def answer(text): return text", module)
    kept = folder.execute(["a"])
    assert (kept.state, kept.score("a").value) == ("COMPLETE", True)


def test_async_calls_overlap_up_to_the_concurrency_and_no_further(folder):
    code = """
        import asyncio
        now = most = 0
        async def answer(text):
            global now, most
            now += 1
            most = max(most, now)
            await asyncio.sleep(0.05)
            now -= 1
            return most
    """
    use(folder, code, concurrency={"system": 3})
    assert max(case.output for case in folder.execute("abcdefghi").cases.values()) == 3


def test_at_concurrency_one_calls_run_on_the_importing_thread(folder):
    code = """
        import sqlite3
        database = sqlite3.connect(":memory:")
        def answer(text): return database.execute("select ?", [text]).fetchone()[0]
    """
    use(folder, code, concurrency={"system": 1})
    assert folder.execute("ab").errors == {}


def test_printing_and_reading_input_do_not_disturb_the_run(folder):
    code = """
        import os, sys
        print("loading")
        def answer(text):
            os.write(1, b'1 {"result": "forged"}\\n')
            return text + sys.stdin.read()
    """
    use(folder, code)
    kept = folder.execute(["a"])
    assert kept.cases["a"].output == "a"
    assert kept.printed == ["loading", '1 {"result": "forged"}']


def test_only_a_retryable_transient_error_is_tried_again(folder):
    code = """
        from secondread import TransientError
        def answer(text):
            with open(text, "a") as calls:
                calls.write("call\\n")
            if text == "plain":
                raise TransientError("busy")
            if text == "other":
                raise KeyError("oops")
            if text == "always" or len(open(text).readlines()) < 3:
                raise TransientError("busy", retryable=True)
            return text
    """
    use(folder, code)
    names = ["plain", "other", "always", "twice"]
    kept = folder.execute(names)
    assert [len(folder.lines(name)) for name in names] == [1, 1, 4, 3]
    assert sorted(kept.errors) == ["always", "other", "plain"]
    assert kept.errors["other"] == "KeyError: 'oops' (bot.py, line 9)"
    assert kept.cases["always"].scores == {}
    assert kept.score("twice").value is True


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("time.sleep(600)", "time-out of 1 s"),
        ("sys.exit(3)", "SystemExit: 3"),
        ("os._exit(3)", "exited with code 3"),
        ("os.kill(os.getpid(), 9)", "crashed: Killed"),
        ("ctypes.string_at(0)", "crashed: Segmentation fault"),
    ],
)
def test_hang_exit_or_crash_costs_only_its_own_case(folder, fault, error):
    code = f"""
        import ctypes, os, resource, sys, time
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        def answer(text):
            time.sleep(0.02)
            if text == "c":
                {fault}
            return text
    """
    use(folder, code, timeout_s=1 if "sleep" in fault else 20, concurrency={"system": 4})
    kept = folder.execute("abcdefghijkl")
    assert (kept.state, len(kept.cases), list(kept.errors)) == ("COMPLETE", 12, ["c"])
    assert error in kept.errors["c"]


def test_call_that_holds_the_interpreter_costs_at_most_the_cases_in_flight(folder):
    code = """
        import re
        def answer(text):
            if text == "a":
                re.match("(x+)+y", "x" * 99)
            return text
    """
    use(folder, code, timeout_s=1, concurrency={"system": 2})
    kept = folder.execute("abcdefghijkl")
    assert "a" in kept.errors and len(kept.errors) <= 2
    assert len(kept.cases) == 12


@pytest.mark.parametrize(("kind", "sleep"), [("", "time"), ("async ", "await asyncio")])
def test_timed_out_call_does_no_more_work_while_its_neighbour_finishes(folder, kind, sleep):
    code = f"""
        import asyncio, time
        {kind}def answer(text):
            {sleep}.sleep({{"slow": 1.3, "first": 0.8, "second": 0.8}}[text])
            with open("finished", "a") as finished:
                finished.write(text + "\\n")
            return text
    """
    use(folder, code, timeout_s=1, concurrency={"system": 2})
    folder.execute(["slow", "first", "second"])
    time.sleep(0.1)
    assert "slow" not in folder.lines("finished")
    assert "first" in folder.lines("finished")


def test_result_that_cannot_be_stored_is_an_error_on_its_case(folder):
    code = """
        import functools
        deep = functools.reduce(lambda inner, _: [inner], range(300), [])
        def answer(text):
            return {"none": None, "nan": float("nan"), "set": {1}, "deep": deep, "empty": "",
                    "huge": "x" * 10_000_001, "half": "\\ud83d"}[text]
    """
    use(folder, code)
    kept = folder.execute(["none", "nan", "set", "deep", "huge", "empty", "half"])
    assert sorted(kept.errors) == ["deep", "huge", "nan", "none", "set"]
    assert kept.score("empty").value is False


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import absent_module", "No module named 'absent_module'"),
        ("def answer(:", "SyntaxError"),
        ("def other(text): pass", "has no attribute 'answer'"),
        ("def answer(text, more): pass", "a function of 1 argument"),
        ("import os; os._exit(1)", "exited with code 1"),
    ],
)
def test_function_that_cannot_be_loaded_is_refused_before_any_case(folder, code, cause):
    use(folder, code)
    with pytest.raises(Refusal, match=f"(?s)bot:answer cannot be loaded.*{cause}"):
        folder.execute(["a"])


def test_own_interpreter_needs_no_secondread_installed(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder.path / "env"], check=True)
    code = """
        import sys
        from secondread import TransientError
        def answer(text): return sys.prefix
    """
    use(folder, code, python="env/bin/python")
    assert folder.execute(["a"]).cases["a"].output == str(folder.path / "env")


def test_function_can_use_our_stats_beside_its_own(folder):
    folder.write("stats.py", "passed = 9")
    code = """
        import stats as own
        from secondread import TransientError, stats
        def answer(text): return str(stats.rate_interval(own.passed, 1).estimate)
    """
    use(folder, code)
    assert folder.execute(["a"]).cases["a"].output == "0.9"


def test_exit_handlers_run_when_the_run_ends(folder):
    code = """
        import atexit, pathlib
        atexit.register(pathlib.Path("cache").write_text, "saved")
        def answer(text): return text
    """
    use(folder, code)
    folder.execute(["a"])
    assert folder.lines("cache") == ["saved"]


def test_process_that_a_function_spawns_finds_the_users_app_folder(folder):
    code = """
        import concurrent.futures, multiprocessing
        def shout(text):
            return text.upper()
        def answer(text):
            spawn = multiprocessing.get_context("spawn")
            with concurrent.futures.ProcessPoolExecutor(1, spawn) as pool:
                return pool.submit(shout, text).result()
    """
    folder.write("app/bot.py", code)
    folder.configure(system={"callable": "app.bot:answer"})
    assert folder.execute(["a"]).cases["a"].output == "A"
