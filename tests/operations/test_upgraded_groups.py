"""A workspace of 0.1.0, which knew no groups and no expected answers. Its labels are synthetic.

It passed the policy below on each of `repeats`, `one-twin`, `paris` and `rome`. `chats` has every
kind of group, errors and unscored cases, and a sample of it against `more-chats`.
"""

import json
from collections import Counter
from pathlib import Path

import pytest
from sqlalchemy import func, select

from secondread.app.errors import Conflict
from secondread.app.files.records import RunRecord
from secondread.app.models import Account, Item, Label, Queue, Run, Sample
from secondread.app.queues.blindfold import Blindfold
from secondread.app.queues.group_picks import picked_cases
from secondread.app.queues.strata import strata_of, stratum_index
from secondread.app.results.agreement.key_accuracy import reviewer_accuracy
from secondread.app.results.gate.run_decision import gate
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.records.create import make_record
from secondread.app.results.records.verify import verify
from secondread.app.review.rounds import extend
from secondread.app.runs.store import store_run
from secondread.app.runs.stored_cases import answers_of
from secondread.app.runs.suite import Suite
from secondread.app.workspace import Workspace
from tests.support.team import draws_of

BACKUP = Path(__file__).with_name("grouped_workspace") / "0001.backup"
POLICY = PolicyText(
    "metrics: [{id: people, type: human_rate, criterion: correct}]\n"
    "rules: [{id: good, metric: people, min: 0.65}]",
    "release.yaml",
)


@pytest.fixture(params=["sqlite", "postgresql"])
def session(request, elsewhere, cli):
    config = elsewhere(request.param)
    assert cli("restore", BACKUP).code == 0
    workspace = Workspace(config)
    with workspace.session() as opened:
        yield opened
    workspace.engine.dispose()


def test_labels_and_keys_stay_and_pass_only_what_they_can_show(session):
    runs = {run.name: run for run in session.scalars(select(Run))}
    results = {name: gate(session, POLICY, run).rules[0] for name, run in runs.items()}
    assert results["repeats"].decision == "INSUFFICIENT_EVIDENCE"
    assert 0 < results["repeats"].counts.observed <= results["repeats"].counts.groups == 20
    assert (results["one-twin"].decision, results["paris"].decision) == ("PASS", "PASS")
    assert results["one-twin"].counts.observed >= 39
    assert results["rome"].reason == "nothing_observed"

    assert session.scalar(select(func.count()).where(Label.standing)) == 240
    olive = session.scalar(select(Account).filter_by(name="olive"))
    [mia] = reviewer_accuracy(session, runs["paris"].project, olive, Blindfold())
    assert mia.overall.matched == 1
    with pytest.raises(Conflict, match="Open a new sample"):
        extend(session, session.get_one(Queue, 1), 2, None)

    record = json.loads(json.dumps(make_record(session, POLICY, runs["repeats"]).as_json()))
    assert record["result"]["rules"] == [results["repeats"].as_json()]
    assert verify(record, "record.json").problems == []


def test_runs_and_picks_are_those_that_an_import_and_a_draw_give_today(session):
    for run in session.scalars(select(Run)).all():
        cases = answers_of(session, run, 0, None).cases
        again = store_run(session, run.project, f"{run.name} again", RunRecord(cases))
        for column in ("digest", "answers_digest", "group_count", "grouped_by"):
            assert getattr(run, column) == getattr(again, column), (run.name, column)

    thinned = session.scalars(select(Queue).join(Sample).where(Sample.thinned)).all()
    assert [queue.run.name for queue in thinned] == ["repeats", "one-twin", "chats"]
    for queue in thinned:
        suite = Suite(queue.run, queue.baseline, queue.criterion)
        strata = strata_of(queue.samples[0])
        drawn = {draw.item_id: draw.group_size for draw in draws_of(queue)}
        picked, groups = picked_cases(session, suite, queue.seed)
        sizes = Counter(strata[stratum_index(strata, case.judged)].name for case in picked)
        sizes["no answer"] = groups - len(picked)
        assert Counter({band.name: band.size for band in strata}) == sizes
        by_key = {case.key: case for case in suite.cases(session)}
        size_of = {case.key: case.group_size for case in picked}
        for item in session.scalars(select(Item).filter_by(queue_id=queue.id)):
            case = by_key[item.case_key]
            assert drawn.get(item.id, 0) == size_of.get(case.key, 0)
            assert (item.identity, item.baseline_identity) == (
                case.identity,
                case.baseline_identity,
            )
