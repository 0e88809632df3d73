import pytest
from sqlalchemy import select

from secondread.app.files.records import CaseRecord
from secondread.app.models import Queue
from secondread.app.queues import estimates
from secondread.app.queues.settings import settings_of
from tests.support.team import field_of, text_of

NEW = "/projects/default/queues/new"
PLAIN = {"kind": "annotation", "run": "v1", "criterion": "ok", "reviewers": ["mia", "max", "mo"]}
OVERLAP = {"overlap": "on", "overlap_fraction": "20%", "overlap_count": "2"}
BOOST = {"boost": "on", "boost_threshold": "0,4", "boost_to": "3"}


@pytest.fixture
def olive(team, visit):
    team.run()
    return visit("olive")


def cost(visitor, **form):
    return text_of(visitor.post(f"{NEW}/cost", htmx=True, **PLAIN | form))


def test_the_form_opens_a_queue_with_every_setting_over_a_data_set(team, olive):
    team.store("texts", [CaseRecord(f"t{n}", "Text", metadata={"lang": n % 2}) for n in range(10)])
    assert 'value="annotation" checked' in olive.get(f"{NEW}?run=texts").text
    questions = {"question": "span", "labels": "a\r\nb\r\n", "rows": ["2", "5"]}
    questions |= {"question_2": "score", "criterion_2": "n", "scale_low_2": 0, "scale_high_2": 9}
    questions |= {"question_5": "text", "criterion_5": "why", "description_5": "Why?"}
    quotas = {"quotas": "on", "quota_default": "9", "by_user": "mia: 4"}
    quotas |= {"user_roles": "max: expert", "by_user_role": "expert : 5"}
    routing = {"adjudication": "on", "agreement_below": "0.6", "adjudicators": ["mo"]}
    form = PLAIN | questions | OVERLAP | BOOST | quotas | routing
    opened = olive.post(NEW, **form | {"run": "texts", "stratify_by": "lang", "random_seed": "4"})
    assert opened.status_code == 303, text_of(opened)

    queue = team.session.scalar(select(Queue))
    rules = settings_of(queue)
    asked = [(one.type, one.prompt) for one in rules.questions if one.type != "score"]
    assert asked == [("span", "ok"), ("text", "Why?")] and rules.questions[1].scale == (0, 9)
    assert [one.quota for one in queue.reviewers] == [4, 5, 9]
    assert (queue.wanted, rules.coverage.random_seed) == (12, 4)
    assert rules.coverage.boost.disagreement_threshold == 0.4
    routing = rules.coverage.routing
    assert (routing.adjudicator_users, routing.agreement_threshold) == (["mo"], 0.6)


def test_fields_that_the_form_hides_are_not_read(team, olive):
    hidden = {"overlap_fraction": "7", **BOOST}
    assert olive.post(NEW, **PLAIN | hidden | {"kind": "measurement"}).status_code == 303
    rules = settings_of(team.session.scalar(select(Queue)))
    assert (rules.most_due, rules.coverage.boost) == (1, None)

    second_question = {"kind": "flagged", "criterion": "correct", "rows": "2", "criterion_2": "b"}
    assert olive.post(NEW, **PLAIN | second_question).status_code == 303
    flagged = team.session.scalar(select(Queue).filter_by(kind="flagged"))
    assert len(settings_of(flagged).questions) == 1


def test_questions_are_added_and_removed_without_javascript(team, olive):
    typed = PLAIN | {"rows": ["2", "3"], "criterion_2": "second", "criterion_3": "third"}
    added = olive.post(NEW, **typed, add_question="1").text
    assert [field_of(added, f"criterion_{n}") for n in (2, 3, 4)] == ["second", "third", ""]
    removed = olive.post(NEW, **typed, remove_question="2").text
    assert [field_of(removed, f"criterion_{n}") for n in (2, 3)] == [None, "third"]
    assert "20 labels for 20 cases" in text_of(olive.post(NEW, **typed, show_cost="1"))
    assert team.session.scalar(select(Queue)) is None


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"overlap_fraction": "10"}, "overlap_sample.fraction: must be above 0 and at most 1"),
        ({"overlap_count": ""}, "overlap_sample.count: must be a whole number from 2 to 100"),
        ({"per_case": "2"}, "overlap_sample.count must be from 3 (above default) to 100"),
        ({"quotas": "on", "by_user": "mia: lots"}, "by_user.mia: must be a whole number from 0"),
        ({"quotas": "on", "by_user": "mia 3"}, "by_user: write “mia 3” as a name, a colon"),
        ({"question_2": "choice"}, "Question 2, labels: give at least one"),
        ({"question_2": "span", "labels_2": "a\nA"}, "Question 2, labels: two labels have"),
        ({"criterion_2": "ok"}, "two have the same name"),
    ],
)
def test_a_refused_form_names_the_setting_and_keeps_what_was_typed(team, olive, form, message):
    typed = PLAIN | OVERLAP | {"rows": "2", "criterion_2": "tone", "stratify_by": "domain"} | form
    refused = olive.post(NEW, **typed)
    assert refused.status_code == 422 and message in text_of(refused)
    for name in ("criterion_2", "overlap_fraction", "stratify_by"):
        assert field_of(refused.text, name) == typed[name]
    assert 'coverage" open' in refused.text
    assert team.session.scalar(select(Queue)) is None


def test_the_cost_counts_overlap_and_boosts_and_warns(olive):
    said = cost(olive, **OVERLAP, **BOOST)
    assert said == "24 labels for 20 cases: 16 with 1 and 4 with 2. Boosts can add up to 4 more."
    assert "No boost can fire" in cost(olive, **BOOST)
    assert "need at least 3 reviewers" in cost(olive, per_case="3", reviewers=[])
    assert "quotas are too small" in cost(olive, quotas="on", quota_default="2")
    assert "from 1 to 100, not 0" in cost(olive, per_case="0")
    assert "24 labels for 12 cases" in cost(olive, kind="measurement", sample="12", per_case="2")


def test_the_cost_of_a_large_run_comes_from_its_counts(olive, monkeypatch):
    monkeypatch.setattr(estimates, "MOST_CASES_READ", 19)
    assert "About 24 labels for 20 cases" in cost(olive, **OVERLAP, stratify_by="domain")


def test_the_cost_tells_a_blind_admin_nothing_of_the_judges_verdicts(team, olive, visit):
    team.queue(reviewers=["adam"], sample=5)
    flagged = {"kind": "flagged", "criterion": "correct"}
    assert "5 labels for 5 cases" in cost(olive, **flagged)
    for picked in ({}, {"pick": "filter", "filter_show": "fail", "filter_text": "Question 4"}):
        assert cost(visit("adam"), **flagged, **picked) == "1,000 labels for every 1,000 cases."
    assert visit("mia").post(f"{NEW}/cost", **PLAIN).status_code == 403
