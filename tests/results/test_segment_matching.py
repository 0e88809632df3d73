"""Which cases a field and a value name: in Python for a rule, and in SQL for a filter."""

import json

import pytest

from secondread.app.runs.case_filter import CaseFilter, page_of_cases
from tests.support.segmented_runs import (
    rules,
    store,
)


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
