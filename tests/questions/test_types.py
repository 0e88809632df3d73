import re
from itertools import count, product

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from secondread.app.labels.coin import candidate_first
from secondread.app.labels.record import Entry, record
from secondread.app.results.evidence.for_rules import gather
from secondread.app.results.gate.rule_decision import read_rule
from secondread.app.results.gate.run_decision import purpose_of
from secondread.app.results.policy.versions import PolicyText
from secondread.app.review import queue_changes
from secondread.app.runs.suite import Suite
from tests.support.team import text_of, value_of

REVIEWERS = ["mia", "max", "mo"]
VERDICTS = st.sampled_from(["pass", "fail", None])
# By question: the queue's settings, the metric and rule that read it, and its answers.
QUESTIONS = {
    "verdict": ({}, "human_rate", "min: 0.5", VERDICTS),
    "score": (
        {"scale": [1, 5]},
        "human_score, scale: [1, 5]",
        "min: 3",
        st.sampled_from([1.0, 2.0, 3.0, 4.0, 5.0, None]),
    ),
    "preference": (
        {"baseline": "v1"},
        "human_preference",
        "kind: superiority",
        st.sampled_from(["candidate", "baseline", "tie", None]),
    ),
    "paired_verdict": (
        {"baseline": "v1"},
        "human_difference",
        "kind: superiority",
        st.fixed_dictionaries({"baseline": VERDICTS, "candidate": VERDICTS}),
    ),
}
_fresh = count()


def open_queue(team, question, run="v2", **settings):
    return team.queue(run, question=question, **QUESTIONS[question][0], **settings)


def policy_for(question):
    _, metric, ask, _ = QUESTIONS[question]
    return f"""
    metrics: [{{id: people, criterion: correct, type: {metric}}}]
    rules: [{{id: rule, metric: people, {ask}}}]
    """


def rule_of(team, queue):
    return team.gate(queue.run, policy_for(queue.question_type), queue.baseline).rules[0]


@pytest.fixture
def runs(team):
    return team.run("v1", 12, lambda n: n % 2 == 0), team.run("v2", 12, errors=[11])


@pytest.mark.parametrize("draw", ["uniform", "guided"])
@pytest.mark.parametrize("question", QUESTIONS)
# Shrinking an example would open hundreds of queues.
@settings(
    max_examples=6,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(data=st.data())
def test_a_missing_label_never_raises_a_lower_bound_or_lowers_an_upper_one(
    team, runs, monkeypatch, question, draw, data
):
    """Labels arrive in any order, and each one may only narrow the interval from both ends."""
    # New answers make this a first sample, and a fixed seed makes the example repeat.
    name = f"run{next(_fresh)}"
    team.run(name, 12, errors=data.draw(st.sets(st.sampled_from([10, 11]))))
    monkeypatch.setattr("secondread.app.queues.draft.token_hex", lambda _bytes: "seed")
    due = data.draw(st.integers(1, 3))
    coverage = {"num_annotators_per_item": due}
    if question == "verdict" and data.draw(st.booleans()):
        coverage = {"reading": "majority"}
    queue = open_queue(team, question, name, sample=4, draw=draw, reviewers=REVIEWERS, **coverage)
    items, reviewers, before = team.items(queue), list(queue.reviewers), None
    policy = PolicyText(policy_for(question), "test").parse(purpose_of(queue.baseline))
    [rule], suite = policy.rules, Suite(queue.run, queue.baseline)
    for case, who in data.draw(st.permutations(list(product(range(4), range(3))))):
        if not items[case].free:
            continue
        answers = {"correct": data.draw(QUESTIONS[question][3])}
        record(team.session, queue, [Entry(reviewers[who], items[case].id, answers)])
        team.session.commit()
        if any(item.state == "split" for item in items):
            continue
        # The gate's own steps, less the advice, which takes longer than the interval.
        facts = gather(team.session, policy, rule, suite, with_local=False)
        after = read_rule(policy, rule, facts).interval
        if before and before.estimate is not None:
            assert before.lower <= after.lower + 1e-9 and before.upper >= after.upper - 1e-9
        before = after


def test_a_cases_value_is_the_mean_of_its_reviewers_with_no_resolver(team, runs):
    queue = open_queue(team, "score", reviewers=REVIEWERS, num_annotators_per_item=3)
    for who, score in zip(REVIEWERS, (5.0, 2.0, None), strict=True):
        team.label(queue, who, score)
    assert {(item.state, value_of(item)) for item in team.items(queue)} == {("settled", 3.5)}
    assert rule_of(team, queue).interval.estimate == pytest.approx(3.5)


def test_a_lenient_reviewer_who_works_first_cannot_pass_a_release(team):
    team.run("v2", 60)
    queue = open_queue(team, "score", reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(queue, "mia", 5.0)
    assert rule_of(team, queue).decision == "INSUFFICIENT_EVIDENCE"
    team.label(queue, "max", 1.0, only=["c0"])
    queue_changes.close(team.session, queue, None)
    assert rule_of(team, queue).decision == "PASS"


def test_unnamed_queues_on_one_criterion_can_be_told_apart(team, runs):
    names = [open_queue(team, one).name for one in ("verdict", "preference", "paired_verdict")]
    assert names == [
        f"Random sample: correct{end}" for end in ("", " (preference)", " (paired verdict)")
    ]


def test_a_paired_verdict_counts_only_with_a_verdict_on_both_answers(team, runs, visit):
    queue = open_queue(team, "paired_verdict")
    key = visit("mia").label(queue, q0A="pass", q0B="cant_tell")
    assert value_of(team.item(queue, key)) is None
    item, _ = visit("mia").next_case(queue)
    half = visit("mia").post(f"/queues/{queue.id}/labels", item=item, q0B="fail")
    assert half.status_code == 422 and "A and B each need a verdict" in half.text
    assert re.search(r'name="q0B" value="fail"[^>]* checked', half.text)


@pytest.mark.parametrize(
    ("scale", "typed", "cause"),
    [
        ([1, 5], "6", "off the scale of 1 to 5"),
        ([1, 5], "0", "off the scale of 1 to 5"),
        ([1, 5], "2.5", "in steps of 1"),
        ([0, 100], "101", "off the scale of 0 to 100"),
        ([0, 100], "nan", "number"),
        ([0, 100], "", "an answer is needed"),
    ],
)
def test_a_score_off_the_scale_is_refused(team, runs, visit, scale, typed, cause):
    queue, mia = team.queue(question="score", scale=scale), visit("mia")
    item, _ = mia.next_case(queue)
    response = mia.post(f"/queues/{queue.id}/labels", item=item, q0=typed)
    assert response.status_code == 422 and cause in text_of(response)
    assert team.labels(queue) == []


def test_a_score_is_read_as_people_type_it(team, runs, visit):
    queue = team.queue(question="score", scale=[0, 1])
    for typed in (" 0.5 ", "0,5", ".5", "1", "0"):
        visit("mia").label(queue, q0=typed)
    assert [label.answers["correct"] for label in team.labels(queue)] == [0.5, 0.5, 0.5, 1, 0]


def test_the_coin_is_fair_and_flipped_anew_for_each_reviewer_case_and_queue(team, runs):
    one, other = (open_queue(team, "preference") for _ in range(2))
    assert one.coin_secret != other.coin_secret
    one.coin_secret, other.coin_secret = "one", "other"
    flips = [
        [candidate_first(queue, reviewer, item + shift) for item in range(2000)]
        for queue, reviewer, shift in ((one, 1, 0), (one, 2, 0), (one, 1, 1), (other, 1, 0))
    ]
    for against in ([True] * 2000, *flips[1:]):
        alike = sum(mine == theirs for mine, theirs in zip(flips[0], against, strict=True))
        assert binomtest(alike, 2000).pvalue > 0.001


@pytest.mark.parametrize("question", ["preference", "paired_verdict"])
def test_labels_are_stored_against_the_run_with_the_order_shown(team, visit, question):
    team.run("v1", 30, says="old")
    team.run("v2", 30, says="new")
    queue, mia = open_queue(team, question), visit("mia")
    new_first, skeletons = {}, set()
    for _ in range(30):
        page = mia.get(f"/queues/{queue.id}/review").text
        first = re.search(r"Answer \d+ (old|new)", page)[1] == "new"
        assert not re.search(r"candidate|baseline|\bv[12]\b|judgy", page)
        skeletons.add(re.sub(r'\d+|old|new|(csrf_token|form_id)" value="[^"]*', "", page))
        sides = {"q0A": "pass", "q0B": "fail"} if first else {"q0A": "fail", "q0B": "pass"}
        form = sides if question == "paired_verdict" else {"value": "a" if first else "b"}
        new_first[mia.label(queue, **form)] = first
    assert set(new_first.values()) == {True, False}
    assert {one.item.case_key: one.candidate_first for one in team.labels(queue)} == new_first
    assert {value_of(item) for item in team.items(queue)} == {1}
    # The first page has no undo. Otherwise only the answers change with the coin.
    assert len(skeletons) == 2
    assert not re.search("candidate|baseline", mia.get(f"/queues/{queue.id}/labels").text)
