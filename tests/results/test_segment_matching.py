"""Which cases a field and a value name: in Python for a rule, and in SQL for a filter."""

from itertools import product
from random import Random

import pytest
from sqlalchemy import select

from secondread.app.files.case_checks import MAX_DEPTH, storage_fault
from secondread.app.files.cells import name_key
from secondread.app.files.records import CaseRecord
from secondread.app.models import Case
from secondread.app.runs.case_filter import CaseFilter, page_of_cases
from secondread.app.runs.segments import Segment
from secondread.app.wording import NOT_GIVEN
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


VALUES = [
    *("de", "dE", " de ", "de,x", "de}", "Österreich", "ÖSTERREICH", "x*", 'a"b', "a\\", "{"),
    *(7, 7.0, "7.0", "07", 1.1, "1.10", True, "TRUE", 0, None, "", " "),
    *([], [None], ["", "de"], ["de,x"], ["x", "de"], ["a]", "de"], ["x,7,y"], [1, 7], [["de"]]),
    {"tag": "de"},
]
NAMES = ["tag", "TAG-list", "tag_list", "Tag List", "a.b", "(c+"]
PATHS = ["user.tag", "metadata.user.tag", "user.seat.tag", "metadata.tag"]


def mixed_fields(seed):
    """Each name stands at the top or deeper, where only a path may find it."""
    random = Random(seed)

    def some():
        names = {name_key(name): name for name in random.sample(NAMES, 2)}
        return {name: random.choice(VALUES) for name in names.values()}

    deeper = {"user": some() | {"seat": some()}, "rows": [some()]}
    return some() | deeper if seed % 2 else deeper | some()


@pytest.mark.databases("sqlite", "postgresql")
def test_a_filter_lists_the_cases_that_a_rule_reads(team):
    run = store(team, 200, lambda n: True, mixed_fields)
    cases = team.session.execute(select(Case.key, Case.fields)).all()
    values = ["de", "de,x", "österreich", "x*", 'a"b', "7", "1.10", "true", "0", None]
    for field, value in product([*NAMES, *PATHS], values):
        segment = Segment.of({field: [value]})
        read = {key for key, fields in cases if segment.holds(fields)}
        wanted = CaseFilter(field=field, value=value or NOT_GIVEN).conditions(run)
        listed = set(team.session.scalars(select(Case.key).where(*wanted)))
        assert listed == read, (field, value)


@pytest.mark.databases("sqlite", "postgresql")
def test_a_field_is_told_from_its_namesake_at_the_deepest_that_a_case_may_be(team):
    schema = {"tag": "de"}
    for _ in range(MAX_DEPTH // 2 - 2):
        schema = {"properties": [schema]}

    def fields(n):
        return {"schema": [schema], "tag": ["de", [schema, "nl"], ""][n]}

    assert storage_fault(CaseRecord("c", "q", metadata=fields(0))) is None
    assert storage_fault(CaseRecord("c", "q", metadata={"deeper": fields(0)}))
    run = store(team, 3, lambda n: True, fields)
    assert team.gate(run, rules("min: 0.5, where: {tag: de}")).rules[0].counts.total == 1
    for value, key in (("de", "c0"), ("nl", "c1"), (NOT_GIVEN, "c2")):
        wanted = CaseFilter(field="tag", value=value).conditions(run)
        assert team.session.scalars(select(Case.key).where(*wanted)).all() == [key]
