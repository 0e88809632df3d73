"""A service that stops serving leaves a run PARTIAL, and nothing that it refused is lost."""

import json
import resource
import subprocess
import threading
from collections import Counter

import pytest

from secondread.app.files.records import CaseRecord
from secondread.app.runs import quota
from secondread.app.runs.queries import find_run
from tests.support.servers import SECONDREAD

MATCH = {"type": "exact_match", "criterion": "ok"}
CASES = [f"c{n}" for n in range(200)]


def error(**fields):
    return {"error": fields}


LIMITS = "You have reached your specified API usage limits. You will regain access on 2027-02-01."
PER_DAY = {"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}
REFUSALS = {
    "down": ((503, "busy"), "seems to be down"),
    "dropped": (None, "seems to be down"),
    "forbidden": ((403, "no"), "seems to be down"),
    "unknown model": ((404, error(code="model_not_found")), "seems to be down"),
    "key": ((401, error(code="invalid_api_key")), "key is refused"),
    "gemini key": ((400, [error(message="API key not valid.")]), "key is refused"),
    "credit": ((402, error(code=402)), "out of credit"),
    "usage limits": ((400, error(type="invalid_request_error", message=LIMITS)), "out of credit"),
    "an hour": ((429, "", {"Retry-After": "3600"}), "wait 3600 s"),
    "a day": ((429, [error(details=[PER_DAY, {"retryDelay": "1s"}])]), "day's quota"),
}


def case_of(body):
    return body.get("id") or json.loads(body["messages"][-1]["content"].splitlines()[1])["input"]


class Provider:
    """Answers as the system and as the judge, except for the calls that `refuses` picks."""

    def __init__(self, service, refuses, refusal=(503, "busy")):
        self.service = service
        self.refuses = refuses
        self.refusal = refusal
        self.served = Counter()
        service.respond = self.respond

    def respond(self, request):
        role = "system" if "id" in request.body else "judge"
        case = case_of(request.body)
        if self.refuses(role, int(case[1:])):
            return self.refusal
        self.served[role, case] += 1
        return (200, case) if role == "system" else self.service.completion("pass")

    def recover(self):
        self.refuses = lambda role, number: False


@pytest.fixture(params=["local", "server"])
def run(request, cli, folder, team, monkeypatch, tmp_path):
    where = []
    if request.param == "server":
        where = ["--server", request.getfixturevalue("server").url, "--token", team.token("adam")]
        monkeypatch.setenv("SECONDREAD_HOME", str(tmp_path / "laptop"))
    return lambda *options: cli("run", folder.config, *options, *where)


def stored(team, name):
    team.session.expire_all()
    return find_run(team.session, team.project, name)


@pytest.mark.parametrize("failing", ["system", "judge"])
@pytest.mark.parametrize("kind", REFUSALS)
def test_provider_that_stops_serving_stops_the_run_until_it_is_resumed(
    folder, service, failing, kind
):
    refusal, reason = REFUSALS[kind]
    provider = Provider(service, lambda role, _: role == failing and len(provider.served) >= 8)
    provider.refusal = refusal
    system = {"http": {"url": service.url}}
    folder.configure(system=system, evaluators=[service.judge()], concurrency=1)
    kept = folder.execute(CASES[:40])
    assert (kept.state, kept.errors) == ("PARTIAL", {})
    assert reason in kept.reason
    assert len({case_of(body) for _, _, body in service.requests}) < 40

    provider.recover()
    folder.execute(CASES[:40], kept)
    assert kept.state == "COMPLETE"
    assert all(kept.score(name).value for name in CASES[:40])
    assert Counter(provider.served.values()) == {1: 80}


def test_outage_of_one_stage_of_a_users_system_stops_the_run(folder):
    code = """
        from secondread import TransientError
        def retrieve(question, depth): return []
        def generate(question, context): raise TransientError("busy", retryable=True)
    """
    folder.write("bot.py", code)
    folder.configure(system={"rag": {"retrieve": "bot:retrieve", "generate": "bot:generate"}})
    kept = folder.execute(CASES)
    assert (kept.state, kept.cases) == ("PARTIAL", {})
    assert "bot:generate" in kept.reason


def test_cases_that_always_fail_at_the_end_are_stored_once_the_user_says_so(folder, service):
    Provider(service, lambda role, number: number >= 12)
    system = {"http": {"url": service.url}}
    folder.configure(system=system, concurrency=1)
    kept = folder.execute(CASES[:20])
    assert (kept.state, len(kept.cases)) == ("PARTIAL", 12)
    assert "'outage_after: 9'" in kept.reason
    folder.configure(system=system, outage_after=9)
    assert (folder.execute(CASES[:20], kept).state, len(kept.errors)) == ("COMPLETE", 8)


def test_run_stopped_by_an_outage_exits_5_and_resumes(run, folder, service, team):
    provider = Provider(service, lambda role, number: number >= 20)
    folder.write_cases(200)
    folder.configure(system={"http": {"url": service.url}}, evaluators=[MATCH], concurrency=2)
    assert run("--run", "v1").code == 5
    assert run("--run", "v1", "--resume").code == 5
    assert (stored(team, "v1").state, stored(team, "v1").case_count) == ("PARTIAL", 20)
    assert "--resume" in run("--retry-errors", "v1").err
    provider.recover()
    assert run("--run", "v1", "--resume").code == 0
    assert stored(team, "v1").criterion("ok").scored_count == 200


def test_retrying_errors_makes_a_new_run_and_calls_only_what_is_missing(run, folder, service, team):
    broken = {("system", 3), ("system", 4), ("judge", 7)}
    provider = Provider(service, lambda *call: call in broken)
    folder.write_cases(12)
    settings = {"system": {"http": {"url": service.url}}}
    settings["evaluators"] = [MATCH, service.judge(criterion="kind")]
    folder.configure(**settings)
    assert "--retry-errors v1" in run("--run", "v1").out
    provider.recover()

    folder.configure(**settings, env={"MODEL": "another"})
    assert "the system" in run("--retry-errors", "v1").err
    folder.configure(**settings, budget={"cases": 1})
    assert run("--retry-errors", "v1").code == 5
    folder.configure(**settings)
    assert run("--retry-errors", "v1", "--resume").code == 0

    assert Counter(provider.served.values()) == {1: 24}
    assert [each.scored_count for each in stored(team, "v1").criteria] == [10, 9]
    assert [each.scored_count for each in stored(team, "v1-retried").criteria] == [12, 12]
    assert quota.used_this_month(team.session) == 12 + 3
    assert "nothing to retry" in run("--retry-errors", "v1-retried").err
    team.run("imported", errors=[1])
    assert "not made by" in run("--retry-errors", "imported").err


def test_resume_is_refused_once_the_users_modules_have_changed(run, folder):
    modules = {
        "bot.py": "import early\ndef answer(text):\n    from parts import late\n    return text\n",
        "early.py": "",
        "parts/late.py": "from . import prompts\n",
        "parts/prompts.py": "",
        "checks.py": "def ok(case): return True\n",
    }
    for name, code in modules.items():
        folder.write(name, code)
    folder.write_cases(4)
    folder.configure(system="bot:answer", evaluators=["checks:ok"], budget={"cases": 2})
    assert run("--run", "v1").code == 5
    for name in ("early.py", "parts/prompts.py", "checks.py"):
        folder.write(name, f"{modules[name]}CHANGED = True\n")
        refused = run("--run", "v1", "--resume")
        assert refused.code == 2 and name in refused.err
        folder.write(name, modules[name])
    folder.write("unrelated.py", "")
    assert run("--run", "v1", "--resume").code == 0


def test_run_with_no_record_of_its_modules_resumes_but_is_not_retried(cli, folder, team):
    folder.write("bot.py", "def answer(text): return None if text == 'c0' else text")
    folder.write_cases(4)
    folder.configure(system="bot:answer", budget={"cases": 2})
    cli("run", folder.config, "--run", "v1")
    # As 0.1.0 stored it.
    run = stored(team, "v1")
    run.config = {"digests": run.config["digests"]}
    team.session.commit()
    assert cli("run", folder.config, "--run", "v1", "--resume").code == 0
    assert "no record of your modules" in cli("run", folder.config, "--retry-errors", "v1").err


def test_run_with_no_policy_and_no_answer_at_all_exits_5(run, folder):
    folder.write("bot.py", "def answer(text): raise OSError")
    folder.write_cases(6)
    folder.configure(system="bot:answer")
    assert run("--run", "v1").code == 5


def test_judging_that_gives_no_score_at_all_exits_5(cli, folder, service, team):
    team.run("v1", size=3)
    service.respond = lambda request: service.completion("Who can say?")
    folder.configure(evaluators=[service.judge()])
    assert cli("judge", "v1", "--config", folder.config).code == 5


def test_process_that_restarts_on_changed_code_answers_nothing(folder):
    code = """
        import os
        def answer(text):
            open("bot.py", "w").write("def answer(text): return 'another system'")
            os._exit(1)
    """
    folder.write("bot.py", code)
    folder.configure(system="bot:answer", concurrency=1)
    kept = folder.execute("abc")
    assert kept.state == "RUN_ERROR"
    assert not any(case.output for case in kept.cases.values())


def test_concurrency_above_the_limit_on_open_files_is_lowered_to_fit(folder, service, team):
    def respond(request):
        threading.Event().wait(0.3)
        return 200, "answer"

    service.respond = respond
    folder.write_cases(300)
    folder.configure(system={"http": {"url": service.url}}, concurrency={"system": 300})
    finished = subprocess.run(
        [SECONDREAD, "run", "--run", "v1"],
        cwd=folder.path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
        capture_output=True,
        text=True,
    )
    assert (finished.returncode, stored(team, "v1").answered_count) == (0, 300)
    assert "ulimit -n" in finished.stderr


def test_error_inside_a_200_is_retried(folder, service):
    half = {"message": {"content": "pass"}, "finish_reason": "error"}
    faults = [error(code=502), {"choices": [half | error(code=429)]}, {"choices": [half]}]
    service.respond = lambda request: (
        (200, faults[request.attempt - 1]) if request.attempt < 4 else service.completion("fail")
    )
    system = {"http": {"url": service.url, "output_path": "choices.0.message.content"}}
    folder.configure(system=system, evaluators=[service.judge()])
    kept = folder.execute(["a"])
    assert (kept.cases["a"].output, kept.score("a").value) == ("fail", False)


def test_wait_that_gemini_asks_for_in_the_body_is_honoured(folder, service):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.3s"}]
    service.respond = lambda request: (
        (429, [error(details=details)]) if request.attempt == 1 else service.completion("pass")
    )
    folder.configure(evaluators=[service.judge()])
    assert folder.execute([CaseRecord("a", "q", "answer")]).score("a").value
    [(first, second)] = service.times.values()
    assert second - first >= 0.3
