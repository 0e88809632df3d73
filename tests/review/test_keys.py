import re
from datetime import date, datetime

import pytest
from scipy.stats import binomtest
from sqlalchemy import select

from secondread.app.errors import Forbidden
from secondread.app.labels.blind_viewers import blindfold_of
from secondread.app.labels.record import Entry, record, undo
from secondread.app.models import Key
from secondread.app.queues.blindfold import Blindfold
from secondread.app.results.agreement.key_accuracy import reviewer_accuracy
from secondread.app.review import queue_changes
from secondread.app.review.keys import open_keyring
from tests.support.team import number_of, text_of

REVIEW, ACCURACY = "/projects/default/review", "/projects/default/accuracy"
PEOPLE_PASS_HALF = """
metrics: [{id: people, type: human_rate, criterion: correct}]
rules: [{id: half, metric: people, min: 0.5}]
"""


@pytest.fixture
def run(team):
    return team.run(size=8)


def keyring(team, queue, by="olive", criterion="correct"):
    return open_keyring(team.session, queue, criterion, team.accounts[by], Blindfold())


def set_keys(team, queue, by="olive", criterion="correct", **verdicts):
    for key, verdict in verdicts.items():
        keyring(team, queue, by, criterion).set(team.item(queue, key), verdict)
    team.session.commit()


def accuracy_rows(team, viewer="olive"):
    team.session.expire_all()
    account = team.accounts[viewer]
    rows = reviewer_accuracy(
        team.session, team.project, account, blindfold_of(team.session, account)
    )
    team.session.commit()
    return rows


def accuracy(team, viewer="olive"):
    """Matched, missed and can't tell, by name."""
    return {
        row.name: (row.overall.matched, row.overall.missed, row.overall.cant_tell)
        for row in accuracy_rows(team, viewer)
    }


def key_url(team, queue, key):
    return f"/queues/{queue.id}/keys/{team.item(queue, key).id}"


def listed(response):
    return re.findall(r"for case (c\d+)", response.text)


def revise(team, queue, name, key, verdict):
    entry = Entry(
        team.reviewer(queue, name), team.item(queue, key).id, {"correct": verdict}, revision=True
    )
    record(team.session, queue, [entry])
    team.session.commit()


def test_a_key_is_set_changed_and_removed_by_adding_records(team, run, visit):
    queue, olive = team.queue(), visit("olive")
    url, index = key_url(team, queue, "c3"), f"/queues/{queue.id}/keys"
    assert index in olive.get(f"/queues/{queue.id}").text
    for value in ("pass", "pass", "fail"):
        assert olive.post(url, value=value).status_code == 303
    assert "c3 Question 3 Answer 3 of v1 fail by olive" in text_of(olive.get(index))
    olive.post(url, value="remove")
    assert listed(olive.get(index)) == []
    assert re.search("removed olive .* fail olive .* pass olive", text_of(olive.get(url)))
    assert team.session.scalars(select(Key.verdict).order_by(Key.id)).all() == [
        "pass",
        "fail",
        None,
    ]


def test_a_wrong_key_is_refused_and_nothing_is_stored(team, run, visit):
    queue, olive = team.queue(), visit("olive")
    scored = team.queue(question="score", scale=[1, 5])
    url = key_url(team, queue, "c1")
    assert olive.post(url, value="cant_tell").status_code == 422
    assert olive.post(url).status_code == 422
    assert olive.post(url, value="pass", criterion="polite").status_code == 404
    assert olive.post(key_url(team, scored, "c1"), value="pass").status_code == 404
    elsewhere = f"/queues/{queue.id}/keys/{team.item(scored, 'c1').id}"
    assert olive.post(elsewhere, value="pass").status_code == 404
    assert "/keys" not in olive.get(f"/queues/{scored.id}").text
    assert team.session.scalar(select(Key)) is None


def assert_shut_out(team, queue, visitor):
    url, index = key_url(team, queue, "c0"), f"/queues/{queue.id}/keys"
    for path in (index, f"{index}?show=all", f"{index}/random", url):
        assert visitor.get(path).status_code == 403
    assert visitor.post(url, value="fail").status_code == 403
    assert index not in visitor.get(f"/queues/{queue.id}").text


def test_no_reviewer_reaches_the_keys_before_or_after_finishing(team, run, visit):
    queue = team.queue(reviewers=["adam", "mia"])
    set_keys(team, queue, c0="pass")
    for name in ("adam", "mia", "max"):
        assert_shut_out(team, queue, visit(name))
    team.label(queue, "adam", "pass")
    assert_shut_out(team, queue, visit("adam"))
    queue_changes.close(team.session, queue, None)
    team.session.commit()
    assert_shut_out(team, queue, visit("adam"))


def test_leaving_a_queue_opens_its_keys_only_to_an_admin_who_labelled_nothing(team, run, visit):
    queue = team.queue(kind="flagged", reviewers=["adam", "olive", "mia"])
    team.label(queue, "adam", "pass", only=["c4"])
    for name in ("adam", "olive"):
        queue_changes.remove_reviewer(team.session, queue, team.reviewer(queue, name).id, None)
    team.session.commit()
    assert_shut_out(team, queue, visit("adam"))
    assert visit("olive").get(f"/queues/{queue.id}/keys").status_code == 200


@pytest.mark.parametrize(
    "reviewed",
    [
        {"run": "again"},
        {"run": "v2", "baseline": "v1", "question": "paired_verdict"},
        {"kind": "annotation", "questions": [{"type": "verdict", "name": "correct"}]},
    ],
)
def test_another_queue_on_the_same_answers_is_no_way_to_the_keys(team, run, visit, reviewed):
    team.run("again", 8, says="of v1")
    team.run("v2", 8)
    other, adam = team.queue(kind="annotation"), visit("adam")
    set_keys(team, other, c0="pass", c4="fail", c5="pass")
    own = team.queue(**{"kind": "flagged", "cases": ["c0", "c1"], **reviewed}, reviewers=["adam"])
    adam.next_case(own)
    queue_changes.close(team.session, own, None)
    team.session.commit()
    assert listed(adam.get(f"/queues/{other.id}/keys")) == ["c4", "c5"]
    assert listed(adam.get(f"/queues/{other.id}/keys?show=all")) == [f"c{n}" for n in range(2, 8)]
    keyed, unkeyed = (adam.get(key_url(team, other, key)) for key in ("c0", "c1"))
    assert keyed.status_code == 403 and text_of(keyed) == text_of(unkeyed)
    assert adam.post(key_url(team, other, "c0"), value="remove").status_code == 403


def test_reviewing_another_criterion_hides_keys_only_while_it_is_blind(team, run, visit):
    queue, polite = team.queue(), team.queue(criterion="polite", reviewers=["adam"])
    set_keys(team, queue, c0="pass")
    assert listed(visit("adam").get(f"/queues/{queue.id}/keys")) == []
    team.label(polite, "adam", "pass")
    assert listed(visit("adam").get(f"/queues/{queue.id}/keys")) == ["c0"]


def test_keys_change_nothing_that_a_reviewing_admin_is_sent(team, run, visit):
    queue, adam = team.queue(reviewers=["adam", "mia"]), visit("adam")
    team.label(queue, "mia", "fail", only=["c1", "c2"])
    team.label(queue, "adam", "pass", only=["c3"])
    tabs = ("", "/review", "/history", "/history/labels", "/labels")
    paths = [REVIEW, ACCURACY, *(f"/queues/{queue.id}{tab}" for tab in tabs)]

    def pages():
        return [
            re.sub(r'((csrf_token|form_id)" value|data-seconds)="[^"]*', "", adam.get(path).text)
            for path in paths
        ]

    for finished in (False, True):
        if finished:
            team.label(queue, "adam", "pass")
        before = pages()
        set_keys(team, queue, **{f"c{n}": "pass" if finished else "fail" for n in range(8)})
        assert pages() == before
    assert set(accuracy(team)) == {"adam", "mia"}


def test_a_reviewing_admin_sees_accuracy_only_on_other_answers(team, run):
    team.run("v2", 8)
    shared, apart = team.queue(reviewers=["adam", "mia"]), team.queue("v2")
    for queue in (shared, apart):
        set_keys(team, queue, c0="pass")
        team.label(queue, "mia", "pass", only=["c0"])
    team.label(shared, "adam", "pass")
    assert accuracy(team, "olive") == {"mia": (2, 0, 0)}
    assert accuracy(team, "adam") == {"mia": (1, 0, 0)}


def test_an_admin_made_a_reviewer_later_is_not_measured_on_keys_they_saw(team, run, visit):
    queue = team.queue(kind="flagged", cases=["c0", "c1", "c2"])
    set_keys(team, queue, c0="pass")
    set_keys(team, queue, "adam", c1="pass")
    set_keys(team, queue, c1="fail")
    assert listed(visit("adam").get(f"/queues/{queue.id}/keys")) == ["c0", "c1"]
    visit("adam").post(f"/queues/{queue.id}/reviewers", name="adam")
    assert_shut_out(team, queue, visit("adam"))
    set_keys(team, queue, c2="fail")
    team.label(queue, "adam", "pass")
    assert accuracy(team) == {"adam": (0, 1, 0)}


def test_the_author_of_a_key_is_left_out(team, run):
    set_keys(team, team.queue(), "adam", c0="pass")
    team.label(team.queue(reviewers=["adam"]), "adam", "pass")
    assert accuracy(team) == {}


def test_seeing_drawn_cases_ends_the_right_to_void(team, run, visit):
    olive = visit("olive")
    for path, shown in (("", False), ("?show=all", True), ("/random", True)):
        queue = team.queue(sample=4)
        olive.get(f"/queues/{queue.id}/keys{path}", follow_redirects=True)
        assert olive.post(f"/queues/{queue.id}/void").status_code == (409 if shown else 303)
    set_keys(team, team.queue(), c0="pass")
    inherits = team.queue()
    assert listed(olive.get(f"/queues/{inherits.id}/keys")) == ["c0"]
    assert olive.post(f"/queues/{inherits.id}/void").status_code == 409


def test_random_picks_reach_every_unkeyed_case_and_then_end(team, run, visit):
    queue, olive = team.queue(), visit("olive")
    set_keys(team, queue, c0="pass", c1="fail")
    picked = {keyring(team, queue).pick_at_random().case_key for _ in range(120)}
    assert picked == {f"c{n}" for n in range(2, 8)}
    address = f"/queues/{queue.id}/keys/random"
    for _ in picked:
        address = olive.post(olive.get(address).location, value="pass", then="random").location
    page = olive.get(address, follow_redirects=True)
    assert "No case is left" in page.text and len(listed(page)) == 8
    assert "by hand give accuracy on those cases only" in page.text


def test_the_first_pass_or_fail_counts_unless_it_was_taken_back(team, run):
    queue = team.queue(kind="annotation")
    set_keys(team, queue, c0="pass", c1="pass", c2="pass", c3="pass")
    team.label(queue, "mia", "fail", only=["c0"])
    revise(team, queue, "mia", "c0", "pass")
    assert accuracy(team) == {"mia": (0, 1, 0)}
    team.label(queue, "mia", "fail", only=["c1"])
    undo(team.session, team.reviewer(queue, "mia"))
    team.session.commit()
    team.label(queue, "mia", "pass", only=["c1"])
    assert accuracy(team) == {"mia": (1, 1, 0)}
    team.label(queue, "mia", None, only=["c2", "c3"])
    assert accuracy(team) == {"mia": (1, 1, 2)}
    revise(team, queue, "mia", "c2", "pass")
    team.label(team.queue(), "mia", "fail", only=["c1", "c2"])
    assert accuracy(team) == {"mia": (2, 1, 1)}


def test_accuracy_follows_the_standing_key(team, run):
    queue = team.queue()
    team.label(queue, "mia", "pass")
    for verdict, expected in (
        ("pass", {"mia": (1, 0, 0)}),
        ("fail", {"mia": (0, 1, 0)}),
        (None, {}),
    ):
        set_keys(team, queue, c0=verdict)
        assert accuracy(team) == expected


def test_a_key_belongs_to_one_answer_and_criterion(team, run):
    team.run("v2", 8)
    team.run("again", 8, says="of v1")
    set_keys(team, team.queue(), c0="pass")
    team.label(team.queue("v2"), "mia", "pass")
    team.label(team.queue(criterion="polite"), "mia", "pass")
    team.label(team.queue("again", reviewers=["max"]), "max", "pass")
    paired = team.queue("v2", baseline="v1", question="paired_verdict", reviewers=["mo"])
    team.label(paired, "mo", {"baseline": "fail", "candidate": "pass"})
    assert accuracy(team) == {"max": (1, 0, 0), "mo": (0, 1, 0)}


def test_each_pass_fail_question_of_a_queue_has_its_own_keys(team, run, visit):
    asked = [{"type": "verdict", "name": name} for name in ("correct", "polite")]
    queue = team.queue(kind="annotation", questions=[*asked, {"type": "text", "name": "why"}])
    visit("olive").post(key_url(team, queue, "c0"), value="fail", criterion="polite")
    visit("mia").label(queue, q0="pass", q1="fail", q2="Rude")
    assert listed(visit("olive").get(f"/queues/{queue.id}/keys")) == []
    assert listed(visit("olive").get(f"/queues/{queue.id}/keys?criterion=polite")) == ["c0"]
    assert accuracy(team) == {"mia": (1, 0, 0)}


def test_vendors_count_by_name_and_resolutions_and_local_samples_not_at_all(team, run):
    vendor = team.queue(vendor_annotators=["mia", "Ivo"])
    set_keys(team, vendor, c0="pass")
    team.label(vendor, "mia", "pass")
    team.label(vendor, "Ivo", "fail")
    team.resolve(vendor, "c0", "pass", by="adam")
    team.label(team.queue(), "mia", "fail")
    local = team.queue(local=True, reviewers=["Lou"])
    team.label(local, "Lou", "pass")
    rows = [(row.name, row.from_vendor, row.overall.matched) for row in accuracy_rows(team)]
    assert rows == [("Ivo", True, 0), ("mia", False, 0), ("mia", True, 1)]
    with pytest.raises(Forbidden):
        keyring(team, vendor, "max")


def test_accuracy_is_shown_overall_and_by_month_with_exact_intervals(team, visit):
    team.run(size=30)
    queue = team.queue()
    set_keys(team, queue, **{f"c{n}": "pass" for n in range(30)})
    said = {**dict.fromkeys(range(20, 26), "fail"), 29: None}
    for label in team.label(queue, "mia", lambda key: said.get(number_of(key), "pass")):
        early = number_of(label.item.case_key) < 20
        label.created_at = datetime(2025, 12, 31, 23, 59) if early else datetime(2026, 1, 1)
    team.session.commit()
    [mia] = accuracy_rows(team)
    exact = binomtest(23, 29).proportion_ci(method="exact")
    assert (mia.overall.interval.lower, mia.overall.interval.upper) == pytest.approx(exact)
    assert list(mia.months) == [date(2025, 12, 1), date(2026, 1, 1)]
    assert f'hx-get="{ACCURACY}"' in visit("adam").get(REVIEW).text
    page = visit("adam").get(ACCURACY)
    assert "mia 79.3% 60.3% to 92.0% 23 of 29 1" in text_of(page)
    assert "mia Jan 2026 33.3% 7.5% to 70.1% 3 of 9 1" in text_of(page)
    assert page.text.count('<circle class="dot"') == 2


def test_a_key_is_no_label_and_decides_nothing(team, run):
    queue = team.queue()
    team.label(queue, "mia", "pass", only=["c1", "c2"])
    before = team.gate(run, PEOPLE_PASS_HALF).as_json(), queue.label_count, queue.wanted
    set_keys(team, queue, **{f"c{n}": "fail" for n in range(8)})
    assert (team.gate(run, PEOPLE_PASS_HALF).as_json(), queue.label_count, queue.wanted) == before
