import csv
import io
import json

import pytest

from secondread import stats
from secondread.app.errors import Refusal
from secondread.app.labels.record import Entry, record
from secondread.app.projects import set_reasons
from secondread.app.results.reasons.report import ReasonQuery, reason_report
from secondread.app.results.reasons.shares import DrawnStratum, Failures
from secondread.app.results.steps.progress import keep_up
from secondread.app.runs.case_filter import CaseFilter
from tests.support.simulations import reasons as simulation
from tests.support.simulations.misses import allowed
from tests.support.team import number_of, text_of

REASONS = ["Wrong fact", "Rude", "100% off_topic"]
PAGE = "/projects/default/runs/v1/reasons"


@pytest.fixture
def listed(team):
    set_reasons(team.project, REASONS)
    team.session.commit()


def label(team, queue, why):
    """`why(n)` is None for a pass, or the reasons of a fail."""
    mia = team.reviewer(queue, "mia")
    entries = []
    for item in team.items(queue):
        reasons = why(number_of(item.case_key))
        answers = {"correct": "pass" if reasons is None else "fail"}
        entries.append(Entry(mia, item.id, answers, f"On {item.case_key}.", reasons or ()))
    record(team.session, queue, entries)
    team.session.commit()


def usual(n):
    """The judge fails multiples of 4. People fail those, and c1 and c3 with no reason."""
    return ["Wrong fact" if n % 8 else "Rude"] if n % 4 == 0 else [] if n in (1, 3) else None


def api(team, visit, method, path, who="olive", **options):
    headers = {"Authorization": f"Bearer {team.token(who)}"}
    return visit(None).client.open(f"/api/v1{path}", method=method, headers=headers, **options)


@pytest.mark.databases("sqlite", "postgresql")
def test_shares_are_weighted_by_stratum_in_the_suite_and_in_a_segment(team, listed):
    run = team.run(size=400)
    queue = team.queue(sample=60)

    def why(n):
        return ["Wrong fact"] if n % 4 == 0 else ["Rude"] if n % 5 == 0 else None

    label(team, queue, why)
    drawn = [number_of(item.case_key) for item in team.items(queue)]
    for query, inside in [({}, range(400)), ({"field": "domain", "value": "a"}, range(0, 400, 2))]:
        report = reason_report(team.session, run, ReasonQuery(**query))
        bands = [[n for n in inside if (n % 4 == 0) == fails] for fails in (True, False)]
        assert len(report.reasons) == 2
        for one in report.reasons:
            strata = [
                stats.Stratum(
                    len(band), [why(n) == [one.reason] for n in band if n in drawn], (0, 1)
                )
                for band in bands
            ]
            expected = stats.stratified_interval(strata, confidence=one.share.confidence)
            assert one.share == expected
        assert report.reasons[0].reason == "Wrong fact"
        assert report.reasons[0].share.estimate == len(bands[0]) / len(inside)


@pytest.mark.parametrize(("at", "where"), [(0.62, {}), (0.93, {}), (0.6, {"domain": "b"})])
def test_a_queue_that_stopped_within_a_step_is_read_as_its_decision_is(team, at, where):
    run = team.run(size=400, judge=None)
    policy = (
        "metrics: [{id: people, type: human_rate, criterion: correct}]\n"
        f"rules: [{{id: good, metric: people, min: {at}{', where: {domain: b}' if where else ''}}}]"
    )
    team.policy(policy)
    queue = team.queue(sample="until_decided")
    while not queue.stopped:
        key = next(item.case_key for item in team.items(queue) if item.free)
        team.label(queue, "mia", "fail" if queue.label_count % 5 == 2 else "pass", only=[key])
        keep_up(team.session, queue)
    [rule] = team.gate(run, policy).rules
    assert rule.look.round > 1 and rule.counts.missing
    query = ReasonQuery(field="domain", value="b") if where else ReasonQuery()
    report = reason_report(team.session, run, query)
    assert report.read == rule.counts.observed
    assert 1 - report.failing.estimate == pytest.approx(rule.interval.estimate)
    assert 1 - report.failing.upper == pytest.approx(rule.interval.lower, abs=1e-3)


def test_failures_with_no_reason_raise_the_upper_bound_and_leave_the_lower():
    def share(last):
        failed = [frozenset("a")] * 5 + [frozenset("b")] * 5 + [frozenset(last)] * 10
        return Failures([DrawnStratum(1000, 80, 0, failed)], 0.95).share_of("a")

    assert (share("").lower, share("").upper) == pytest.approx((share("b").lower, share("a").upper))
    assert share("").estimate == pytest.approx(0.10)


def test_shares_keep_their_coverage_where_reviewers_leave_out_one_reason():
    for design in simulation.DESIGNS.values():
        assert simulation.share_misses(design, 60) <= allowed(0.025, 60)
    silent = simulation.Design(silence=(0.9, 0))
    assert simulation.misses_if_silence_meant_no(silent, 40) > allowed(0.025, 40)


def test_the_change_is_since_the_last_run_that_has_a_sample(team, listed, cli):
    team.run("v0")
    label(team, team.queue("v0", sample=20), lambda n: ["Rude"] if n < 2 else None)
    team.run("unread")
    team.run()
    label(team, team.queue(sample=20), lambda n: ["Wrong fact"] if n < 8 else None)
    report = json.loads(cli("reasons", "show", "v1", "--json").out)
    changes = {one["reason"]: one["change"]["estimate"] for one in report["reasons"]}
    assert report["baseline"] == "v0"
    assert changes == pytest.approx({"Wrong fact": 0.4, "Rude": -0.1})
    assert "+40.0 points" in cli("reasons", "show", "v1").out


@pytest.mark.databases("sqlite", "postgresql")
def test_an_admin_searches_notes_and_adds_a_reason_which_changes_no_label(team, listed, visit):
    run = team.run()
    queue = team.queue(sample=20)
    label(team, queue, usual)
    olive = visit("olive")
    before = olive.get(f"/queues/{queue.id}/export/labels.csv").data
    assert "2 of 7 failed cases have no reason" in text_of(olive.get(PAGE))
    found = text_of(olive.get(f"{PAGE}?note=on+C3."))
    assert "On c3." in found and "On c1." not in found

    change = {"criterion": "correct", "reason": REASONS[2]}
    for _ in range(2):
        assert olive.post(PAGE, case=["c1", "c3"], **change).status_code == 303
    assert olive.post(PAGE, case=["c2"], **change).status_code == 422
    change["reason"] = f" {REASONS[2].upper()}"
    assert olive.post(PAGE, case=["c3"], remove="1", **change).status_code == 303
    report = reason_report(team.session, run, ReasonQuery())
    counts = {one.reason: one.cases for one in report.reasons}
    assert counts == {"Rude": 3, "Wrong fact": 2, REASONS[2]: 1}
    assert report.unexplained == 1
    assert olive.get(f"/queues/{queue.id}/export/labels.csv").data == before

    def ids(**query):
        reply = api(team, visit, "GET", "/projects/default/runs/v1/cases", query_string=query)
        return [case["id"] for case in reply.json["cases"]]

    assert ids(reason=REASONS[2].upper()) == ["c1"]
    assert ids(reason="Wrong fact") == ["c4", "c12"]
    assert ids(people="unexplained") == ["c3"]
    assert ids(people="differ") == ["c1", "c3"]
    assert ids(people="fail", field="domain", value="b") == ["c1", "c3"]
    assert len(ids(people="pass")) == 13


def test_the_form_of_a_flagged_queue_has_every_filter_of_the_runs_page(team, visit):
    team.run()
    form = visit("olive").get("/projects/default/queues/new?run=v1&kind=flagged&pick=filter").text
    names = set(CaseFilter.model_fields) - {"criterion"}
    assert {name for name in names if f'name="filter_{name}"' in form} == names


def test_a_blind_admin_learns_no_reason_note_or_verdict(team, listed, visit):
    team.run()
    queue = team.queue(sample=20, reviewers=["mia", "adam"])
    entry = Entry(team.reviewer(queue, "mia"), team.item(queue, "c4").id, {"correct": "fail"})
    record(team.session, queue, [entry])
    team.session.commit()
    adam = visit("adam")
    assert "Hidden while" in text_of(adam.get(PAGE))
    assert adam.post(PAGE, criterion="correct", reason="Rude", case="c4").status_code == 403
    run = "/projects/default/runs/v1"
    assert adam.get(f"{run}/dataset.jsonl?queue={queue.id}").status_code == 403
    for path in ("reasons", "dataset"):
        assert api(team, visit, "GET", f"{run}/{path}", "adam").status_code == 403
    assert api(team, visit, "GET", f"{run}/cases?people=fail", "adam").json["cases"] == []
    assert len(api(team, visit, "GET", f"{run}/cases?people=fail").json["cases"]) == 1


def test_reasons_are_given_on_the_page_and_through_the_api_only_with_a_fail(team, listed, visit):
    team.run()
    queue = team.queue(sample=20)
    mia = visit("mia")
    mia.label(queue, "fail", reason=["Rude", "Wrong fact"])
    mia.label(queue, "pass", reason="Rude")
    work = api(team, visit, "POST", f"/queues/{queue.id}/next", "mia").json
    assert work["reasons"] == REASONS

    def send(value, reason):
        body = {"item": work["case"]["item"], "value": value, "reasons": [reason]}
        return api(team, visit, "POST", f"/queues/{queue.id}/labels", "mia", json=body)

    assert "goes with a fail" in send("pass", "Rude").json["error"]
    assert "not one of the project's reasons" in send("fail", "Long").json["error"]
    assert send("fail", "wrong FACT").status_code == 201
    given = [one.reason_names for one in team.labels(queue)]
    assert given == [["Rude", "Wrong fact"], [], ["Wrong fact"]]


def test_a_sheet_takes_reasons_by_name_or_number(team, listed, cli, tmp_path):
    team.run(size=4)
    queue = team.queue(sample=4, vendor_annotators=["vera"])
    path = tmp_path / "sheet.csv"
    assert cli("queue", "sheet", str(queue.id), "-o", str(path)).code == 0
    rows = list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))

    def upload(cells):
        with path.open("w", newline="") as stream:
            writer = csv.DictWriter(stream, rows[0])
            writer.writeheader()
            for row, cell in zip(rows, cells, strict=True):
                writer.writerow(row | {"value": "fail", "reasons": cell})
        return cli("queue", "upload", str(queue.id), str(path), "--as", "olive")

    assert "“7” is not one of" in upload(["7", "", "", ""]).err
    assert upload(["1, 2", "rude; 1", "N/A", ""]).code == 0
    given = [one.reason_names for one in team.labels(queue)]
    assert given == [["Wrong fact", "Rude"], ["Rude", "Wrong fact"], [], []]


def test_the_terminal_asks_why_after_a_fail(team, listed, cli):
    team.run(size=4)
    keys = "f2 p f0 f+13\n"
    cli("review", "v1", "--criterion", "correct", "--sample", "4", "--by", "ana", stdin=keys)
    report = json.loads(cli("reasons", "show", "v1", "--json").out)
    assert {one["reason"]: one["cases"] for one in report["reasons"]} == dict.fromkeys(REASONS, 1)
    assert (report["failed"], report["unexplained"]) == (3, 1)


@pytest.mark.parametrize("bad", [["a", " A"], ["a;b"], ["12"], ["x" * 61], list("abcdefghij")])
def test_a_list_that_keys_or_sheets_could_not_tell_apart_is_refused(team, bad):
    with pytest.raises(Refusal):
        set_reasons(team.project, bad)
