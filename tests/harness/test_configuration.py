import json

import pytest

from secondread.app.errors import Refusal
from secondread.app.harness.setups import read_setup

SECRET = "s3cr3t/value+1"
JUDGE = "type: rubric_judge, criterion: ok, model: m, provider: openai_compatible"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sytem: {}", "unknown key sytem. The keys here are version, dataset, system"),
        ("dataset: {path: a.csv}", "dataset: unknown key path. The keys here are file"),
        ("system: {http: 'http://127.0.0.1'}", "system.http: write this as .* keys here are url"),
        ("evaluators: [{criterion: ok}, 3]", r"evaluators\[1\]: give a type, which is one of"),
        ("evaluators: [{regex: a, contains: b}]", "give a type"),
        ("evaluators: [regex]", "pattern: this key is required"),
        ("system: {http: {headers: {A: Bearer $KEY}}}", "headers.A: write a variable exactly as"),
        ("system: {http: {url: '${URL:-x}'}}", "url: write a variable exactly as"),
        ("system: {callable: 'app.py:answer'}", "system.callable: write it as module:function"),
        ("system: {callable: 'a:b', http: {url: 'http://127.0.0.1'}}", "exactly one of callable"),
        ("system: {http: {url: '127.0.0.1:9'}}", "system.http.url: this must be an address"),
        ("system: {http: {url: '${ABSENT_URL}'}}", "system.http.url: set ABSENT_URL"),
        ("system: {rag: {retrieve: 'a:b', generate: 'a:c', depth: 2}}", "cannot exceed depth"),
        ("concurrency: {system: 0}", "concurrency.system"),
        ("evaluators: [{type: regex, criterion: ok, pattern: (}]", "not a regular expression"),
        ("evaluators: [{type: exact, criterion: ok}]", "exact_match"),
        ("evaluators: [&a {type: contains, criterion: ok}, *a]", "more than one scores ok"),
        (f"evaluators: [{{{JUDGE}, rubric: r}}]", "give a base_url"),
        (f"evaluators: [{{{JUDGE}}}]", "exactly one of rubric and rubric_file"),
        ("env: {KEY: ${KEY}}", "in quotes"),
        ("env: &a {A: *a}", "contains itself"),
    ],
)
def test_wrong_configuration_is_refused_with_its_key_and_cause(folder, text, cause):
    folder.write("secondread.yaml", text)
    with pytest.raises(Refusal, match=cause):
        read_setup(folder.config)


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("[exact_match]", "{type: exact_match, criterion: exact_match}"),
        ("{type: contains, name: ok}", "{type: contains, criterion: ok}"),
        ("[contains: expected]", "{type: contains, criterion: contains}"),
        ("[{contains: Paris, criterion: ok}]", "{type: contains, criterion: ok, value: Paris}"),
        ("{regex: 'a${b}'}", "{type: regex, criterion: regex, pattern: 'a${b}'}"),
        ("['checks:polite']", "{type: callable, criterion: polite, callable: 'checks:polite'}"),
        ("{ok: {callable: 'a:b'}}", "{type: callable, criterion: ok, callable: 'a:b'}"),
        (
            "[rubric_judge: {name: ok, provider: openai_compatible, model: m, rubric: r,"
            " base_url: 'http://127.0.0.1'}]",
            f"{{{JUDGE}, rubric: r, base_url: 'http://127.0.0.1'}}",
        ),
    ],
)
def test_short_spellings_mean_the_same_as_the_full_ones(folder, short, full):
    folder.write("short.yaml", f"system: app:answer\nconcurrency: 2\nevaluators: {short}")
    rest = "system: {callable: 'app:answer'}\nconcurrency: {system: 2, judge: 2}"
    folder.write("full.yaml", f"{rest}\nevaluators: [{full}]")
    one, other = (read_setup(folder.path / name) for name in ("short.yaml", "full.yaml"))
    assert (one.config, one.system_digest) == (other.config, other.system_digest)


def test_secret_that_a_service_echoes_is_kept_out_of_all_that_is_stored(
    folder, service, monkeypatch
):
    def echo(request):
        sent = request.headers["Authorization"]
        if "messages" in request.body:
            return service.completion(json.dumps({"reason": sent, "verdict": "fail"}))
        replies = {"error": (400, sent), "cut": (400, "x" * 1975 + sent), "answer": (200, [sent])}
        return replies[request.body["id"]]

    monkeypatch.setenv("PASS_PHRASE", SECRET)
    service.respond = echo
    http = {"url": service.url, "headers": {"Authorization": "Bearer ${PASS_PHRASE}"}}
    leak = {"type": "contains", "criterion": "leak", "value": SECRET}
    judge = service.judge(api_key="typed-in-the-file")
    folder.configure(system={"http": http}, evaluators=[leak, judge], budget={"cases": 3})
    kept = folder.execute(["error", "cut", "answer", "left open"])
    assert kept.errors["error"] == "HTTP 400: Bearer ${PASS_PHRASE}"
    assert kept.score("answer").reason == "Bearer [secret]"
    assert kept.score("answer", "leak").value is True
    sent_to_judge = service.requests[-1][2]
    assert "s3c" not in f"{kept}{folder.lines('journal')}{sent_to_judge}"


def test_key_that_a_callable_reads_for_itself_is_masked_too(folder, monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", SECRET)
    code = """
        import os, urllib.parse
        def answer(text):
            print("using", os.environ["VENDOR_API_KEY"])
            raise ValueError("/?key=" + urllib.parse.quote_plus(os.environ["VENDOR_API_KEY"]))
    """
    folder.write("bot.py", code)
    folder.configure(system={"callable": "bot:answer"})
    kept = folder.execute(["a"])
    assert kept.errors["a"].startswith("ValueError: /?key=${VENDOR_API_KEY}")
    assert kept.printed == ["using ${VENDOR_API_KEY}"]


def test_refusal_does_not_quote_a_secret(folder, monkeypatch):
    monkeypatch.setenv("ODD", f"{SECRET}\nmore")
    folder.configure(system={"http": {"url": "${ODD}", "headers": {"X": "${ODD}"}}})
    with pytest.raises(Refusal) as refusal:
        read_setup(folder.config)
    assert len(refusal.value.problems) == 2 and "s3c" not in str(refusal.value)
