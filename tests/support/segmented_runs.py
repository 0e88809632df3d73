"""Runs whose cases have metadata, and short policies on them."""

import json

from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.records.create import make_record
from secondread.app.results.records.verify import verify
from secondread.app.results.steps.progress import keep_up
from tests.support.team import number_of


def german_tenth(n):
    return {"language": "en" if n % 10 else "de"}


def store(team, size, good, fields=german_tenth, name="v1", check=True, says="", **more):
    """`good(n)` is None for a case that errors."""

    def case(n):
        one = CaseRecord(f"c{n}", f"Question {n}", metadata=fields(n))
        one.group = more["group"](n) if "group" in more else None
        if good(n) is None:
            one.error = "HTTP 500"
            return one
        one.output = f"Answer {n}{says}"
        scorer = {"deterministic": True} if check else {"judge": "judgy", "judge_version": "1"}
        one.scores["correct"] = ScoreRecord(bool(good(n)), **scorer)
        return one

    return team.store(name, map(case, range(size)))


def rules(*asks):
    return "rules:\n" + "".join(
        f"  - {{id: r{number}, metric: correct, {ask}}}\n" for number, ask in enumerate(asks)
    )


def decisions(result):
    return {rule.id: rule.decision for rule in result.rules}


def read_until_it_stops(team, queue, good):
    for _ in range(15):
        team.label(queue, "mia", lambda key: "pass" if good(number_of(key)) else "fail")
        keep_up(team.session, queue)
        if queue.stopped:
            return queue
    raise AssertionError("it neither grows nor stops")


def recorded(team, run, policy, baseline=None):
    """The record's JSON, once it has been seen to replay and to agree with the gate."""
    record = make_record(team.session, PolicyText(policy, "policy"), run, baseline).as_json()
    record = json.loads(json.dumps(record))
    assert verify(record, "record").problems == []
    assert record["result"] == json.loads(json.dumps(team.gate(run, policy, baseline).as_json()))
    return record


def poor_in_german(n):
    return n % 20 != 0 and n % 37 != 1
