import re
from html import unescape

import pytest

from secondread.app.errors import Refusal
from secondread.app.files.yaml_text import parse_yaml
from secondread.app.results.policy.edits import with_entry, with_setting, without_entry
from secondread.app.results.policy.versions import stored_policy
from tests.support.team import field_of, text_of

EDITOR = "/projects/default/policies/release"
LAYOUTS = [
    "# Why\nrules:\n  - {id: a, min: 0.5}  # Ours\n  - {id: b}\n# Later\nversion: 1\n",
    "rules:\n- id: a\n  min: 0.5  # Ours\n\n# Why\n- id: b\n  where:\n    tag: [x]\n# Later",
    "---\n  rules: [{id: a, min: 0.5},  # Ours\n    {id: b},]\n...\n",
    '{"rules": [{"id": "a", "min": 0.5}, {"id": "b"}], "metrics": []}',
    "metrics:  # Ours\nrules:\n  - id: a\n    min: 0.5\n  - id: >\n      b 😀\nversion: 1",
]


def text_in(page):
    return unescape(re.search(r"<textarea[^>]*>\n(.*?)</textarea>", page.text, re.S)[1])


@pytest.mark.parametrize("text", LAYOUTS)
def test_edits_keep_every_comment_in_any_layout(text):
    entry = {"id": "no", "where": {"a: b": "1.10 # 'x' \"y\"\n", "z": "true"}, "min": 1e-07}
    changed = with_entry(with_entry(text, "rules", entry), "metrics", entry)
    changed = with_setting(with_setting(changed, "min", 0.9, ("rules", 0)), "candidates", 3)
    content = parse_yaml(changed, "It")
    assert (content["rules"][2], content["metrics"], content["candidates"]) == (entry, [entry], 3)
    assert content["rules"][0] == {"id": "a", "min": 0.9}
    assert all(comment in changed for comment in re.findall("#.*", text))
    for index in (1, 0, 0):
        changed = without_entry(changed, "rules", index)
    assert parse_yaml(with_entry(changed, "rules", entry), "It")["rules"] == [entry]


def test_an_edit_that_an_anchor_would_spread_is_refused():
    with pytest.raises(Refusal, match=r"Type in min: 0\.9"):
        with_setting("rules: [{min: &bar 0.5}, {min: *bar}]", "min", 0.9, ("rules", 0))


def test_a_first_policy_is_written_without_yaml(team, visit):
    team.run(size=200)
    olive = visit("olive")
    page = olive.get(EDITOR)
    assert "At least 75% pass on “correct”, by people's labels." in text_of(page)
    assert '<option value="domain">' in page.text

    def send(**form):
        form = {"kind": "rate", "criterion": "correct", **form}
        text = "# Agreed\r\n" + text_in(page).removeprefix("# Agreed\n").replace("\n", "\r\n")
        return olive.post(EDITOR, policy=text, form_id=field_of(page.text, "form_id"), **form)

    page = send(add="yes", number="80%")
    page = send(add="yes", number="60", field="domain")
    page = send(add="yes", kind="score", new_criterion="tone", number="3.5")
    page = send(add="yes", number="99", read_from="scores")
    page = send(remove="good-enough-correct")
    assert "A mean score of at least 3.5 on “tone”" in text_of(page)
    assert send(kind="failures", field="domain", value="a").status_code == 303

    saved = stored_policy(team.session, team.project, "release")
    assert saved.text.startswith("# Agreed\n")
    rules = saved.parse("release").rules
    assert [rule.model_dump(exclude_none=True, exclude={"id"}) for rule in rules] == [
        {"metric": "people", "min": 0.8},
        {"metric": "people", "min": 0.6, "each": "domain"},
        {"metric": "people-tone", "min": 3.5},
        {"metric": "people", "max_failures": 0, "where": {"domain": ["a"]}},
    ]


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"number": "0.8"}, "80 for 80%"),
        ({"number": ""}, "needs a number"),
        ({"number": "nan"}, "needs a number"),
        ({"kind": "score", "number": "80"}, "at most 5"),
        ({"kind": "failures", "number": "0.5"}, "whole number"),
        ({"number": "80", "value": "de"}, "Name the metadata field"),
    ],
)
def test_a_slip_is_named_and_what_was_typed_stays(team, visit, form, message):
    form = {"kind": "rate", "criterion": "correct", "policy": "# Mine\nrules: []", **form}
    page = visit("olive").post(EDITOR, add="yes", **form)
    assert (page.status_code, text_in(page)) == (422, form["policy"])
    assert message in text_of(page)
    assert field_of(page.text, "number") == form["number"]


def test_a_comparison_on_a_deterministic_check_reads_its_scores(team, visit):
    team.run("v1", deterministic=True)
    team.run("v2", deterministic=True)
    form = {"kind": "no_worse", "criterion": "correct", "number": "3", "policy": ""}
    assert visit("olive").post("/projects/default/policies/compare", **form).status_code == 303
    (rule,) = stored_policy(team.session, team.project, "compare").parse("compare").rules
    assert (rule.metric, rule.kind, rule.margin) == ("correct", "non_inferiority", 0.03)


def test_a_rule_on_a_judges_scores_says_who_decides_it(team, visit):
    team.run()
    team.policy(
        "rules: [{id: all, metric: correct, min: 0.5},"
        " {id: part, metric: correct, min: 0.5, where: {domain: a}}]"
    )
    page = text_of(visit("olive").get("/projects/default/policies/release"))
    assert "by people's labels or a judge that they have checked. all" in page
    assert "by people's labels, where domain is a. part" in page
