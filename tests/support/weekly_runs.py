"""Runs that differ in a few answers, and finished queues on them."""

from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.records.create import make_record
from secondread.app.review import queue_changes
from tests.support.team import number_of

POLICY = "rules: [{id: good, metric: correct, min: 0.6}]"


def week(team, name, changed=(), size=20, version="1", errors=(), **parts):
    """`parts` gives a case's other fields from its number."""

    def case(n):
        if n in errors:
            return CaseRecord(f"c{n}", f"Question {n}", error="HTTP 500")
        return CaseRecord(
            f"c{n}",
            f"Question {n}",
            f"Answer {n} {name if n in changed else ''}",
            scores={"correct": ScoreRecord(n % 4 != 0, "judgy", version)},
            **{field: make(n) for field, make in parts.items()},
        )

    return team.store(name, map(case, range(size)))


def truth(key):
    return "pass" if number_of(key) % 10 else "fail"


def close(team, queue):
    queue_changes.close(team.session, queue, None)
    team.session.commit()


def finished(team, run="v1", answer=truth, **settings):
    queue = team.queue(run, **settings)
    for reviewer in [one.name for one in queue.reviewers]:
        team.label(queue, reviewer, answer)
    close(team, queue)
    return queue


def served(team, queue):
    return {item.case_key for item in team.items(queue)}


def record_of(team, run, policy=POLICY, baseline=None):
    return make_record(team.session, PolicyText(policy, "policy.yaml"), run, baseline).as_json()
