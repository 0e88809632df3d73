"""Rows that pass by the session's queries and flush are its ordinary objects all the same."""

import pytest
from sqlalchemy import bindparam, func, inspect, select, update
from sqlalchemy.exc import IntegrityError

from secondread.app import clock
from secondread.app.labels.record import Entry, record
from secondread.app.models import Item, ItemValue, Queue, Reviewer
from secondread.app.models.prepared import Prepared
from secondread.app.models.quick_rows import QuickSelect, write_changes

pytestmark = pytest.mark.databases("sqlite", "postgresql")

WITH_QUEUE = QuickSelect(
    select(Reviewer, Queue).join(Reviewer.queue).where(Reviewer.name == bindparam("name"))
)


def columns_of(row):
    return {one.key: getattr(row, one.key) for one in inspect(type(row)).column_attrs}


def test_rows_are_read_and_written_as_the_session_would(team, workspace):
    team.run()
    team.queue(reviewers=["mia", "max"])
    now = clock.now()
    with workspace.session() as session:
        ((mia, queue),) = WITH_QUEUE.rows(session, name="mia")
        assert mia.queue is queue is session.get(Queue, queue.id)
        items = session.scalars(select(Item).limit(5)).all()
        mia.cursors = [1, 2, 3]
        mia.held_since = now
        queue.check_judge = True
        for item in items:
            item.agreement = item.id / 3
        assert WITH_QUEUE.first(session, name="mia").cursors == [1, 2, 3]
        write_changes(session)
        assert not session.dirty
        mia.labelled = 7
        session.commit()
        written = [columns_of(row) for row in (mia, queue, *items)]
        assert (mia.held_since, mia.labelled, queue.check_judge) == (now, 7, True)
        session.expire_all()
        assert [columns_of(row) for row in (mia, queue, *items)] == written

        mia.labelled = 8
        write_changes(session)
        session.rollback()
        assert mia.labelled == 7
    with workspace.session() as session:
        assert [columns_of(row) for row in WITH_QUEUE.rows(session, name="mia")[0]] == written[:2]


def test_a_label_goes_in_with_all_its_values_however_many_statements_they_take(team):
    team.run()
    criteria = [f"criterion{number}" for number in range(9)]
    queue = team.queue(criteria=criteria, reviewers=["mia", "max"], num_annotators_per_item=2)
    item = team.items(queue)[0]
    answers = {name: "fail" if number % 3 else "pass" for number, name in enumerate(criteria)}
    stored = select(ItemValue.value, ItemValue.filled).filter_by(item_id=item.id)

    def label(name):
        record(team.session, queue, [Entry(team.reviewer(queue, name), item.id, answers)])
        return team.session.execute(stored.order_by(ItemValue.question)).all()

    label("mia")
    team.session.rollback()
    assert not team.labels(queue) and not team.session.execute(stored).all()
    assert [filled for _, filled in label("mia")] == [1] * 9
    team.session.commit()
    assert label("max") == [(1, 2), (0, 2), (0, 2)] * 3


def test_a_failure_is_the_error_that_a_query_would_raise(team):
    team.run()
    team.queue()
    move = Prepared(update(Reviewer).values(name=bindparam("to"), queue_id=None))
    with pytest.raises(IntegrityError):
        move.run(team.session, to="private")


@pytest.mark.databases("postgresql")
def test_a_connection_that_the_server_has_just_ended_is_replaced(workspace, cluster):
    own_process = Prepared(select(func.pg_backend_pid()))
    with workspace.session() as session:
        ((first,),) = own_process.run(session)
    cluster.execute(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
        f" WHERE datname = '{workspace.engine.url.database}'"
    )
    with workspace.session() as session:
        assert own_process.run(session) != [[first]]
