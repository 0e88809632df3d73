"""Reviewers and an admin act in any order, and the queue is held against its own labels."""

from collections import Counter, defaultdict
from datetime import timedelta
from itertools import combinations
from statistics import fmean

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from hypothesis.stateful import run_state_machine_as_test as run_machine

from secondread.app import clock
from secondread.app.errors import Refusal
from secondread.app.labels import leases
from secondread.app.labels import record as recording
from secondread.app.labels.assignment import claim_next
from secondread.app.labels.availability import has_work
from secondread.app.labels.shortage import unfillable
from secondread.app.queues.blindfold import Blindfold
from secondread.app.review import queue_changes, resolutions

PEOPLE = ["mia", "max", "mo", "meg", "mel"]
CASES = ["c0", "c1", "c2"]
ROUTE_BELOW = 0.75
people = st.sampled_from(PEOPLE)
answers = st.sampled_from(["pass", "fail", "pass", "fail", None])


def agreement(given):
    return fmean(one == other for one, other in combinations(given, 2))


class Reviewing(RuleBasedStateMachine):
    def __init__(self, team, time, seen):
        super().__init__()
        self.team, self.session, self.time, self.seen = team, team.session, time, seen
        self.queue = None
        # The case on each person's screen, which stays there after their lease has gone.
        self.screens = {}
        self.ever_disagreed, self.resolved = set(), set()

    @initialize(
        kind=st.sampled_from(["annotation", "annotation", "flagged", "measurement"]),
        default=st.sampled_from([2, 1]),
        overlap=st.booleans(),
        with_min=st.booleans(),
        boost_to=st.sampled_from([3, 4, None]),
        quota=st.sampled_from([None, 1, 2]),
        started=st.sampled_from([2, 3, 0]),
    )
    def open(self, kind, default, overlap, with_min, boost_to, quota, started):
        self.kind, self.boost_to = kind, None if kind == "measurement" else boost_to
        per_item = {"default": default, "min": 1 if with_min else None}
        if overlap:
            per_item["overlap_sample"] = {"fraction": 0.34, "count": default + 1, "seed": 1}
        if self.boost_to:
            per_item["adaptive"] = {"disagreement_threshold": 0.5, "boost_to": boost_to}
        self.queue = self.team.queue(
            kind=kind,
            reviewers=PEOPLE[:4],
            num_annotators_per_item=per_item,
            per_annotator_quota={"by_user": {} if quota is None else {"mia": quota, "mel": quota}},
            adjudication={"agreement_threshold": ROUTE_BELOW},
            **({"carry": False} if kind == "measurement" else {"cases": CASES}),
        )
        for name, answer in [("max", "pass"), ("mo", "fail"), ("meg", "fail")][:started]:
            self.claim_and_label(name, answer)

    def reviewer(self, name):
        return next((one for one in self.queue.reviewers if one.name == name), None)

    def attempt(self, what, action):
        """Whether the action was allowed. The invariants say whether it should have been."""
        try:
            action()
            self.session.commit()
        except Refusal:
            self.session.rollback()
            what = f"{what} refused"
        self.seen[what] += 1
        self.read()
        return not what.endswith("refused")

    def record(self, what, name, item_id, answer, revision=False):
        entry = recording.Entry(
            self.reviewer(name), item_id, {"correct": answer}, revision=revision
        )
        return self.attempt(what, lambda: recording.record(self.session, self.queue, [entry]))

    @rule(name=people)
    def claim(self, name):
        self.next_case(name)

    def next_case(self, name):
        if not (reviewer := self.reviewer(name)):
            return None
        item = claim_next(self.session, reviewer)
        self.session.commit()
        self.read()
        if item:
            assert item in self.could_take(reviewer)
            self.screens[name] = item.id
            return item
        fresh = clock.now() - leases.LEASE
        holders = [one for one in self.queue.reviewers if (one.held_since or fresh) > fresh]
        held = Counter(one.held_item_id for one in holders)
        assert all(self.room(item) <= held[item.id] for item in self.could_take(reviewer))
        return None

    @rule(name=people, answer=answers)
    def claim_and_label(self, name, answer):
        if item := self.next_case(name):
            assert self.record("label", name, item.id, answer)

    @rule(one=people, other=people)
    def two_disagree(self, one, other):
        self.claim_and_label(one, "pass")
        self.claim_and_label(other, "fail")

    @rule(name=people, answer=answers)
    def label_what_is_on_screen(self, name, answer):
        if name in self.screens:
            self.record("late label", name, self.screens[name], answer)

    @rule(which=st.integers(0, 2), answer=answers)
    def everyone_labels_one_case_unasked(self, which, answer):
        for name in [one.name for one in self.queue.reviewers]:
            self.record("unasked label", name, self.items[which].id, answer)

    @rule(name=people, answer=answers, other=st.none() | people)
    def label_and_regret_it(self, name, answer, other):
        self.claim_and_label(name, answer)
        self.next_case(other)
        self.undo(name)

    @rule(name=people)
    def undo(self, name):
        if reviewer := self.reviewer(name):
            self.attempt("undo", lambda: recording.undo(self.session, reviewer))

    @rule(which=st.integers(0, 11), answer=answers)
    def revise(self, which, answer):
        if self.labels:
            label = self.labels[which % len(self.labels)]
            self.record("revision", label.reviewer.name, label.item_id, answer, revision=True)

    @rule()
    def leases_run_out(self):
        self.time.append(self.time[-1] + leases.LEASE + timedelta(seconds=1))

    @rule(name=people)
    def add_or_remove_reviewer(self, name):
        one, session, queue = self.reviewer(name), self.session, self.queue
        if one and one.active:
            self.attempt(
                "removal", lambda: queue_changes.remove_reviewer(session, queue, one.id, None)
            )
        else:
            self.attempt("addition", lambda: queue_changes.add_reviewer(session, queue, name, None))

    @rule(name=people, quota=st.sampled_from([None, 0, 1, 2]))
    def change_quota(self, name, quota):
        if one := self.reviewer(name):
            change = (self.session, self.queue, one.id, quota, None)
            self.attempt("quota", lambda: queue_changes.set_quota(*change))

    @rule(which=st.integers(0, 2))
    def resolve(self, which):
        item = self.items[which]
        who = {"by": self.team.accounts["adam"], "blindfold": Blindfold()}
        resolution = (self.session, self.queue, item, {"correct": "pass"})
        if self.attempt("resolution", lambda: resolutions.resolve(*resolution, **who)):
            self.resolved.add(item.id)

    def read(self):
        self.items, self.labels = self.team.items(self.queue), self.team.labels(self.queue)
        self.items.sort(key=lambda item: item.case_key)
        self.given, self.done_by = defaultdict(list), defaultdict(list)
        for label in self.labels:
            self.done_by[label.item_id].append(label.reviewer_id)
            if label.answers["correct"]:
                self.given[label.item_id].append(label.answers["correct"])
        for item in self.items:
            if self.disagrees(item):
                self.ever_disagreed.add(item.id)

    def disagrees(self, item):
        given = self.given[item.id][: item.required_annotations]
        return any(agreement(given[:count]) < 0.5 for count in range(2, len(given) + 1))

    def due(self, item):
        return self.boost_to if item.boosted else item.required_annotations

    def room(self, item):
        given = self.given[item.id]
        # A resolution ends a case, except that in a sample it only ends a split.
        ended = item.id in self.resolved and (self.kind != "measurement" or len(set(given)) > 1)
        return 0 if ended else self.due(item) - len(given)

    def could_take(self, reviewer):
        done = sum(label.reviewer_id == reviewer.id for label in self.labels)
        if not reviewer.active or (reviewer.quota is not None and done >= reviewer.quota):
            return []
        return [
            one for one in self.items if self.room(one) and reviewer.id not in self.done_by[one.id]
        ]

    @invariant()
    def the_queue_matches_its_labels(self):
        self.read()
        queue = self.queue
        for item in self.items:
            self.check_case(item)
        for reviewer in queue.reviewers:
            done = sum(label.reviewer_id == reviewer.id for label in self.labels)
            assert reviewer.labelled == done
            assert reviewer.quota is None or done <= reviewer.quota
            assert has_work(self.session, reviewer) == bool(self.could_take(reviewer))
        assert queue.label_count == len(self.labels)
        assert queue.wanted == sum(item.wanted for item in self.items)

    def check_case(self, item):
        given, done_by = self.given[item.id], self.done_by[item.id]
        assert len(set(done_by)) == len(done_by)
        holders = sum(one.held_item_id == item.id for one in self.queue.reviewers)
        assert (item.filled, item.leases) == (len(given), holders)
        assert len(given) + holders <= self.due(item)
        left = sum(one.active and one.id not in done_by for one in self.queue.reviewers)
        vacant = max(self.boost_to or 0, item.required_annotations) - len(done_by)
        assert item.wanted == min(self.room(item), max(left, vacant))
        assert item.free == max(0, item.wanted - holders)

        can_boost = (self.boost_to or 0) > item.required_annotations
        assert not item.boosted or (can_boost and item.id in self.ever_disagreed)
        assert item.boosted or not (can_boost and self.disagrees(item))

        low = len(given) > 1 and agreement(given) < ROUTE_BELOW
        splits = self.kind != "annotation" and len(set(given)) > 1
        waits = item.id not in self.resolved and (splits or (low and not item.wanted))
        assert (item.state in ("split", "disputed")) == waits
        self.seen.update(boosted=item.boosted, routed=item.state == "disputed")

    def teardown(self):
        """Whatever happened, the reviewers can then finish all that is theirs."""
        self.session.rollback()
        if self.queue is None:
            return
        self.read()
        fillable = self.queue.wanted - unfillable(self.session, self.queue)
        before = [(item, item.filled, item.wanted) for item in self.items]
        self.leases_run_out()
        while busy := [one for one in self.queue.reviewers if has_work(self.session, one)]:
            item = self.next_case(busy[0].name)
            assert item and self.record("last label", busy[0].name, item.id, "pass")
        self.the_queue_matches_its_labels()
        assert not any(map(self.could_take, self.queue.reviewers))
        assert sum(min(item.filled - had, wanted) for item, had, wanted in before) <= fillable
        queue_changes.close(self.session, self.queue, None)
        self.session.commit()


def test_no_order_of_events_breaks_the_coverage_rules(team, monkeypatch):
    team.hire("meg"), team.hire("mel"), team.run(size=len(CASES))
    time, seen = [clock.now()], Counter()
    monkeypatch.setattr(clock, "now", lambda: time[-1])
    # A sample's seed decides its order, and hypothesis must be able to replay a failure.
    monkeypatch.setattr("secondread.app.queues.draft.token_hex", lambda _size: "seed")
    run_machine(
        lambda: Reviewing(team, time, seen),
        settings=settings(max_examples=16, stateful_step_count=25),
    )
    happened = ["label", "boosted", "routed", "undo", "unasked label refused"]
    assert all(seen[what] for what in happened), seen
