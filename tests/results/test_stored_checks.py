"""A judge's stored checks give what its labels would, whatever has happened since."""

import random
from contextlib import contextmanager
from itertools import count

import pytest
from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from secondread import stats
from secondread.app import memory
from secondread.app.errors import Refusal
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.labels.record import undo
from secondread.app.models import Queue
from secondread.app.queues.blindfold import Blindfold
from secondread.app.removal import deletion, erasure
from secondread.app.removal.renames import rename
from secondread.app.results import heavy_statistics
from secondread.app.results.evidence import precedents, queries, shared_answers, stored_checks
from secondread.app.results.judges.report import judge_report
from secondread.app.results.overview.stored_decisions import decide_runs
from secondread.app.review import queue_changes, resolutions, rounds
from secondread.app.review.deactivation import deactivate_account
from secondread.app.review.keys import open_keyring
from secondread.app.runs.suite import Suite
from tests.support.sampling import floor, sampled
from tests.support.team import number_of

POLICY = "minimum_evaluator_agreement: 0.5\nrules: [{id: good, metric: correct, min: 0.3}]"


@pytest.fixture
def new_process(monkeypatch):
    """Call it to forget all that this process has worked out."""

    def forget(patch=monkeypatch):
        kept = {}

        def keep(key, compute):
            if key not in kept:
                kept[key] = compute()
            return kept[key]

        patch.setattr(memory, "_kept", keep)
        patch.setattr(memory, "_kept_large", keep)

    forget()
    return forget


@contextmanager
def from_the_labels(new_process):
    """Nothing that is kept or stored is read, and nothing is added to either."""
    with pytest.MonkeyPatch.context() as patch:
        new_process(patch)
        patch.setattr(stored_checks.CheckReader, "_row", lambda *_: None)
        patch.setattr(stored_checks, "put_rows_aside", lambda *_: None)
        patch.setattr(shared_answers, "FEW_RUNS", 1000)
        yield


def all_that_is_read(team, run):
    decision = team.gate(run, POLICY).as_json()
    suite = Suite(run, None, "correct")
    facts = precedents.precedents_of(team.session, suite, "verdict", with_local=False)
    return decision, facts, judge_report(team.session, run, "correct").as_json()


class Weeks:
    """Weekly runs that share some answers, and things that a team may do about them."""

    def __init__(self, team, seed):
        self.team = team
        self.session = team.session
        self.olive = team.accounts["olive"]
        self.random = random.Random(seed)
        self.numbers = count()
        self.unsampled = [self.store()]

    def store(self):
        week = next(self.numbers)
        unchanged = self.random.choice([20, 50, 50])

        def case(n):
            one = CaseRecord(f"c{n}", f"Question {n}")
            one.output = f"Answer {n}." if n < unchanged else f"Answer {n} of week {week}."
            one.scores["correct"] = ScoreRecord(n % 2 == 0, judge="judgy", judge_version="1")
            return one

        return self.team.store(f"week {week}", map(case, range(80)))

    def some_queue(self):
        queues = self.session.scalars(select(Queue).where(~Queue.deleted).order_by(Queue.id))
        return self.random.choice(queues.all())

    def verdict(self, key):
        agrees = self.random.random() < 0.95
        return "pass" if (number_of(key) % 2 == 0) == agrees else "fail"

    def sample_a_week(self):
        both = {"reviewers": ["mia", "max"], "num_annotators_per_item": 2}
        queue = self.team.queue(self.store().name, sample=14, **both)
        self.team.label(queue, "mia", self.verdict)
        self.team.label(queue, "max", self.verdict)
        # Nobody can take a label back, so the next week carries them all.
        for reviewer in queue.reviewers:
            reviewer.undoable_item_id = None

    def store_a_run(self):
        self.unsampled.append(self.store())

    def label(self):
        queue = self.some_queue()
        self.team.label(queue, self.random.choice(["mia", "max"]), self.verdict)

    def extend(self):
        queue = self.some_queue()
        rounds.extend(self.session, queue, queue.round + 1, self.olive)
        self.session.commit()
        self.team.label(queue, "mia", self.verdict)

    def undo(self):
        queue = self.some_queue()
        self.team.label(queue, "max", self.verdict)
        self.session.commit()
        undo(self.session, self.team.reviewer(queue, "max"))

    def resolve(self):
        queue = self.some_queue()
        for item in self.session.scalars(resolutions.awaiting(queue)).all():
            self.team.resolve(queue, item.case_key, self.random.choice(["pass", "fail"]))

    def give_a_key(self):
        queue = self.some_queue()
        keyring = open_keyring(self.session, queue, "correct", self.olive, Blindfold())
        keyring.set(self.random.choice(self.team.items(queue)), "fail")

    def close(self):
        queue_changes.close(self.session, self.some_queue(), self.olive)

    def rename(self):
        rename(self.session, self.some_queue().run, f"renamed {next(self.numbers)}", self.olive)

    def erase(self):
        text = f"Answer {self.random.randrange(40)} of"
        planned = erasure.plan_erasure(self.session, self.team.workspace.config, text)
        erasure.erase(self.session, planned, self.olive)

    def delete(self):
        config = self.team.workspace.config
        run = self.some_queue().run
        deletion.carry_out(self.session, deletion.plan_deletion(self.session, config, run), None)
        deletion.purge_deleted(self.session, config, [run])
        self.sample_a_week()

    def deactivate_or_return(self):
        reviewer = self.team.accounts["max"]
        if reviewer.active:
            deactivate_account(self.session, reviewer, self.olive)
        else:
            reviewer.active = True


CHANGES = [
    *(Weeks.store_a_run, Weeks.extend, Weeks.label, Weeks.undo, Weeks.resolve, Weeks.give_a_key),
    *(Weeks.close, Weeks.rename, Weeks.erase, Weeks.delete, Weeks.deactivate_or_return),
]


@pytest.mark.databases("sqlite", "postgresql")
def test_a_warm_answer_is_the_cold_one_after_any_change(team, new_process, monkeypatch):
    monkeypatch.setattr(shared_answers, "FEW_RUNS", 1)
    weeks = Weeks(team, seed=0)
    for _ in range(3):
        weeks.sample_a_week()
    weeks.store_a_run()
    team.session.commit()
    seen = [all_that_is_read(team, weeks.unsampled[-1])]
    for change in weeks.random.sample(CHANGES, len(CHANGES)):
        try:
            change(weeks)
            team.session.commit()
        except Refusal:
            team.session.rollback()
        if weeks.random.random() < 0.5:
            new_process()
        run = weeks.random.choice(weeks.unsampled[-2:])
        seen.append(all_that_is_read(team, run))
        with from_the_labels(new_process):
            assert seen[-1] == all_that_is_read(team, run), change.__name__
    assert len(set(map(repr, seen))) > 5


def test_a_check_follows_a_resolution_in_the_queue_that_it_carries_from(team, new_process):
    both = {"reviewers": ["mia", "max"], "num_annotators_per_item": 2}
    team.run(size=8, says="the same")
    first = team.queue(sample=8, **both)
    team.label(first, "mia", "pass")
    team.label(first, "max", lambda key: "fail" if key in ("c1", "c2") else "pass")
    queue_changes.close(team.session, first, None)
    later = team.run("v2", size=12, says="the same")
    team.queue("v2", sample=4, **both)

    def carried_splits():
        checks = precedents.judge_checks(team.session, later.criteria[0], with_local=False)
        with stored_checks.figures_kept(team.session, checks, 0.95):
            return sum(tally.count for tally in checks[-1].sample.tallies if tally.split)

    assert carried_splits() == 2
    team.resolve(first, "c1", "fail")
    assert carried_splits() == 1
    team.resolve(first, "c2", "pass")
    new_process()
    assert carried_splits() == 0


@pytest.fixture
def checked(team):
    """A run with no sample, whose judge has passed a check."""
    team.run(size=100)
    sampled(team, size=60)
    return team.run("next", size=400)


def test_a_new_process_works_out_no_check_that_the_worker_has(
    team, checked, new_process, monkeypatch
):
    sampled(team, run="next", size=40)
    team.policy(floor(0.4))
    decide_runs(team.session, team.project.id)
    new_process()
    monkeypatch.delattr(queries, "check_facts")
    monkeypatch.setattr(stats, "separation_interval", None)
    monkeypatch.setattr(stats, "pass_rates", None)
    assert team.gate(team.run("unread", size=400), floor(0.4)).decision == "PASS"


def test_a_running_process_takes_up_the_figures_that_another_has_stored(
    team, checked, new_process, monkeypatch
):
    stricter = f"confidence_level: 0.96\n{floor(0.4)}"
    monkeypatch.setattr(stored_checks, "FEW_CHECKS", 0)
    team.gate(checked, floor(0.4))
    with pytest.MonkeyPatch.context() as elsewhere:
        new_process(elsewhere)
        expected = team.gate(checked, stricter).as_json()
    monkeypatch.setattr(stats, "separation_interval", None)
    assert team.gate(checked, stricter).as_json() == expected


def test_another_release_reads_no_stored_check(team, checked, new_process, monkeypatch):
    assert team.gate(checked, floor(0.4)).decision == "PASS"
    new_process()
    monkeypatch.setattr(heavy_statistics, "_VERSION", "99")
    monkeypatch.setattr(
        stats, "separation_interval", lambda *_, **__: stats.Interval(0, -1, 1, 0.95, "newer")
    )
    assert team.gate(checked, floor(0.4)).rules[0].reason == "judge_not_checked"


def test_a_gate_decides_though_nothing_can_be_stored(team, checked, monkeypatch):
    def refuse(*_):
        raise OperationalError("INSERT", None, OSError("database or disk is full"))

    monkeypatch.setattr(stored_checks, "put_rows_aside", refuse)
    assert team.gate(checked, floor(0.4)).decision == "PASS"


def test_many_runs_are_found_alike_as_a_few_are(team, monkeypatch):
    def run(name, unchanged, ids="c"):
        cases = [
            CaseRecord(f"{ids}{n}", f"Question {n}", "As ever" if n < unchanged else name)
            for n in range(100)
        ]
        return team.store(name, cases)

    others = {n: run(f"v{n}", n).id for n in (0, 30, 50, 51, 100)}
    renamed = run("renamed", 60, ids="other").id
    monkeypatch.setattr(shared_answers, "FEW_RUNS", 1)
    latest = run("latest", 100)
    for _ in ("found", "stored"):
        found = shared_answers.sharing_most(team.session, latest, [*others.values(), renamed])
        assert found == {others[51], others[100], renamed}
        monkeypatch.setattr(shared_answers, "_shared", None)


def test_a_like_pair_that_was_sampled_the_other_way_round_is_turned(team, checked):
    good = team.run("a", says="good")
    bad = team.run("b", says="bad")
    queue = team.queue("a", baseline="b", question="paired_verdict")
    team.label(queue, "mia", {"candidate": "pass", "baseline": "fail"})
    for says, baseline, value in (("good", bad, 1), ("bad", good, -1)):
        suite = Suite(team.run(says, says=says, errors={0}), baseline, "correct")
        found = precedents.precedents_of(team.session, suite, "paired_verdict", with_local=False)
        [alike] = found[1]
        assert {alike.run, baseline.name} == {"a", "b"}
        assert {tally.value for tally in alike.samples[0].tallies} == {value}
