"""Labels on unchanged answers are carried."""

import copy
from datetime import timedelta

import pytest
from sqlalchemy import update

from secondread import stats
from secondread.app.errors import Conflict
from secondread.app.models import Label
from secondread.app.queues.known_cases import cases_of
from secondread.app.queues.queries import workspace_queues
from secondread.app.results.evidence.precedents import judge_checks as checks_of
from secondread.app.results.exports import export_rows
from secondread.app.results.gate import judge_checks
from secondread.app.results.overview.stored_decisions import current_decision
from secondread.app.results.planning.needed_queue import QueueFor, open_needed
from secondread.app.results.policy.schema import parse_policy
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.records.create import make_record
from secondread.app.results.records.schema import digest_of
from secondread.app.results.records.verify import verify
from secondread.app.results.steps.progress import keep_up
from secondread.app.review import queue_changes, rounds
from tests.support.team import number_of, text_of
from tests.support.weekly_runs import POLICY, close, finished, record_of, served, truth, week

BOTH = {"reviewers": ["mia", "max"], "num_annotators_per_item": 2}


def carried(team, queue, sample=0):
    return {case.key for case, _ in cases_of(team.session, queue.samples[sample])[1].carried}


def test_only_changed_answers_are_read_again(team, visit, cli):
    week(team, "v1")
    first = finished(team, name="Week one")
    run = week(team, "v2", changed={0, 1, 2})
    team.policy(POLICY)
    queue = team.queue("v2")
    assert served(team, queue) == {"c0", "c1", "c2"}
    team.label(queue, "mia", "pass")

    [rule] = team.gate(run, POLICY).as_json()["rules"]
    assert rule["counts"] == {
        "total": 20,
        "eligible": 20,
        "observed": 20,
        "missing": 0,
        "carried": 17,
    }
    exact = stats.rate_interval(19, 1, confidence=rule["confidence"])
    assert (rule["estimate"], rule["lower"]) == pytest.approx((0.95, exact.lower), abs=1e-3)
    assert (queue.label_count, len(team.labels(first))) == (3, 20)

    olive = visit("olive")
    assert "17 from Week one" in text_of(olive.get(f"/queues/{queue.id}"))
    assert "Carried 17" in text_of(olive.get("/projects/default/runs/v2/gate"))
    recorded = text_of(olive.get("/projects/default/runs/v2/record.html"))
    assert "Carried 17" in recorded
    assert recorded.count(f"From queue {first.id}") == 17
    assert "17 carried" in cli("gate", "v2").out
    columns, rows = export_rows(team.session, queue, "values")
    values = {row[0]: dict(zip(columns, row, strict=True)) for row in rows}
    assert sum(row["weight"] for row in values.values()) == 20
    assert (values["c10"]["value"], values["c10"]["carried_from"]) == ("fail", first.id)


def test_every_round_draws_from_the_rest_and_a_record_replays_it(team):
    week(team, "v1", size=60)
    first = finished(team, sample=20, **BOTH)
    run = week(team, "v2", changed=range(10), size=60, errors={59})
    queue = team.queue("v2", sample=8, reviewers=["mia", "max"])
    rounds.extend(team.session, queue, 2, None)
    team.label(queue, "mia", truth)
    close(team, queue)
    unchanged = {key for key in served(team, first) if 10 <= number_of(key) < 59}
    assert carried(team, queue) == unchanged
    assert len(served(team, queue) - unchanged) == 16

    record = record_of(team, run)
    assert verify(record, "it").problems == []
    assert record["result"] == team.gate(run, POLICY).as_json()
    [sample] = record["samples"]
    at = next(at for at, case in enumerate(sample["cases"]) if case["carried_from"] == first.id)
    for alter in (lambda cases: cases.pop(at), lambda cases: cases[at]["labels"].pop()):
        altered = copy.deepcopy(record)
        alter(altered["samples"][0]["cases"])
        assert verify(altered | {"digest": digest_of(altered)}, "it").problems


@pytest.mark.parametrize(
    "settings",
    [
        {"carry": False},
        {"rubric": "Be strict."},
        {"criterion": "grounded"},
        {"scale": [1, 5]},
        {"show": ["domain"]},
        {"reviewers": ["max"]},
        {"vendor_annotators": ["mia"]},
        {"local": True},
        BOTH,
    ],
    ids=str,
)
def test_nothing_is_carried_to_a_queue_that_asks_otherwise(team, settings):
    team.run()
    finished(team, rubric="Be fair.\r\nAnd kind.")
    same = {"rubric": "Be fair.\nAnd kind.\n"}
    assert team.queue(**same | settings).item_count == 20
    assert team.queue(**same, reviewers=["max", "mia"]).item_count == 0


def test_local_and_vendor_labels_stay_among_their_own(team):
    week(team, "v1")
    finished(team, local=True)
    finished(team, vendor_annotators=["Mia"], sample=5)
    assert team.queue().item_count == 20
    assert team.queue(local=True, reviewers=[]).item_count == 0
    assert team.queue(vendor_annotators=["mia"]).item_count == 15


def test_the_terminal_and_the_form_carry_unless_told_not_to(team, cli, visit):
    week(team, "v1")
    finished(team, local=True)
    finished(team)
    week(team, "v2", changed={0})
    review = ("review", "v2", "--criterion", "correct", "--by", "sam", "--sample", 5)
    assert "19 unchanged cases" in cli(*review, stdin="p").out
    assert "5 cases, at random" in cli(*review, "--new", "--no-carry").out

    olive = visit("olive")
    form = {"run": "v2", "criterion": "correct", "reviewers": "mia"}
    for again in ("", "on"):
        assert (
            olive.post("/projects/default/queues/new", read_again=again, **form).status_code == 303
        )
    assert [queue.item_count for queue in team.session.scalars(workspace_queues())][:2] == [20, 1]


def test_a_case_that_is_shown_otherwise_is_read_again(team):
    week(team, "v1", metadata=lambda n: {"tier": 1, "ms": 1}, expected=str)
    finished(team, show=["tier"])
    week(
        team,
        "v2",
        metadata=lambda n: {"tier": 1 + (n == 3), "ms": 2},
        expected=lambda n: "other" if n == 4 else str(n),
    )
    assert served(team, team.queue("v2", show=["tier"])) == {"c3", "c4"}


def test_splits_and_cant_tells_get_no_second_chance(team):
    week(team, "v1")
    first = team.queue(**BOTH)
    team.label(first, "mia", "pass")
    others = {f"c{n}" for n in range(19)}
    team.label(first, "max", lambda key: {"c0": "fail", "c1": None}.get(key, "pass"), only=others)
    close(team, first)
    run = week(team, "v2", changed={5})
    queue = finished(team, "v2", "pass", **BOTH)
    assert served(team, queue) == {"c5", "c19"}

    [rule] = team.gate(run, POLICY).rules
    assert (rule.reason, rule.next_step.queue_id) == ("unresolved_disagreement", first.id)
    assert record_of(team, run)["result"]["decision"] == "MANUAL_REVIEW"
    team.resolve(first, "c0", "fail")
    [rule] = team.gate(run, POLICY).rules
    assert (rule.decision, rule.counts.missing) == ("PASS", 1)
    assert rule.interval.estimate < 0.95
    assert verify(record_of(team, run), "it").problems == []


def test_the_first_reading_stands(team):
    week(team, "v1")
    finished(team, answer="fail")
    finished(team, answer="pass", carry=False)
    run = week(team, "v2", changed={0})
    finished(team, "v2", "pass")
    assert team.gate(run, POLICY).decision == "FAIL"


def test_labels_that_can_be_undone_or_predate_a_corrected_rubric_are_not_carried(team):
    week(team, "v1")
    first = team.queue(rubric="Be fiar.")
    team.label(first, "mia", "pass", only={"c0", "c1"})
    team.session.execute(update(Label).values(created_at=first.created_at - timedelta(seconds=1)))
    queue_changes.correct_rubric(team.session, first, "Be fair.", None)
    team.session.commit()
    team.label(first, "mia", "pass", only={"c2", "c3"})
    team.label(first, "mia", "pass", only={"c4"})
    assert carried(team, team.queue(rubric="Be fair.")) == {"c2", "c3"}


def test_a_queue_with_nothing_to_read_decides_at_once(team, visit):
    week(team, "v1")
    finished(team)
    run = week(team, "v2", size=19)
    team.policy(POLICY)
    for sample in (5, None, "until_decided"):
        queue = team.queue("v2", sample=sample)
        assert (queue.item_count, team.gate(run, POLICY).decision) == (0, "PASS")
        assert visit("mia").next_case(queue) is None
    olive = visit("olive")
    of_run = "/projects/default/runs/v2"
    chart = f"{of_run}/convergence?rule=good&queue={queue.id}"
    for page in (f"/queues/{queue.id}", of_run, f"{of_run}/judge?criterion=correct", chart):
        assert olive.get(page).status_code == 200, page
    assert verify(record_of(team, run), "it").problems == []


def test_a_new_criterion_is_read_while_the_old_one_is_carried(team, visit):
    week(team, "v1", size=100)
    finished(team)
    run = week(team, "v2", size=99)
    team.policy(POLICY.replace("0.6", "0.9"))
    asked = {"criterion": None, "criteria": ["correct", "kind"], "sample": "until_decided"}
    queue = team.queue("v2", check_judge=True, **asked)
    assert (len(carried(team, queue)), carried(team, queue, 1), queue.item_count) == (99, set(), 30)
    keep_up(team.session, queue)
    [rule] = team.gate(run, POLICY).rules
    assert (rule.counts.observed, rule.counts.carried) == (99, 99)


def test_steps_shrink_to_the_cases_that_changed_and_the_queue_stops(team):
    week(team, "v1", size=300)
    finished(team)
    run = week(team, "v2", changed=range(100), size=300)
    policy = POLICY.replace("0.6", "0.78")
    team.policy(policy)
    queue = team.queue("v2", sample="until_decided")
    assert queue.item_count == 10
    while team.label(queue, "mia", truth) and not queue.stopped:
        keep_up(team.session, queue)
    assert (queue.stopped, queue.round > 1) == ("decided", True)
    assert served(team, queue) < {f"c{n}" for n in range(100)}
    close(team, queue)
    record = record_of(team, run, policy)
    assert (record["result"]["decision"], verify(record, "it").problems) == ("PASS", [])


def test_someone_blind_to_the_earlier_queue_sees_no_figure_from_it(team, visit):
    week(team, "v1")
    first = team.queue(reviewers=["mia", "adam"])
    team.label(first, "mia", truth, only={f"c{n}" for n in range(15)})
    week(team, "v2", changed={19})
    queue = team.queue("v2")
    assert carried(team, queue)
    path = f"/api/v1/queues/{queue.id}/export/values.csv"
    asked = {name: {"Authorization": f"Bearer {team.token(name)}"} for name in ("adam", "olive")}
    client = visit().client
    assert [client.get(path, headers=one).status_code for one in asked.values()] == [403, 200]


def test_a_judge_is_checked_on_freshly_drawn_cases_alone(team):
    week(team, "v1", size=200)
    finished(team, sample=150, answer=lambda key: "pass" if number_of(key) % 4 else "fail")
    run = week(team, "v2", changed={0}, size=200, version="2")
    recent = finished(team, "v2", "pass", sample=10)
    [facts] = checks_of(team.session, run.criterion("correct"), with_local=False)
    check = judge_checks.check_judge(facts, parse_policy(POLICY, "policy", "release"))
    assert (check.size, check.tells_apart) == (10, False)
    checking = team.queue("v2", sample="until_decided", check_judge=True)
    assert carried(team, checking) == served(team, recent)


def test_the_pick_from_each_group_ignores_labels_and_cannot_be_redrawn(team):
    week(team, "v1", size=60, group=lambda n: f"g{n // 3}")
    first = finished(team)
    run = week(team, "v2", changed={0}, size=60, group=lambda n: f"g{n // 3}")
    queue = team.queue("v2")
    assert carried(team, queue) < served(team, first)
    assert len(carried(team, queue)) + queue.item_count == 20
    with pytest.raises(Conflict):
        queue_changes.void(team.session, queue, None)
    team.label(queue, "mia", truth)
    assert verify(record_of(team, run), "it").problems == []


def test_the_form_costs_only_what_is_left_to_read(team, visit):
    week(team, "v1")
    first = team.queue(sample=12)
    team.label(first, "mia", truth)
    close(team, first)
    week(team, "v2")
    form = {"run": "v2", "criterion": "correct", "sizing": "until_decided", "kind": "measurement"}

    def cost(**more):
        return text_of(visit("olive").post("/projects/default/queues/new/cost", **form, **more))

    assert "At most 8 labels" in cost(reviewers="mia")
    assert "for 12 unchanged cases" in cost(reviewers="mia")
    assert "At most 20 labels" in cost(reviewers="max")
    assert "At most 20 labels" in cost(reviewers="mia", read_again="yes")


@pytest.mark.databases("sqlite", "postgresql")
def test_a_count_takes_in_a_fail_from_reading_a_carried_case_again(team):
    policy = "rules: [{id: none, metric: correct, max_failures: 0%s}]"
    team.policy(policy % "")
    halves = {"metadata": lambda n: {"half": "ab"[n % 2]}}
    week(team, "v1", **halves)
    finished(team, answer="pass")
    again = team.queue(carry=False, name="A closer look")
    run = week(team, "v2", changed={0}, **halves)
    finished(team, "v2", answer="pass")
    assert current_decision(team.session, run).decision == "PASS"

    team.label(again, "mia", lambda key: "fail" if key in ("c0", "c1") else "pass")
    [rule] = team.gate(run, policy % "").rules
    assert (rule.decision, rule.failures) == ("FAIL", 1)
    assert "1 unchanged answer that people failed on reading again in “A closer" in rule.notes[0]
    assert current_decision(team.session, run).decision == "FAIL"
    by_half = team.gate(run, policy % ", each: half").rules
    assert [one.decision for one in by_half] == ["PASS", "FAIL"]
    assert team.gate(run, POLICY).rules[0].interval.estimate == 1

    record = make_record(team.session, PolicyText(policy % "", "policy"), run).as_json()
    assert record["result"]["decision"] == "FAIL"
    assert verify(record, "record").problems == []
    record["evidence"][0]["counted"][-1]["cases"].append("c2")
    record["digest"] = digest_of(record)
    assert "counts a pass from another run's sample" in verify(record, "record").problems[0]


def test_a_count_does_not_tell_a_blind_admin_how_a_colleague_read_again(team, visit):
    team.policy("rules: [{id: few, metric: correct, max_failures: 3}]")
    week(team, "v1")
    finished(team, answer="pass")
    week(team, "v2", changed=range(1, 20))
    finished(team, "v2", answer="pass")
    again = team.queue(carry=False, reviewers=["adam", "max"])
    team.label(again, "max", "fail", only={"c0"})
    for address in ("/projects/default/runs/v2/gate", "/projects/default"):
        assert "People fail 1 of 20" in text_of(visit("olive").get(address))
        assert "People fail 1 of 20" not in text_of(visit("adam").get(address))


def test_a_count_waits_for_a_split_from_reading_a_carried_case_again(team):
    policy = "rules: [{id: none, metric: correct, max_failures: 0%s}]"
    team.policy(policy % "")
    halves = {"metadata": lambda n: {"half": "ab"[n % 2]}}
    week(team, "v1", size=4, **halves)
    finished(team, answer="pass")
    again = team.queue(carry=False, **BOTH)
    team.label(again, "mia", "pass", only={"c0", "c1"})
    team.label(again, "max", "fail", only={"c0", "c1"})
    run = week(team, "v2", size=4, changed={0}, **halves)
    own = team.queue("v2", sample="until_decided")
    team.label(own, "mia", "pass")
    keep_up(team.session, own)
    assert own.stopped == "decided"

    [rule] = team.gate(run, policy % "").rules
    assert (rule.reason, rule.failures, rule.counts.missing) == ("missing_could_fail", 0, 1)
    step = rule.next_step
    assert (step.text, step.action, step.queue_id) == ("Resolve 1 case.", "resolve", again.id)
    assert current_decision(team.session, run).decision == "INSUFFICIENT_EVIDENCE"
    by_half = team.gate(run, policy % ", each: half").rules
    assert [one.counts.missing for one in by_half] == [0, 1]
    record = record_of(team, run, policy % "")
    assert record["result"]["rules"] == [rule.as_json()]
    assert verify(record, "record").problems == []

    team.resolve(again, "c1", "pass")
    assert current_decision(team.session, run).decision == "PASS"


def test_a_count_does_not_tell_a_blind_admin_of_a_split_on_reading_again(team, visit):
    team.policy("rules: [{id: few, metric: correct, max_failures: 1}]")
    week(team, "v1", size=4)
    finished(team, answer="pass")
    week(team, "v2", size=4, changed={1, 2, 3})
    finished(team, "v2", answer="pass")
    again = team.queue(carry=False, reviewers=["adam", "max"], num_annotators_per_item=2)
    team.label(again, "adam", "pass", only={"c0"})

    def seen_by(name):
        return text_of(visit(name).get("/projects/default/runs/v2/gate"))

    def steps_in_a_refusal(name):
        wanted = QueueFor(run="v2", policy="rules: [{id: none, metric: correct, max_failures: 0}]")
        with pytest.raises(Conflict) as refused:
            open_needed(team.session, team.project, wanted, team.accounts[name])
        return list(refused.value.problems)

    before = seen_by("adam")
    team.label(again, "max", "fail", only={"c0"})
    assert "split on 1 unchanged answer" in seen_by("olive")
    assert seen_by("adam") == before
    assert steps_in_a_refusal("olive") == ["none: Resolve 1 case."]
    assert steps_in_a_refusal("adam") == []


def test_a_count_ignores_a_second_reading_under_another_rubric(team):
    week(team, "v1")
    finished(team, answer="pass")
    finished(team, answer="fail", rubric="Far stricter.")
    run = week(team, "v2", changed={0})
    finished(team, "v2", answer="pass")
    assert (
        team.gate(run, "rules: [{id: none, metric: correct, max_failures: 0}]").decision == "PASS"
    )
