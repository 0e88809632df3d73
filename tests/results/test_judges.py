"""Checking a judge against people, and the page that reports it."""

import json

import pytest
from sklearn.metrics import cohen_kappa_score

from secondread.app.errors import NotFound
from secondread.app.labels.blind_viewers import blindfold_of
from secondread.app.labels.record import Entry, record
from secondread.app.results.judges.report import judge_report
from tests.support.sampling import as_judged, floor, grow, sampled, seeds, verdicts  # noqa: F401
from tests.support.team import number_of, text_of, value_of

PAGE = "/projects/default/runs/v1/judge"


def report_on(team, run, **options):
    team.session.expire_all()
    return judge_report(team.session, run, "correct", **options)


def stricter(n):
    """Fails all that the judge fails, and a fifth of what it passes."""
    return as_judged(n) and n % 5 != 0


def test_with_no_policy_or_sample_the_page_says_how_many_to_label(team, visit):
    step = report_on(team, team.run(size=400)).next_step
    page = visit("olive").get(PAGE)
    assert "nobody has labelled a sample" in text_of(page)
    assert f"A good judge needs about {step.size} cases" in text_of(page)
    assert "check_judge=on" in page.text
    assert visit("mia").get(PAGE).status_code == 403


def test_the_figures_go_through_the_strata(team):
    run = team.run(size=400)
    items = team.items(sampled(team, stricter))
    judged = [as_judged(number_of(item.case_key)) for item in items]
    people = [value_of(item) == 1 for item in items]
    weights = [300 / sum(judged) if passes else 100 / (60 - sum(judged)) for passes in judged]
    missed = 0.75 * (1 - sum(people) / sum(judged))
    check = report_on(team, run).check
    assert missed > 0
    assert check.agreement.estimate == pytest.approx(1 - missed)
    assert check.bias.estimate == pytest.approx(missed)
    assert check.confusion.shares == [[0.25, 0], pytest.approx([missed, 0.75 - missed])]
    assert check.confusion.counts[1] == [sum(judged) - sum(people), sum(people)]
    assert check.confusion.fails_caught == pytest.approx(0.25 / (0.25 + missed))
    assert check.confusion.kappa == pytest.approx(
        cohen_kappa_score(judged, people, sample_weight=weights)
    )


def test_a_checked_judge_decides_a_run_that_nobody_labelled(team):
    run, later = team.run(size=400), team.run("v2", size=400)
    assert team.gate(later, floor(0.5)).rules[0].reason == "judge_not_checked"
    queue = sampled(team)
    rule, report = team.gate(later, floor(0.5)).rules[0], report_on(team, run)
    assert (rule.decision, rule.read_from) == ("PASS", "corrected judge")
    assert rule.check_queue_id == queue.id == report_on(team, later).check.queue
    assert (report.status, report.next_step) == ("checked", None)
    assert json.loads(json.dumps(report.as_json()))["check"]["outcome"] == "passed"


def test_agreement_alone_does_not_pass_a_judge_that_cannot_tell_passes_from_fails(team):
    run = team.run(size=400, judge=lambda n: n % 20 != 0)
    sampled(team, lambda n: True)
    report = report_on(team, run)
    assert report.check.agreement.lower > 0.7
    assert (report.status, report.check.tells_apart) == ("not_checked", False)
    assert "nothing shows that it tells passes from fails" in report.sentence
    assert report.check.confusion.fails_caught is None


def test_telling_passes_from_fails_does_not_pass_a_judge_below_the_projects_bar(team):
    run = team.run(size=400)
    sampled(team, stricter, size=200)
    assert report_on(team, run).status == "checked"
    team.policy(floor(0.5) + "\nminimum_evaluator_agreement: 0.97")
    report = report_on(team, run)
    assert (report.status, report.check.tells_apart) == ("below_bar", True)
    assert "mend its rubric" in report.next_step.text


def test_a_judge_that_passes_everything_cannot_be_checked_on_that_run(team, visit):
    run = team.run(size=100, judge=lambda n: True)
    sampled(team, lambda n: True)
    assert "on a run where its scores differ" in report_on(team, run).next_step.text
    assert "the judge gave every case the same verdict" in text_of(visit("olive").get(PAGE))


def test_an_undecided_check_is_finished_and_then_extended(team):
    run = team.run(size=400)
    queue = team.queue(sample=10)
    assert report_on(team, run).next_step.action == "label"
    team.label(queue, "mia", verdicts(as_judged))
    step = report_on(team, run).next_step
    assert (step.action, step.round, step.size) == ("extend", 2, 10)
    grow(team, queue, 3)
    team.label(queue, "mia", verdicts(as_judged))
    report = report_on(team, run)
    assert report.status == "checked"
    assert report.check.agreement.confidence == pytest.approx(1 - 0.05 / 9)


def test_attempts_to_pass_are_counted_across_the_projects_runs(team):
    for name in ("v1", "v2", "v3"):
        run = team.run(name, size=100)
        sampled(team, run=name, size=6)
    read = [(one.attempt, one.agreement.confidence) for one in report_on(team, run).checks]
    assert read == [(1, 0.95), (2, 0.9875), (3, 0.996875)]


def test_samples_after_a_pass_are_no_attempts_and_can_still_withdraw_the_judge(team):
    for number in range(6):
        team.run(f"v{number}", size=100)
        sampled(team, run=f"v{number}", size=40)
    unlabelled = team.run("next", size=400)
    assert team.gate(unlabelled, floor(0.4)).rules[0].interval.confidence == 0.95
    team.run("drifted", size=100)
    sampled(team, lambda n: n % 2 == 0 or n % 3 == 0, run="drifted", size=60)
    assert report_on(team, unlabelled).status == "withdrawn"
    assert team.gate(unlabelled, floor(0.4)).rules[0].reason == "judge_not_checked"
    sampled(team, run="next")
    report = report_on(team, unlabelled)
    assert [one.attempt for one in report.checks] == [1, *[None] * 6, 2]
    assert report.status == "checked"


def test_a_check_is_worked_out_again_only_when_a_label_changes_it(team, monkeypatch):
    run = team.run(size=400)
    queue = team.queue(sample=60)
    keys = [item.case_key for item in team.items(queue)]
    team.label(queue, "mia", verdicts(as_judged), only=keys[:59])
    before = report_on(team, run).check
    with monkeypatch.context() as patch:
        patch.delattr("secondread.stats.stratified_interval")
        patch.delattr("secondread.stats.separation_interval")
        assert report_on(team, run).check == before
    team.label(queue, "mia", verdicts(as_judged))
    assert report_on(team, run).check.agreement.lower > before.agreement.lower


def test_labels_older_than_a_version_are_shown_against_it_and_validate_nothing(team, visit):
    team.run("v0", size=400, says="this", judge=lambda n: n % 2 == 0)
    sampled(team, run="v0", size=100)
    tuned = team.run(size=400, says="this", judge_version="2")
    unlabelled = team.run("v2", size=400, judge_version="2")
    report = report_on(team, tuned)
    assert (report.check.agreement.estimate, report.check.fresh) == (1, False)
    assert (report.status, report.next_step.action) == ("not_checked", "sample")
    assert "needs a fresh sample before it counts as validated" in text_of(visit("olive").get(PAGE))
    assert team.gate(unlabelled, floor(0.5)).rules[0].reason == "judge_not_checked"
    sampled(team)
    assert report_on(team, tuned).check.agreement.confidence == 0.9875
    assert team.gate(unlabelled, floor(0.5)).decision == "PASS"


def test_a_judge_fitted_to_much_of_a_run_is_not_checked_by_a_new_sample_of_it(team):
    team.run("v0", size=200, says="this", judge=lambda n: n % 20 != 0)
    seen = {item.case_key for item in team.items(sampled(team, run="v0", size=150))}

    def fitted(n):
        """Right where it was shown people's label, and elsewhere fails a fifth of the bad."""
        return as_judged(n) if f"c{n}" in seen else n % 20 != 0

    tuned = team.run(size=200, says="this", judge=fitted, judge_version="2")
    sampled(team, size=150)
    # Half of these answers are bad, and it fails a fifth of those.
    worse = team.run("v2", size=400, judge=lambda n: n % 10 != 0, judge_version="2")
    assert team.gate(worse, floor(0.65)).rules[0].reason == "judge_not_checked"
    assert "on a run with other answers" in report_on(team, tuned).next_step.text
    team.run("v3", size=400, judge_version="2")
    sampled(team, run="v3")
    assert report_on(team, tuned).status == "checked"


def test_a_check_of_an_unversioned_judge_holds_for_its_run_and_comparisons_with_it(team):
    first, second = (team.run(name, size=400, judge_version=None) for name in ("v1", "v2"))
    sampled(team)
    assert report_on(team, first).status == "checked"
    assert report_on(team, second).checks == []
    assert team.gate(second, floor(0.5)).rules[0].reason == "judge_not_checked"
    no_worse = "rules: [{id: same, metric: correct, kind: non_inferiority, margin: 0.05}]"
    assert team.gate(second, no_worse, first).decision == "PASS"


def test_a_local_sample_checks_the_judge_only_where_local_samples_count(team):
    run = team.run(size=400)
    sampled(team, local=True)
    assert report_on(team, run).status == "not_checked"
    assert report_on(team, run, with_local=True).status == "checked"


def test_a_numeric_judge_is_read_on_its_scale_whatever_scale_people_used(team, visit):
    run = team.run(size=100, judge=lambda n: float(n % 5 + 1), scale=(1, 5))
    queue = team.queue(question="score", scale=[0, 100])
    people = [max(n % 5 - (n % 2), 0) for n in range(100)]
    team.label(queue, "mia", lambda key: people[number_of(key)] * 25)
    report = report_on(team, run)
    check = report.check
    assert report.status == "checked"
    assert (check.agreement.estimate, check.bias.estimate) == pytest.approx((0.9, 0.4))
    assert check.confusion.counts[4] == [0, 0, 0, 10, 10]
    assert check.confusion.kappa == pytest.approx(
        cohen_kappa_score([n % 5 for n in range(100)], people, weights="quadratic")
    )
    olive = visit("olive")
    assert "40 cases of this sample, by 20% of the scale or more" in text_of(olive.get(PAGE))
    assert [olive.get(f"{PAGE}?start={at}").text.count("Reason ") for at in (0, 25)] == [25, 15]


def test_differing_cases_show_the_judges_reason_and_peoples_notes_as_text(team, visit):
    team.run(size=8)
    queue = team.queue()
    team.label(queue, "mia", verdicts(as_judged), only=["c1", "c2", "c4"])
    team.label(queue, "mia", "pass", only=["c0"])
    entry = Entry(
        team.reviewer(queue, "mia"), team.item(queue, "c7").id, {"correct": "fail"}, "<b>Off</b>"
    )
    record(team.session, queue, [entry])
    team.session.commit()
    page = visit("olive").get(PAGE).text
    assert page.index("Reason 7") < page.index("&lt;b&gt;Off") < page.index("Reason 0")
    assert page.count("Reason ") == 2


def test_a_blind_admin_learns_nothing_of_the_run_that_they_are_labelling(team, visit):
    team.run(size=100)
    other = team.run("v2", size=400)
    queue = team.queue(sample=60, reviewers=["mia", "adam"])
    keys = [item.case_key for item in team.items(queue)]
    team.label(queue, "mia", verdicts(lambda n: as_judged(n) or f"c{n}" == keys[0]), only=keys[:59])
    own, elsewhere = (text_of(visit("adam").get(PAGE.replace("v1", run))) for run in ("v1", "v2"))
    assert "Hidden while you still have cases" in own and "leaves out 1 check" in elsewhere
    assert "Agreement with people" not in own + elsewhere
    assert "Agreement with people" in text_of(visit("olive").get(PAGE.replace("v1", "v2")))
    blind = blindfold_of(team.session, team.accounts["adam"])
    assert team.gate(other, floor(0.5)).rules[0].judge_passes is not None
    assert team.gate(other, floor(0.5), blindfold=blind).rules[0].interval.lower is None


def test_a_blind_admin_does_not_see_an_answer_that_another_run_shares(team, visit):
    team.run(size=8, says="this")
    sampled(team, lambda n: True, size=8)
    team.run("shorter", size=4, says="this")
    team.queue("shorter", reviewers=["adam"])
    assert "Reason 0" in visit("olive").get(PAGE).text
    assert "Reason 0" not in visit("adam").get(PAGE).text


def test_the_page_says_why_there_is_no_judge_to_report_on(team, visit):
    checked = team.run(deterministic=True, judge_version=None)
    team.run("unscaled", judge=lambda n: n / 3)
    olive = visit("olive")
    assert "No judge scored this run" in text_of(olive.get(PAGE))
    assert "no declared scale" in text_of(olive.get(PAGE.replace("v1", "unscaled")))
    assert olive.get(f"{PAGE}?criterion=other").status_code == 404
    with pytest.raises(NotFound):
        report_on(team, checked)


def test_a_gate_reads_no_check_again_until_the_history_changes(team, monkeypatch):
    team.run(size=100)
    sampled(team, size=60)
    unlabelled = team.run("next", size=400)
    assert team.gate(unlabelled, floor(0.4)).decision == "PASS"
    with monkeypatch.context() as patch:
        patch.delattr("secondread.app.results.evidence.precedents.listed_samples")
        patch.delattr("secondread.app.results.gate.judge_status._read_in_order")
        assert team.gate(unlabelled, floor(0.4)).decision == "PASS"
    team.project.reviewers_per_case = 2
    team.session.commit()
    assert team.gate(unlabelled, floor(0.4)).rules[0].reason == "judge_not_checked"
