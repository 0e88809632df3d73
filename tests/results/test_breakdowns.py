import json
import re
from html import unescape

import pytest
from scipy.stats import binomtest
from sqlalchemy import select

from secondread.app.files.records import CaseRecord, ScoreRecord
from secondread.app.models import Job, StoredStatistic
from secondread.app.results.breakdown import stored_breakdowns
from secondread.app.results.evidence import run_summaries
from secondread.jobs.tasks import TASKS
from tests.support.team import number_of, text_of

PAGE = "/projects/default/runs/v1/breakdown"
API = f"/api/v1{PAGE}"


def case(n):
    """Every tenth is German, the next has no language, and the judge likes most of them."""
    metadata = {"ticket": n, "tags": ["long"] if n % 4 else ["long", "a&b", "c"], "desk": n % 50}
    if n % 10 != 1:
        metadata["language"] = "en" if n % 10 else "DE" if n % 20 else "de"
    scores = {"correct": ScoreRecord(n % 7 != 0, "judgy", "1")}
    return CaseRecord(f"c{n}", f"Question {n}", f"Answer {n}", metadata=metadata, scores=scores)


def verdict(key):
    return "pass" if number_of(key) % 10 else "fail"


@pytest.fixture
def run(team):
    return team.store("v1", map(case, range(200)))


def test_rows_are_what_a_rule_on_each_value_reads_in_page_api_and_command(team, run, visit, cli):
    team.label(team.queue(sample=120), "mia", verdict)
    reply = visit("olive").get(f"{API}?field=language").json
    (table,) = reply["tables"]
    rows = {row["value"]: row for row in table["rows"]}
    assert {value: row["cases"] for value, row in rows.items()} == {"en": 160, "de": 20, None: 20}

    rules = "rules: [{id: r, metric: correct, each: language, min: 0.5}]"
    for rule in team.gate(run, rules).rules:
        (value,) = rule.segment.where["language"]
        people = rows[value]["people"]
        assert (people["lower"], people["upper"]) == (rule.interval.lower, rule.interval.upper)
    exact = binomtest(17, 20).proportion_ci()
    german = rows["de"]
    assert (german["people"]["estimate"], german["scores"]["estimate"]) == (0, 0.85)
    assert [german["scores"]["lower"], german["scores"]["upper"]] == pytest.approx(list(exact))

    local = json.loads(cli("breakdown", "v1", "--by", "language", "--json").out)
    assert local["tables"] == reply["tables"]
    assert re.search(r"de +20 +0.0% .* 85.0%", cli("breakdown", "v1", "--by", "language").out)
    assert re.search("de 20 cases People 0.0% .* Judge 85.0%", text_of(visit("olive").get(PAGE)))


@pytest.mark.databases("sqlite", "postgresql")
@pytest.mark.parametrize("field", ["language", "tags"])
def test_each_row_leads_to_exactly_its_cases(team, run, visit, field):
    team.label(team.queue(sample=120), "mia", verdict)
    olive = visit("olive")
    page = olive.get(f"{PAGE}?field={field}").text
    links = re.findall(r'href="([^"]*)">(\d+) cases', page)
    assert len(links) > 1
    for link, count in links:
        address = "/api/v1" + unescape(link).replace("?", "/cases?")
        found = 0
        while address:
            listed = olive.get(address).json
            found += len(listed["cases"])
            address = listed["next"]
        assert found == int(count)
    for link in re.findall(r'href="([^"]*)">Reasons', page):
        assert "Why answers fail" in text_of(olive.get(unescape(link)))


def test_people_on_another_scale_get_a_table_of_their_own(team, run, visit):
    queue = team.queue(question="score", scale=[1, 5], sample=40)
    team.label(queue, "mia", 4)
    stars, judged = visit("olive").get(API).json["tables"]
    assert (stars["whole"]["people"]["estimate"], stars["whole"]["scores"]) == (4, None)
    assert (judged["unit"], judged["scored_by"], judged["whole"]["people"]) == (
        "share",
        "judge",
        None,
    )


def test_blind_admin_is_shown_no_figure_that_another_has_stored(team, run, visit):
    team.label(team.queue(sample=40, reviewers=["mia", "adam"]), "mia", verdict, only=[])
    assert "Judge 85.0%" in text_of(visit("olive").get(PAGE))
    assert "%" not in text_of(visit("adam").get(PAGE))
    assert visit("adam").get(API).status_code == 403


def test_field_that_cannot_split_the_run_is_refused_by_name(team, run, visit, cli):
    for field, cause in {"ticket": "200 values", "nope": "no case has a value"}.items():
        assert cause in text_of(visit("olive").get(f"{PAGE}?field={field}"))
        assert cause in visit("olive").get(f"{API}?field={field}").json["error"]
        done = cli("breakdown", "v1", "--by", field)
        assert (done.code, cause in done.err) == (2, True)
    team.store("cut", [case(1)], status="PARTIAL")
    assert cli("breakdown", "cut").code == 2
    assert "is PARTIAL" in text_of(visit("olive").get(PAGE.replace("v1", "cut")))


def test_worker_breaks_a_large_run_down_and_an_old_result_says_so(team, run, visit, monkeypatch):
    monkeypatch.setattr(run_summaries, "LIGHT_CASES", 100)
    queue = team.queue(sample=40)
    olive = visit("olive")

    def work():
        (job,) = team.session.scalars(select(Job).filter_by(task=stored_breakdowns.TASK))
        TASKS[job.task](team.session, None, job)
        team.session.delete(job)
        team.session.commit()

    assert olive.get(API).status_code == 202
    assert "Sorting the 200 cases" in text_of(olive.get(PAGE))
    work()
    assert olive.get(f"{API}?field=language").json["current"]
    team.label(queue, "mia", verdict)
    assert not olive.get(API).json["current"]
    assert "These figures are as of" in text_of(olive.get(PAGE))
    work()
    reply = olive.get(API).json
    assert (reply["current"], reply["tables"][0]["whole"]["people"]["observed"]) == (True, 40)


def test_erasing_a_case_leaves_none_of_its_metadata_in_a_stored_breakdown(team, visit, cli):
    cases = list(map(case, range(20)))
    cases[0].metadata["language"] = "Quillish"
    team.store("v1", cases)
    assert "Quillish" in visit("olive").get(f"{PAGE}?field=language").text
    assert cli("erase", "--matching", "Quillish", "--yes").code == 0
    assert "Quillish" not in str(team.session.scalars(select(StoredStatistic.result)).all())
    assert "Quillish" not in visit("olive").get(f"{PAGE}?field=language").text


def test_a_group_counts_once_in_its_row(team, visit):
    cases = list(map(case, range(200)))
    for n, one in enumerate(cases):
        one.metadata = {"group": n // 10, "half": n // 100}
    run = team.store("v1", cases)
    row = visit("olive").get(API).json["tables"][0]["rows"][0]
    rule = "{id: r, metric: correct, where: {half: 0}, min: 0.5}"
    read = team.gate(run, f"require_validated_evaluators: false\nrules: [{rule}]").rules[0]
    assert (row["cases"], read.counts.groups) == (100, 10)
    assert row["scores"]["lower"] == read.interval.lower


def test_command_waits_for_a_servers_worker(team, run, server, cli):
    team.label(team.queue(sample=40), "mia", verdict)
    asked = ["breakdown", "v1", "--by", "desk"]
    remote = cli(*asked, "--server", server.url, "--token", team.token())
    assert (remote.code, remote.out) == (0, cli(*asked).out)
