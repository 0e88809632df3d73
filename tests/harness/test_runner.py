import json
from collections import Counter

from secondread.app.errors import Outage

LOGGING_SYSTEM = """
    import time
    def answer(text):
        with open("calls", "a") as calls:
            calls.write(text + "\\n")
        time.sleep(0.01)
        return text
"""
CASES = [f"c{n}" for n in range(40)]


def use(folder, **settings):
    folder.write("bot.py", LOGGING_SYSTEM)
    folder.configure(system={"callable": "bot:answer"}, **settings)


def test_budget_of_cases_stops_the_run_as_partial(folder):
    use(folder, budget={"cases": 25})
    kept = folder.execute(CASES)
    assert (kept.state, len(kept.cases), len(folder.lines("calls"))) == ("PARTIAL", 25, 25)
    assert folder.execute(CASES, kept).state == "COMPLETE"


def test_budget_of_time_lets_calls_in_flight_finish(folder):
    use(folder, budget={"seconds": 0.05}, concurrency={"system": 2})
    kept = folder.execute(CASES)
    assert (kept.state, kept.reason) == ("PARTIAL", "The budget of 0.05 seconds is spent.")
    assert sorted(kept.cases) == sorted(folder.lines("calls"))


def test_resume_repeats_neither_an_answer_nor_a_verdict_of_an_open_case(folder, service):
    service.respond = lambda request: service.completion("pass")
    judges = [service.judge(), service.judge(criterion="kind", rubric="Be kind.")]
    use(folder, evaluators=judges, budget={"judge_tokens": 1500}, concurrency={"judge": 1})
    kept = folder.execute(CASES)
    assert (kept.state, len(service.requests)) == ("PARTIAL", 15)
    assert len(folder.lines("calls")) > len(kept.cases)

    with (folder.path / "journal").open("a") as journal:
        journal.write('["c39", "", ["half a li')
    use(folder, evaluators=judges)
    folder.execute(CASES, kept)
    assert kept.state == "COMPLETE"
    assert Counter(folder.lines("calls")) == Counter(CASES)
    assert len({json.dumps(body) for _, _, body in service.requests}) == len(service.requests) == 80
    assert all(kept.score(name).value and kept.score(name, "kind").value for name in CASES)


def test_store_that_fails_ends_the_run_in_error_and_loses_no_call(folder):
    def refuse(cases):
        raise Outage("The server has gone.")

    use(folder)
    kept = folder.execute([])
    kept.append = refuse
    folder.execute(CASES, kept)
    assert (kept.state, kept.reason) == ("RUN_ERROR", "The server has gone.")
    del kept.append
    assert len(folder.execute(CASES, kept).cases) == 40
    assert Counter(folder.lines("calls")) == Counter(CASES)
