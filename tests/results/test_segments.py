"""Rules on segments, rules that count failures, and the notice of a weak segment."""

import json

import pytest

from secondread.app.errors import Refusal
from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.labels.blindness import blindfold_of
from secondread.app.queues.queries import queues_of
from secondread.app.results.evidence.segment_values import check_segments
from secondread.app.results.policy.schema import parse_policy
from secondread.app.results.policy.versions import PolicyText
from secondread.app.results.reasons.report import ReasonQuery, reason_report
from secondread.app.results.records.create import make_record
from secondread.app.results.records.schema import digest_of
from secondread.app.results.records.verify import verify
from secondread.app.results.steps.progress import keep_up
from secondread.app.review import queue_changes
from secondread.app.review.rounds import later_sizes
from secondread.app.runs.case_filter import CaseFilter, page_of_cases
from secondread.stats import rate_interval
from tests.support.team import field_of, number_of, text_of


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


def test_a_segment_is_read_on_its_own_cases(team):
    run = store(team, 1000, lambda n: None if n == 10 else poor_in_german(n))
    policy = rules("min: 0.8", "min: 0.8, where: {language: de}")
    result = team.gate(run, policy)
    assert (decisions(result), result.exit_code) == ({"r0": "PASS", "r1": "FAIL"}, 1)
    passed = sum(poor_in_german(n) for n in range(0, 1000, 10) if n != 10)
    assert result.rules[1].interval == rate_interval(passed, 99 - passed, missing=1)
    recorded(team, run, policy)


@pytest.mark.parametrize(
    ("stored", "written"),
    [
        (["DE", "de", "De"], "de"),
        ([7, 7.0, "7", "7.0"], "'7'"),
        ([7, "7"], "7"),
        ([True, "TRUE", "true"], "True"),
        (["007"], "007"),
        (["1.10"], "1.10"),
        (["2027-01-04"], "2027-01-04"),
        ([["billing", "de"], "de"], "de"),
        (["de", "no"], "[de, no]"),
        (["Österreich", "österreich", " österreich "], "ÖSTERREICH"),
        ([7.0, 7], "7"),
        (["de", "nl"], "[DE, nl, absent]"),
    ],
)
def test_values_match_as_people_write_them(team, stored, written):
    def fields(n):
        return {"User Tier": stored[n % len(stored)] if n < 12 else "else"}

    run = store(team, 20, lambda n: True, fields)
    [rule] = team.gate(run, rules(f"min: 0.5, where: {{user_tier: {written}}}")).rules
    assert rule.counts.total == 12
    [(field, values)] = rule.segment.where.items()
    linked = [CaseFilter(field=field, value=value).conditions(run) for value in values]
    assert sum(len(page_of_cases(team.session, run, one).cases) for one in linked) == 12
    assert bool(rule.notes) == ("absent" in written)


@pytest.mark.databases("sqlite", "postgresql")
def test_a_filter_lists_the_cases_that_a_rule_reads(team):
    tags = [["de,x"], ["x", "de"], "de}", "dE", None]

    def fields(n):
        user = {"Home Town": "ab"[n % 2], "seat": {"n": n % 3}}
        return {"user": user, "Tag List": tags[n % 5], "a.b": n % 4, "(c+": "x*" if n else "xx"}

    run = store(team, 20, lambda n: True, fields)
    for field, value in [
        ("user.Home Town", "a"),
        ("user.seat.n", "2"),
        ("metadata.user.seat.n", "1"),
        ("tag_list", "de"),
        ("a.b", "3"),
        ("(c+", "x*"),
    ]:
        policy = rules(f"min: 0.5, where: {json.dumps({field: value})}")
        [rule] = team.gate(run, policy).rules
        wanted = CaseFilter(field=field, value=value).conditions(run)
        assert len(page_of_cases(team.session, run, wanted).cases) == rule.counts.total, field


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        ("where: {language: fr}", "no case's language is fr (known: de, en)"),
        ("where: {lang: de}", "no case has a value for 'lang'"),
        ("each: lang", "no case has a value for 'lang'"),
        ("each: user", "'user' has 2,000 values"),
        ("where: {language: de, user: 1}", "no case in which language is de and user is 1"),
        ("where: {version: 1.10}", "could be 1.1 or 1.10. Put it in quotes"),
        ("where: {language: }", "give it a value"),
        ("where: {}", "where"),
    ],
)
def test_a_segment_that_cannot_be_read_exits_2(team, cli, tmp_path, ask, cause):
    def fields(n):
        return german_tenth(n) | {"user": n, "version": "1.10" if n % 2 else "1.1"}

    store(team, 2000 if "each: user" in ask else 20, lambda n: True, fields)
    (tmp_path / "policy.yaml").write_text(rules(f"min: 0.5, {ask}"))
    done = cli("gate", "v1", "--policy", str(tmp_path / "policy.yaml"))
    assert done.code == 2
    assert cause in " ".join(done.err.split())


def test_a_data_set_is_checked_for_a_rules_segments_as_its_run_would_be():
    metadata = {f"c{n}": german_tenth(n) | {"User Id": n} for n in range(200)}

    def check(ask):
        [rule] = parse_policy(rules(f"min: 0.5, {ask}"), "policy", "release").rules
        check_segments(rule, metadata)

    check("where: {language: [DE, fr]}, each: user_id")
    for ask, cause in [
        ("where: {language: fr}", "no case's language is fr"),
        ("where: {language: de, user_id: 1}", "no case in which"),
        ("each: user_id", "has 200 values"),
    ]:
        with pytest.raises(Refusal, match=cause):
            check(ask)


def test_each_pools_small_values_which_block_only_by_failing(team):
    def fields(n):
        names = ["en"] * 100 + ["other"] * 40 + [None] * 30 + ["sv"] * 4 + ["fi"] * 3
        return {"language": names[n]}

    policy = rules("min: 0.7, each: language")
    run = store(team, 177, lambda n: True, fields)
    result = team.gate(run, policy)
    assert decisions(result) == {
        "r0[en]": "PASS",
        'r0["other"]': "PASS",
        "r0[none]": "PASS",
        "r0[other]": "INSUFFICIENT_EVIDENCE",
    }
    assert (result.decision, result.exit_code) == ("PASS", 0)
    assert "r0[other], with too few cases" in result.sentence
    recorded(team, run, policy)
    assert team.gate(store(team, 177, lambda n: n < 170, fields, "v2"), policy).exit_code == 1
    # A suite that is all too small has shown nothing.
    assert team.gate(run, rules("min: 0.999, each: language")).exit_code == 3


@pytest.mark.parametrize(("verdict", "decision"), [("fail", "FAIL"), ("pass", "PASS")])
def test_a_small_pool_holds_the_gate_until_people_have_read_it(team, verdict, decision):
    run = store(team, 300, lambda n: True, lambda n: {"area": n >= 12}, check=False)
    policy = rules("min: 0.8, each: area")
    team.policy(policy)
    queue = team.queue(sample="until_decided")
    large = [item.case_key for item in team.items(queue) if number_of(item.case_key) >= 12]
    team.label(queue, "mia", "pass", only=large)
    keep_up(team.session, queue)
    result = team.gate(run, policy)
    assert (result.rules[0].decision, result.exit_code) == ("PASS", 3)
    assert result.rules[1].next_step.action == "label"
    recorded(team, run, policy)
    read_until_it_stops(team, queue, lambda n: n >= 12 or verdict == "pass")
    assert (team.gate(run, policy).decision, queue.stopped) == (decision, "decided")
    recorded(team, run, policy)


def test_a_split_does_not_hide_a_failing_pool(team):
    run = store(team, 60, lambda n: True, lambda n: {"rare": n < 5}, check=False)
    queue = team.queue(sample=60, reviewers=["mia", "max"], num_annotators_per_item=2)
    team.label(queue, "mia", lambda key: "pass" if number_of(key) >= 5 else "fail")
    team.label(queue, "max", lambda key: "pass" if number_of(key) >= 4 else "fail")
    result = team.gate(run, rules("min: 0.8, each: rare"))
    assert decisions(result) == {"r0[false]": "PASS", "r0[other]": "MANUAL_REVIEW"}
    assert result.exit_code == 4


def test_errors_that_lost_their_metadata_are_missing_from_every_segment(team):
    run = store(team, 500, lambda n: n < 480 or None, lambda n: german_tenth(n) if n < 480 else {})
    [rule] = team.gate(run, rules("min: 0.8, where: {language: de}")).rules
    assert (rule.decision, rule.counts.missing) == ("INSUFFICIENT_EVIDENCE", 20)


def test_one_answer_without_the_field_does_not_let_such_errors_out_of_a_segment(team):
    def fields(n):
        return {} if n >= 95 else {"topic": "any"} | (german_tenth(n) if n != 1 else {})

    run = store(team, 100, lambda n: n < 95 or None, fields)
    [rule] = team.gate(run, rules("max_failures: 0, where: {language: de}")).rules
    assert (rule.decision, rule.counts.missing) == ("INSUFFICIENT_EVIDENCE", 5)


def test_a_comparison_is_read_by_segment(team):
    before = store(team, 600, lambda n: True, name="old", says=" before")
    after = store(team, 600, lambda n: n % 20 != 0)
    policy = rules("kind: non_inferiority, margin: 0.1, each: language")
    assert decisions(team.gate(after, policy, before)) == {"r0[en]": "PASS", "r0[de]": "FAIL"}
    recorded(team, after, policy, before)


def test_a_judge_that_is_checked_does_not_vouch_for_a_segment(team):
    store(team, 600, lambda n: n % 7, check=False)
    team.label(team.queue(sample=200), "mia", lambda key: "pass" if number_of(key) % 7 else "fail")
    later = store(team, 600, lambda n: n % 7, name="v2", check=False, says=" again")
    whole, german = team.gate(later, rules("min: 0.5", "min: 0.5, where: {language: de}")).rules
    assert (whole.decision, whole.read_from) == ("PASS", "corrected judge")
    assert (german.decision, german.next_step.action) == ("MANUAL_REVIEW", "sample")


def one_in_twenty(n):
    return {"language": "en" if n % 20 else "de"}


def mostly_good(n):
    return n % 13 != 0


@pytest.mark.databases("sqlite", "postgresql")
def test_one_reading_decides_the_whole_and_a_twentieth(team, visit):
    run = store(team, 2000, mostly_good, one_in_twenty, check=False)
    policy = rules("min: 0.8", "min: 0.75, where: {language: de}")
    team.policy(policy)
    olive = visit("olive")
    olive.post("/projects/default/runs/v1/decide", reviewers="mia")
    [queue] = team.session.scalars(queues_of(team.project)).all()
    assert read_until_it_stops(team, queue, mostly_good).stopped == "decided"
    assert queue.item_count < 200
    result = team.gate(run, policy)
    assert decisions(result) == {"r0": "PASS", "r1": "PASS"}
    assert [rule.look.sample.id for rule in result.rules] == [one.id for one in queue.samples]
    assert "where language is de" in text_of(olive.get(f"/queues/{queue.id}"))
    assert olive.get(f"/projects/default/runs/v1/convergence?rule=r1&queue={queue.id}").text
    assert olive.get("/projects/default/runs/v1/record.html").status_code == 200
    reasons = reason_report(team.session, run, ReasonQuery(field="language", value="DE"))
    assert reasons.failing.upper == pytest.approx(1 - result.rules[1].interval.lower, abs=0.05)
    assert reasons.read >= result.rules[1].counts.observed
    queue_changes.close(team.session, queue, None)
    assert all(sample["seed"] for sample in recorded(team, run, policy)["samples"])

    # The same answers under other metadata: the German draw says nothing of these cases.
    relabelled = store(team, 2000, mostly_good, lambda n: one_in_twenty(n + 1), "v2", check=False)
    whole, german = team.gate(relabelled, policy).rules
    assert (whole.decision, german.decision) == ("PASS", "INSUFFICIENT_EVIDENCE")
    assert german.look.sample.id == queue.samples[0].id
    assert german.next_step.action == "sample"
    recorded(team, relabelled, policy)

    # A second queue carries the labels into the segment, and so reads few cases of it.
    again = team.queue(sample="until_decided")
    carried = [band["size"] for band in again.samples[1].strata if band["kind"] == "carried"]
    assert carried == [sum(number_of(item.case_key) % 20 == 0 for item in team.items(queue))]


def test_a_segment_of_a_comparison_has_its_own_ties(team):
    before = store(team, 600, lambda n: True, name="old", check=False)
    cases = [
        CaseRecord(
            f"c{n}", f"Question {n}", f"Answer {n}{'' if n % 20 else '?'}", metadata=german_tenth(n)
        )
        for n in range(600)
    ]
    after = team.store("v1", cases)
    policy = (
        "metrics: [{id: gain, type: human_difference, criterion: correct}]\n"
        "rules: [{id: r, metric: gain, kind: non_inferiority, margin: 0.1, each: language}]"
    )
    queue = team.queue(
        baseline="old", question="paired_verdict", sample="until_decided", policy=policy
    )
    while not queue.stopped:
        assert team.label(queue, "mia", {"baseline": "pass", "candidate": "fail"})
        keep_up(team.session, queue)
    english, german = team.gate(after, policy, before).rules
    assert (english.decision, english.counts.tied) == ("PASS", 540)
    assert (german.decision, german.counts.tied, queue.stopped) == ("FAIL", 30, "decided")
    queue_changes.close(team.session, queue, None)
    recorded(team, after, policy, before)
    # The other way round, and for a segment that nobody named.
    other = policy.replace("each: language", "where: {language: [de, en]}")
    assert team.gate(before, other, after).rules[0].interval.estimate == pytest.approx(0.05)
    recorded(team, before, other, after)


def test_the_usual_budget_grows_with_the_segments_and_a_given_one_does_not(team, visit):
    store(team, 600, lambda n: True, lambda n: {"area": n % 15}, check=False)
    team.policy(rules("min: 0.7, each: area"))
    with pytest.raises(Refusal, match="the first step alone"):
        team.queue(sample="until_decided", budget=350)
    olive = visit("olive")
    address = "/projects/default/queues/new"
    form = {"run": "v1", "criterion": "correct", "reviewers": "mia", "sizing": "until_decided"}
    assert "for 600 cases" in text_of(olive.post(f"{address}/cost", htmx=True, **form))
    opened = olive.post(address, budget=field_of(olive.get(address).text, "budget"), **form)
    assert opened.status_code == 303, text_of(opened)
    assert team.session.scalar(queues_of(team.project)).budget == 1600


def test_the_terminal_reads_until_a_segment_is_decided(team, cli):
    store(team, 400, lambda n: True, one_in_twenty, check=False)
    team.policy(rules("min: 0.6, where: {language: de}"))
    read = cli("review", "v1", "--criterion", "correct", "--by", "ana", stdin="p\n" * 60)
    assert read.code == 0, read.err
    done = cli("gate", "v1", "--format", "markdown")
    assert done.code == 0
    assert "These are the cases where language is de." in done.out


def test_any_sample_is_read_through_its_strata_within_a_segment(team):
    run = store(team, 400, lambda n: n % 3, lambda n: {"half": n % 2}, check=False)
    queue = team.queue(sample=120)
    team.label(queue, "mia", lambda key: "pass" if number_of(key) % 2 else "fail")
    policy = rules("min: 0.6, each: half")
    result = team.gate(run, policy)
    assert decisions(result) == {"r0[0]": "FAIL", "r0[1]": "PASS"}
    assert [band.size for band in result.rules[0].look.sample.strata] == [67, 133]
    assert sum(rule.counts.observed for rule in result.rules) == 120
    recorded(team, run, policy)


def test_groups_pick_within_the_segment(team):
    """Each question is asked in four languages, so the whole suite's pick is seldom German."""

    def fields(n):
        return {"language": ["de", "en", "fr", "it"][n % 4]}

    run = store(team, 400, lambda n: True, fields, check=False, group=lambda n: f"q{n // 4}")
    policy = rules("min: 0.8, where: {language: de}")
    team.label(team.queue(sample=100), "mia", "pass")
    [rule] = team.gate(run, policy).rules
    assert rule.decision == "INSUFFICIENT_EVIDENCE"
    assert "picked a case outside the segment" in " ".join(rule.notes)
    recorded(team, run, policy)
    queue = team.queue(sample="until_decided", policy=policy)
    read_until_it_stops(team, queue, lambda n: True)
    [rule] = team.gate(run, policy).rules
    assert (rule.decision, rule.counts.groups) == ("PASS", 100)
    queue_changes.close(team.session, queue, None)
    recorded(team, run, policy)


@pytest.mark.parametrize(
    ("failed", "errors", "allowed", "decision"),
    [
        (0, 0, 0, "PASS"),
        (1, 0, 0, "FAIL"),
        (0, 1, 0, "INSUFFICIENT_EVIDENCE"),
        (1, 1, 2, "PASS"),
        (3, 5, 2, "FAIL"),
    ],
)
def test_failures_are_counted_whatever_the_groups(team, failed, errors, allowed, decision):
    def good(n):
        return None if n >= 27 - errors else n >= failed

    run = store(team, 27, good, group=lambda n: f"g{n // 9}")
    policy = rules(f"max_failures: {allowed}")
    [rule] = team.gate(run, policy).rules
    assert (rule.decision, rule.failures, rule.counts.missing) == (decision, failed, errors)
    assert rule.interval.lower is None
    recorded(team, run, policy)


def test_a_count_reads_people_and_never_a_judge(team, visit):
    run = store(team, 40, lambda n: True, check=False)
    policy = "require_validated_evaluators: false\n" + rules("max_failures: 1")
    team.policy(policy)
    [rule] = team.gate(run, policy).rules
    assert (rule.decision, rule.next_step.action) == ("INSUFFICIENT_EVIDENCE", "sample")
    queue = team.queue(sample="until_decided", reviewers=["mia", "adam"])
    hidden = team.gate(run, policy, blindfold=blindfold_of(team.session, team.accounts["adam"]))
    assert hidden.rules[0].failures is None
    assert read_until_it_stops(team, queue, lambda n: n != 3).stopped == "decided"
    assert team.gate(run, policy).decision == "PASS"
    assert "People fail 1 of 40" in text_of(visit("olive").get("/projects/default/runs/v1/gate"))
    record = recorded(team, run, policy)
    record["evidence"][0]["counted"][0]["cases"].remove("c3")
    assert verify(record | {"digest": digest_of(record)}, "record").problems

    # Reading it again does not take a failure back.
    team.label(team.queue(sample=40, carry=False), "mia", "pass")
    strict = rules("max_failures: 0", "max_failures: 0, where: {language: de}")
    assert decisions(team.gate(run, strict)) == {"r0": "FAIL", "r1": "PASS"}
    recorded(team, run, strict)


@pytest.mark.parametrize(
    "ask",
    ["max_failures: -1", "max_failures: 0.5", "max_failures: true", "max_failures: 0, min: 0.5"],
)
def test_a_count_is_a_whole_number_and_stands_alone(ask):
    with pytest.raises(Refusal):
        parse_policy(rules(ask), "policy", "release")


def test_a_pass_tells_of_a_segment_that_surely_misses(team, visit, cli):
    run = store(team, 1000, poor_in_german, lambda n: german_tenth(n) | {"user": n, "odd": n % 3})
    policy = rules("min: 0.8")
    team.policy(policy)
    result = team.gate(run, policy)
    [notice] = result.notices
    assert (result.exit_code, notice.where) == (0, {"language": ["de"]})
    passed = sum(map(poor_in_german, range(0, 1000, 10)))
    assert notice.upper == rate_interval(passed, 100 - passed, confidence=1 - 0.05 / 5).upper
    assert recorded(team, run, policy)["notices"]
    assert "Notice: Where language is de" in cli("gate", "v1").out
    olive = visit("olive")
    link = "/projects/default/runs/v1?criterion=correct&show=fail&field=language&value=de"
    assert link.replace("&", "&amp;") in olive.get("/projects/default/runs/v1/gate").text
    assert "Question 20" in text_of(olive.get(link))
    assert not team.gate(run, rules("min: 0.5")).notices


@pytest.mark.parametrize("light_cases", [5_000, 0])
def test_the_notice_reads_people_and_is_kept_from_a_blind_reviewer(team, monkeypatch, light_cases):
    """A large run's passes are stored, and made only if the sample hints at a weak segment."""
    monkeypatch.setattr("secondread.app.results.evidence.run_summaries.LIGHT_CASES", light_cases)
    run = store(team, 400, lambda n: True, check=False)
    queue = team.queue(sample=300)
    team.label(queue, "mia", lambda key: "pass" if number_of(key) % 10 else "fail")
    [notice] = team.gate(run, rules("min: 0.8")).notices
    assert (notice.read_from, notice.estimate) == ("people", 0)
    team.queue(sample=10, reviewers=["adam"], carry=False)
    blindfold = blindfold_of(team.session, team.accounts["adam"])
    assert not team.gate(run, rules("min: 0.8"), blindfold=blindfold).notices


def test_a_segment_that_is_all_drawn_gives_away_no_seed_while_the_whole_can_grow(team):
    run = store(team, 200, mostly_good, one_in_twenty, check=False)
    policy = rules("min: 0.8", "max_failures: 3, where: {language: de}")
    team.policy(policy)
    queue = team.queue(sample="until_decided")
    whole, german = queue.samples
    assert later_sizes(whole) and not later_sizes(german)
    assert queue.seed not in json.dumps(recorded(team, run, policy))
    queue_changes.close(team.session, queue, None)
    assert [one["seed"] for one in recorded(team, run, policy)["samples"]] == [queue.seed] * 2
