from collections import Counter

from hypothesis import assume, given
from hypothesis import strategies as st

from secondread.app.errors import Refusal
from secondread.app.queues.coverage import check_capacity
from secondread.app.review.sheets.row_assignment import Demand, deal
from tests.support.sheets import filled

NAMES = ["ann", "bob", "cy", "di"]


@given(
    st.lists(st.integers(1, 3), min_size=1, max_size=15),
    st.lists(st.integers(0, 20), min_size=3, max_size=6),
)
def test_any_quotas_that_a_queue_accepts_are_dealt_in_full_and_evenly(due, quotas):
    try:
        check_capacity(Counter(due), quotas)
    except Refusal:
        assume(False)
    demands = [Demand(index, 1, count, count) for index, count in enumerate(due)]
    dealt = list(deal(demands, dict(enumerate(quotas)), "seed"))
    assert [len(set(reviewers)) for reviewers in dealt] == due
    loads = Counter(reviewer for reviewers in dealt for reviewer in reviewers)
    for reviewer, quota in enumerate(quotas):
        assert loads[reviewer] <= quota
        assert loads[reviewer] == quota or loads[reviewer] >= max(loads.values()) - 1


def test_the_deal_stays_as_sheets_come_back_and_the_sample_grows(team, cli, download, upload):
    team.run(size=200)
    queue = team.queue(sample=60, vendor_annotators=NAMES, num_annotators_per_item=2)
    rows = download(queue)
    assert Counter(row["annotator"] for row in rows) == dict.fromkeys(NAMES, 30)
    pairs = zip(rows[::2], rows[1::2], strict=True)
    assert len({(one["annotator"], other["annotator"]) for one, other in pairs}) == 6
    assert upload(queue, filled(download(queue, "--annotator", "bob"), "pass")).code == 0
    assert cli("queue", "extend", queue.id).code == 0
    assert download(queue)[:90] == [row for row in rows if row["annotator"] != "bob"]


def test_a_cant_tell_goes_to_another_annotator(team, download, upload):
    team.run(size=8)
    queue = team.queue(vendor_annotators=NAMES, num_annotators_per_item=1)
    first, *others = download(queue)
    assert upload(queue, filled([first], "Can’t tell") + filled(others, "pass")).code == 0
    [again] = download(queue)
    assert again["case_id"] == first["case_id"]
    assert again["annotator"] != first["annotator"]


def test_labels_beyond_what_a_case_is_due_are_refused(team, upload):
    team.run(size=2)
    queue = team.queue(vendor_annotators=NAMES, num_annotators_per_item=1)
    rows = [{"case_id": "c0", "annotator": name, "value": "pass"} for name in NAMES[:2]]
    assert "row 3: Case c0 has all the labels" in upload(queue, rows).err
    assert upload(queue, [rows[0], rows[1] | {"value": "can't tell"}]).code == 0
