import time
from email.utils import formatdate

import pytest

from secondread.app.files.records import CaseRecord
from secondread.app.harness.http_faults import retry_after


def use(folder, service, concurrency=8, **http):
    http = {"url": service.url, "output_path": "answer"} | http
    folder.configure(system={"http": http}, concurrency={"system": concurrency})


def test_passing_faults_are_tried_four_times_and_lasting_ones_once(folder, service):
    def respond(request):
        return None if request.body["id"] == "dropped" else (int(request.body["id"]), "no")

    service.respond = respond
    use(folder, service)
    expected = {"dropped": 4, "408": 4, "429": 4, "500": 4, "503": 4, "529": 4}
    expected |= {"302": 1, "400": 1, "403": 1, "404": 1, "200": 1}
    kept = folder.execute(expected)
    assert {name: len(times) for name, times in service.times.items()} == expected
    assert (kept.state, set(kept.errors)) == ("COMPLETE", set(expected))
    assert kept.errors["500"] == "HTTP 500: no (tried 4 times)"


def test_retry_after_is_honoured(folder, service):
    service.respond = lambda request: (
        (200, {"answer": "a"}) if request.attempt > 1 else (503, "", {"Retry-After": "1"})
    )
    use(folder, service)
    assert folder.execute(["a"]).cases["a"].output == "a"
    first, second = service.times["a"]
    assert second - first >= 1


def test_rate_limit_holds_back_the_other_cases_too(folder, service):
    service.respond = lambda request: (
        (200, {"answer": ""}) if len(service.requests) > 1 else (429, "", {"Retry-After": "0.3"})
    )
    use(folder, service, concurrency=1)
    assert folder.execute("ab").errors == {}
    assert service.times["b"][0] - service.times["a"][0] >= 0.3


def test_retry_after_is_read_as_seconds_milliseconds_or_a_date():
    assert retry_after({"retry-after": "2", "retry-after-ms": "1500"}) == 1.5
    date = formatdate(time.time() + 30, usegmt=True)
    assert retry_after({"retry-after": date}) == pytest.approx(30, abs=2)
    assert [retry_after({"retry-after": odd}) for odd in ("soon", "-5", "nan", "")] == [0] * 4


def test_reply_that_trickles_in_is_stopped_by_the_time_out(folder, service):
    def trickle(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n")
        for _ in range(999):
            request.wfile.write(b" ")
            time.sleep(0.02)

    service.respond = trickle
    use(folder, service, timeout_s=0.1)
    assert folder.execute(["a"]).errors == {"a": "No reply within 0.1 s (tried 4 times)"}


def test_body_is_filled_from_the_case_and_the_answer_is_picked_from_the_reply(folder, service):
    service.respond = lambda request: (200, {"choices": [{"text": "Paris"}]})
    body = {"q": "{{input}}", "prompt": "In {{ metadata.lang }}: {{input.text}}", "n": 1}
    use(folder, service, body=body, output_path="$.choices[0].text")
    case = CaseRecord("a", {"text": 'say "{{id}}"'}, expected="x", metadata={"lang": "fr"})
    assert folder.execute([case]).cases["a"].output == "Paris"
    assert service.requests[0][2] == {"q": case.input, "prompt": 'In fr: say "{{id}}"', "n": 1}


def test_whole_reply_is_the_answer_and_plain_text_is_not_rounded(folder, service):
    service.respond = lambda request: (200, request.body["id"])
    use(folder, service, output_path=None)
    answers = {"3.10": "3.10", "9" * 30: "9" * 30, "2.5": 2.5, "yes": "yes", '{"a": 1}': {"a": 1}}
    assert {key: case.output for key, case in folder.execute(answers).cases.items()} == answers


def test_reply_without_the_answer_is_an_error(folder, service):
    service.respond = lambda request: (200, {"result": "a"})
    use(folder, service)
    assert folder.execute(["a"]).errors == {"a": "The reply has nothing at answer"}
