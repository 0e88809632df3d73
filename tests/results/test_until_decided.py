"""A queue that grows and stops by itself, as reviewers and admins meet it."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import select

from secondread import stats
from secondread.app.errors import Refusal
from secondread.app.labels.record import Entry, record
from secondread.app.models import Event
from secondread.app.results.evidence.shortfall import labels_short
from secondread.app.results.judges.report import judge_report
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.records.create import make_record
from secondread.app.results.records.verify import verify
from secondread.app.results.steps import progress
from secondread.app.results.steps.choice import Choice, QueueState, SampleState, choose
from secondread.app.results.steps.goals import goals_of
from secondread.app.results.steps.needs import Need
from secondread.app.results.steps.progress import keep_all_up, keep_up, serve_next
from secondread.app.review import queue_changes, steps
from secondread.jobs.upkeep import Upkeep
from tests.support.team import field_of, number_of, text_of


def floor(at, criterion="correct"):
    return (
        f"metrics: [{{id: people, type: human_rate, criterion: {criterion}}}]\n"
        f"rules: [{{id: good, metric: people, min: {at}}}]\n"
    )


def as_judged(key):
    return "pass" if number_of(key) % 4 else "fail"


def start(team, at=0.75, size=400, errors=(), **settings):
    run = team.run(size=size, errors=errors)
    if at:
        team.policy(floor(at))
    return run, team.queue(sample="until_decided", **settings)


def label_steps(team, queue, answer, names=("mia",)):
    """Whole steps at a time, until it stops. Returns the queue's size at each."""
    sizes = []
    while not queue.stopped:
        assert len(sizes) < 12, "it neither grows nor stops"
        sizes.append(queue.item_count)
        for name in names:
            team.label(queue, name, answer)
        keep_up(team.session, queue)
    return sizes


def history(team, queue):
    events = select(Event.action).filter_by(queue_id=queue.id).order_by(Event.id)
    return team.session.scalars(events).all()


def test_it_stops_within_a_step_at_the_label_that_decides(team, visit):
    run, queue = start(team, at=0.3)
    mia = visit("mia")
    while mia.next_case(queue):
        assert team.gate(run, floor(0.3)).decision != "PASS"
        mia.label(queue, "pass")
    assert team.gate(run, floor(0.3)).decision == "PASS"
    assert (queue.stopped, queue.item_count) == ("decided", 30)
    assert queue.label_count < 25
    said = text_of(mia.get(f"/queues/{queue.id}/review"))
    assert "enough to decide" in said
    assert "pass" not in said.lower()
    assert "finished" in text_of(mia.get("/"))
    olive = visit("olive")
    assert "It stopped by itself" in text_of(olive.get(f"/queues/{queue.id}"))
    assert "The queue Stopped" in text_of(olive.get(f"/queues/{queue.id}/history"))
    assert history(team, queue).count("stopped") == 1


def test_an_undo_of_the_deciding_label_starts_it_again(team, visit):
    _, queue = start(team, at=0.3)
    mia = visit("mia")
    while mia.next_case(queue):
        last = mia.label(queue, "pass")
    undone = mia.post(f"/queues/{queue.id}/undo")
    assert field_of(undone.text, "item") == str(team.item(queue, last).id)
    assert queue.stopped is None
    mia.label(queue, "pass")
    assert mia.next_case(queue) is None
    assert history(team, queue)[1:] == ["stopped", "went on", "stopped"]


def test_it_grows_in_steps_and_its_record_replays(team, visit):
    run, queue = start(team, at=0.62)
    sizes = label_steps(team, queue, as_judged)
    assert len(sizes) > 1
    assert sizes == [30, 45, 70, 100, 140][: len(sizes)]
    assert queue.stopped == "decided"
    chart = f"/projects/default/runs/v1/convergence?rule=good&queue={queue.id}"
    assert "Step 2" in visit("olive").get(chart).text
    queue_changes.close(team.session, queue, None)
    made = make_record(team.session, PolicyText(floor(0.62), "release.yaml"), run)
    checked = verify(made.as_json(), "record.json")
    assert (checked.problems, made.result["decision"]) == ([], "PASS")
    assert any(line.startswith("The draw of") for line in checked.replayed)


def test_only_the_undecided_criterion_grows(team):
    team.run(size=400, judge=None)
    team.policy(
        "metrics: [{id: a, type: human_rate, criterion: easy}, "
        "{id: b, type: human_rate, criterion: hard}]\n"
        "rules: [{id: a, metric: a, min: 0.5}, {id: b, metric: b, min: 0.9}]\n"
    )
    questions = [{"name": name, "type": "verdict"} for name in ("easy", "hard", "unread")]
    queue = team.queue(sample="until_decided", questions=questions)
    while not queue.stopped:
        mia = team.reviewer(queue, "mia")
        answers = dict.fromkeys(("easy", "hard", "unread"), "pass")
        entries = [Entry(mia, item.id, answers) for item in team.items(queue) if item.wanted]
        record(team.session, queue, entries)
        keep_up(team.session, queue)
    assert queue.stopped == "decided"
    assert [sample.round for sample in queue.samples] == [1, 3, 1]


def test_a_spent_budget_is_raised_by_page_api_and_command(team, visit, cli, monkeypatch):
    monkeypatch.setattr("secondread.app.queues.reserve.BUDGETS_AHEAD", 1)
    run, queue = start(team, budget=40)
    assert label_steps(team, queue, as_judged) == [30]
    olive = visit("olive")
    assert "Raise it to 45 or more" in text_of(olive.get(f"/queues/{queue.id}"))
    assert "has stopped" in team.gate(run, floor(0.75)).rules[0].next_step.text
    assert olive.post(f"/queues/{queue.id}/resume", budget=30).status_code == 422
    olive.post(f"/queues/{queue.id}/resume", budget=45)
    team.session.expire_all()
    assert label_steps(team, queue, as_judged) == [45]

    headers = {"Authorization": f"Bearer {team.token()}"}
    address = f"/api/v1/queues/{queue.id}"
    assert olive.get(address, headers=headers).json["stopped"]["budget_needed"] == 70
    reply = olive.client.post(f"{address}/resume", json={"budget": 70}, headers=headers).json
    assert (reply["stopped"], reply["labels_due"]) == (None, 25)
    team.session.expire_all()
    assert label_steps(team, queue, as_judged) == [70]

    assert "Raise it to 100" in cli("queue", "list").out
    assert "at most 400" in cli("queue", "resume", queue.id, "--budget", 400).out
    team.session.expire_all()
    # No reviewer waits for the run to be ranked again.
    monkeypatch.delattr("secondread.app.review.rounds.draws_up_to")
    assert label_steps(team, queue, as_judged) == [100, 140, 200, 300, 400]
    assert queue.stopped == "suite"
    # Steps drawn ahead, and steps drawn after the reserve ran out, are those that the seed gives.
    made = make_record(team.session, PolicyText(floor(0.75), "release.yaml"), run)
    assert made.samples[0].seed
    assert verify(made.as_json(), "record.json").problems == []


def test_the_samples_whose_steps_fit_the_budget_grow_without_the_others():
    steps = {1: {"a", "b"}, 2: {"b", "c"}, 3: {"d", "e", "f"}}
    samples = [SampleState(number, Need.MORE, cases) for number, cases in steps.items()]
    assert choose(samples, QueueState(cases=30, budget=36)).grow == (1, 2, 3)
    assert choose(samples, QueueState(cases=30, budget=33)).grow == (1, 2)
    assert choose(samples, QueueState(cases=30, budget=31)) == Choice((), "budget", 36)
    assert choose(samples, QueueState(cases=30, budget=31, labels_to_come=True)) == Choice()


def test_it_stops_when_missing_cases_leave_no_decision(team):
    _, queue = start(team, errors=range(160))
    assert len(label_steps(team, queue, "pass")) <= 3
    assert queue.stopped == "missing"


def test_a_few_missing_cases_do_not_stop_it(team):
    _, queue = start(team, errors=range(40))
    label_steps(team, queue, "pass")
    assert queue.stopped == "decided"


def test_splits_pause_it_and_a_resolution_moves_it_on(team):
    _, queue = start(team, reviewers=["mia", "max"], num_annotators_per_item=2)
    split = team.items(queue)[0].case_key
    team.label(queue, "mia", "pass" if as_judged(split) == "fail" else "fail", only=[split])
    assert label_steps(team, queue, as_judged, ("mia", "max")) == [30]
    assert queue.stopped == "splits"
    team.resolve(queue, split, as_judged(split))
    keep_all_up(team.session)
    assert (queue.stopped, queue.item_count) == (None, 45)


def test_a_reviewer_who_is_the_only_resolver_can_end_the_pause(team, visit):
    _, queue = start(team, reviewers=["mia", "max", "olive"], num_annotators_per_item=2)
    team.label(queue, "mia", "pass")
    label_steps(team, queue, as_judged, ["max"])
    assert queue.stopped == "splits"
    olive = visit("olive")
    assert "mia" in text_of(olive.get(f"/queues/{queue.id}/resolve", follow_redirects=True))
    assert "may get more cases" in text_of(olive.get(f"/queues/{queue.id}"))


def test_the_worker_takes_the_step_that_a_killed_process_did_not(team):
    _, queue = start(team)
    team.label(queue, "mia", as_judged)
    Upkeep(team.workspace).tend()
    assert len(team.items(queue)) == 45


def test_a_local_sample_runs_until_decided_too(team):
    run, queue = start(team, at=0.62, local=True)
    assert len(label_steps(team, queue, as_judged)) > 1
    assert team.gate(run, floor(0.62), with_local=True).decision == "PASS"
    assert team.gate(run, floor(0.62)).decision == "INSUFFICIENT_EVIDENCE"


def test_with_no_policy_it_waits_for_one_after_the_first_step(team, visit):
    _, queue = start(team, at=None)
    assert label_steps(team, queue, as_judged) == [30]
    assert queue.stopped == "no_rule"
    assert "paused" in text_of(visit("mia").get(f"/queues/{queue.id}/review"))
    visit("olive").post("/projects/default/policies/release", policy=floor(0.75))
    team.session.expire_all()
    assert (queue.stopped, queue.item_count) == (None, 45)


def test_a_decided_queue_takes_up_a_new_policy_only_when_asked(team):
    _, queue = start(team, at=0.3)
    label_steps(team, queue, as_judged)
    team.policy(floor(0.75))
    keep_up(team.session, queue)
    assert queue.stopped == "decided"
    steps.resume(team.session, queue, None, None)
    keep_up(team.session, queue)
    assert (queue.stopped, queue.item_count) == (None, 45)


def test_quotas_pause_it_until_one_is_raised(team):
    _, queue = start(team, per_annotator_quota={"default": 40})
    label_steps(team, queue, as_judged)
    assert (queue.stopped, queue.item_count) == ("quotas", 30)
    queue_changes.set_quota(team.session, queue, queue.reviewers[0].id, 45, None)
    keep_up(team.session, queue)
    assert (queue.stopped, queue.item_count) == (None, 45)


def test_a_stranded_sample_does_not_grow(team):
    _, queue = start(team)
    team.label(queue, "mia", as_judged)
    team.accounts["mia"].active = False
    keep_up(team.session, queue)
    assert (queue.stopped, queue.item_count) == ("stranded", 30)


def test_nobody_idles_while_a_colleague_holds_the_last_case(team):
    _, queue = start(team, reviewers=["mia", "max"])
    held = serve_next(team.session, team.reviewer(queue, "max"))
    team.label(queue, "mia", as_judged)
    keep_up(team.session, queue)
    assert queue.item_count == 30
    following = serve_next(team.session, team.reviewer(queue, "mia"))
    assert (held.round, following.round) == (1, 2)


def test_a_case_passed_on_to_an_absent_colleague_holds_nobody_up(team):
    _, queue = start(team, reviewers=["mia", "max"])
    team.label(queue, "mia", None, only=[team.items(queue)[0].case_key])
    team.label(queue, "mia", as_judged)
    assert queue.wanted == 1
    assert serve_next(team.session, team.reviewer(queue, "mia")).round == 2


def test_one_reviewer_does_not_run_ahead_of_a_second_opinion(team):
    _, queue = start(team, reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(queue, "mia", as_judged)
    assert serve_next(team.session, team.reviewer(queue, "mia")) is None
    assert (queue.stopped, queue.item_count) == (None, 30)


def test_the_faster_of_two_goes_on_once_the_colleague_is_near_the_end(team):
    _, queue = start(team, reviewers=["mia", "max"], num_annotators_per_item=2)
    keys = [item.case_key for item in team.items(queue)]
    team.label(queue, "mia", as_judged)
    serve_next(team.session, team.reviewer(queue, "max"))
    assert serve_next(team.session, team.reviewer(queue, "mia")) is None
    team.label(queue, "max", as_judged, only=keys[1:20])
    assert serve_next(team.session, team.reviewer(queue, "mia")).round == 2


def read_on(team, queue, answer, labels):
    mia = team.reviewer(queue, "mia")
    while labels and (item := serve_next(team.session, mia)):
        record(team.session, queue, [Entry(mia, item.id, {"correct": answer})])
        labels -= 1


def test_the_rules_are_not_read_while_no_label_could_decide_them(team, monkeypatch):
    _, queue = start(team)
    reads = []
    monkeypatch.setattr(progress, "goals_of", lambda *on: reads.append(on) or goals_of(*on))
    read_on(team, queue, "pass", 15)
    assert 1 <= len(reads) <= 4


@pytest.mark.parametrize("seed", range(12))
def test_no_look_decides_sooner_than_it_was_said_to(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(20, 2000, random.integers(1, 4))
    drawn = random.integers(3, 30, len(sizes)).clip(max=sizes)
    bar = stats.Bar("min", random.uniform(0.3, 0.8))
    given = [[] for _ in sizes]
    wait = 0
    for place in [*random.permutation(np.repeat(range(len(sizes)), drawn)), None]:
        strata = [
            stats.Stratum(size, values, (0, 1), n - len(values))
            for size, n, values in zip(sizes, drawn, given, strict=True)
        ]
        wait = max(wait - 1, labels_short(bar, strata, 0.99))
        if wait == 1 or (wait and place is None):
            interval = stats.stratified_interval(strata, confidence=0.99, census=True)
            assert stats.decide(bar, interval) == "INSUFFICIENT_EVIDENCE"
        if place is not None:
            given[place].append(seed % 2)
    assert wait == 0 or drawn.min() < 10


def test_every_case_that_it_could_draw_is_hidden_until_it_stops(team, visit):
    _, queue = start(team, reviewers=["adam"], budget=30)
    team.run("v2", size=401, says="of v1")
    undrawn = min(set(range(400)) - {item.position for item in team.items(queue)})
    adam = visit("adam")

    def seen():
        pages = (f"/projects/default/runs/{run}/cases/{undrawn}" for run in ("v1", "v2"))
        return [f"Reason {undrawn}" in adam.get(page).text for page in pages]

    assert seen() == [False, False]
    team.label(queue, "adam", as_judged)
    assert seen() == [False, False]
    keep_up(team.session, queue)
    assert seen() == [True, True]


def test_a_vendor_gets_the_step_that_is_due_and_then_no_row(team, cli, tmp_path):
    team.run(size=400)
    (tmp_path / "own.yaml").write_text(floor(0.62))
    (tmp_path / "queue.yaml").write_text(
        "{run: v1, criterion: correct, sample: until decided, policy: own.yaml, "
        "vendor_annotators: [vi]}"
    )
    opened = cli("queue", "open", tmp_path / "queue.yaml", "--as", "olive", "--json")
    queue_id = json.loads(opened.out)["id"]
    sizes = []
    while not sizes or sizes[-1]:
        sheet = tmp_path / f"step-{len(sizes)}.csv"
        written = cli("queue", "sheet", queue_id, "-o", sheet)
        rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
        sizes.append(len(rows))
        if rows:
            with sheet.open("w", newline="") as stream:
                writer = csv.DictWriter(stream, rows[0])
                writer.writeheader()
                writer.writerows(row | {"value": as_judged(row["case_id"])} for row in rows)
            assert cli("queue", "upload", queue_id, sheet, "--as", "olive").code == 0
    assert sizes[:2] == [30, 15]
    assert "Enough has been read" in written.out


def test_a_local_sheet_says_why_it_has_no_row(team, cli):
    _, queue = start(team, size=20, local=True, check_judge=True, policy=floor(0.3))
    Path("release.yaml").write_text(floor(0.3))
    label_steps(team, queue, "pass")
    said = cli("labels", "export", "v1", "--criterion", "correct", "-o", "more.csv").out
    assert "Every case has been read" in said and "only the judge's check" in said
    assert "--more" not in said


@pytest.mark.parametrize("check_judge", [False, True])
def test_it_validates_a_judge_only_when_it_is_to_check_one(team, check_judge):
    _, queue = start(team, at=0.62, check_judge=check_judge)
    label_steps(team, queue, as_judged)
    later = team.run("v2", size=400)
    [rule] = team.gate(later, "rules: [{id: good, metric: correct, min: 0.3}]").rules
    assert (rule.reason != "judge_not_checked") == check_judge
    if not check_judge:
        step = judge_report(team.session, queue.run, "correct").next_step
        assert (step.action, step.check_judge) == ("sample", True)


def test_it_can_withdraw_a_judge_that_it_was_not_to_check(team):
    team.run("checked", size=400)
    team.label(team.queue("checked", sample=100), "mia", as_judged)
    later = team.run("v2", size=400)
    policy = "rules: [{id: good, metric: correct, min: 0.3}]"
    assert team.gate(later, policy).decision == "PASS"
    _, queue = start(team)
    label_steps(team, queue, "fail")
    assert team.gate(later, policy).rules[0].reason == "judge_not_checked"


def test_a_judge_check_needs_no_policy_and_goes_on_past_the_rules(team):
    _, queue = start(team, at=None, check_judge=True)
    label_steps(team, queue, as_judged)
    assert queue.stopped == "decided"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sample": 30, "budget": 50}, "budget: it goes with sample: until_decided"),
        ({"sample": "until_decided", "kind": "flagged"}, "only a measurement queue"),
        ({"sample": "until_decided", "budget": 20}, "the first step alone has 30 cases"),
        ({"sample": "until_done"}, "all, or until_decided"),
    ],
)
def test_settings_that_cannot_hold_are_refused(team, settings, cause):
    team.run(size=100)
    with pytest.raises((Refusal, ValueError), match=cause):
        team.queue(**settings)
