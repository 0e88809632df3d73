"""Format 0002's samples, draws and values, which 0001 kept in a queue's and an item's own row."""

import orjson
import sqlalchemy as sa
from alembic import op

# Format 0001 named a stratum in English. Any other name was a range of a numeric judge's scores.
STRATUM_KINDS = {
    "all cases": "all",
    "not scored": "unscored",
    "no answer": "unanswered",
    "judge passes": "passed",
    "judge fails": "failed",
    "judge prefers the baseline": "worse",
    "judge sees no difference": "level",
    "judge prefers the candidate": "better",
}
MEASURABLE = ("verdict", "score", "preference", "paired_verdict")


def give_samples_and_values_rows() -> None:
    _create_tables()
    _move_samples()
    _move_values()
    for column in ("draw", "strata", "first_round_size", "round", "thinned"):
        op.drop_column("queues", column)
    for column in ("stratum", "group_size", "value"):
        op.drop_column("items", column)
    _let_queues_run_until_decided()


def _let_queues_run_until_decided() -> None:
    for name in ("budget", "budget_needed", "stopped_version"):
        op.add_column("queues", sa.Column(name, sa.Integer()))
    for name in ("policy", "stopped"):
        op.add_column("queues", sa.Column(name, sa.Text()))
    op.add_column(
        "queues", sa.Column("check_judge", sa.Boolean(), nullable=False, server_default=sa.false())
    )


def _create_tables() -> None:
    op.create_table(
        "samples",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("queue_id", sa.Integer(), nullable=False),
        sa.Column("criterion", sa.Text(), nullable=False),
        sa.Column("question_type", sa.Text(), nullable=False),
        sa.Column("draw", sa.Text(), nullable=False),
        sa.Column("strata", sa.Text(), nullable=False),
        sa.Column("first_round_size", sa.Integer()),
        sa.Column("reserve", sa.Text()),
        sa.Column("segment", sa.Text()),
        sa.Column("segment_digest", sa.Text()),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("thinned", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["queue_id"], ["queues.id"], name="fk_samples_queue_id"),
        sa.PrimaryKeyConstraint("id", name="pk_samples"),
    )
    op.create_index("ix_samples_queue_id", "samples", ["queue_id"])
    op.create_table(
        "draws",
        sa.Column("sample_id", sa.Integer(), nullable=False),
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("stratum", sa.Integer(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("group_size", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["sample_id"], ["samples.id"], name="fk_draws_sample_id"),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name="fk_draws_item_id"),
        sa.PrimaryKeyConstraint("sample_id", "item_id", name="pk_draws"),
    )
    op.create_index("ix_draws_item_id", "draws", ["item_id"])
    op.create_table(
        "item_values",
        sa.Column("item_id", sa.Integer(), nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("value", sa.Double()),
        sa.Column("filled", sa.Integer(), nullable=False),
        sa.Column("wanted", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name="fk_item_values_item_id"),
        sa.PrimaryKeyConstraint("item_id", "question", name="pk_item_values"),
    )


def _move_samples() -> None:
    """An item that was not picked for its group stays in its queue, and is no draw."""
    connection = op.get_bind()
    connection.execute(
        sa.text(
            "INSERT INTO samples "
            "(queue_id, criterion, question_type, draw, strata, first_round_size, round, thinned) "
            "SELECT id, criterion, question_type, draw, strata, first_round_size, round, thinned "
            "FROM queues WHERE kind = 'measurement' ORDER BY id"
        )
    )
    for sample_id, stored in connection.execute(sa.text("SELECT id, strata FROM samples")).all():
        strata = orjson.loads(stored)
        for band in strata:
            band["kind"] = STRATUM_KINDS.get(band.pop("name"), "scores")
        connection.execute(
            sa.text("UPDATE samples SET strata = :strata WHERE id = :id"),
            {"strata": orjson.dumps(strata).decode(), "id": sample_id},
        )
    connection.execute(
        sa.text(
            "INSERT INTO draws (sample_id, item_id, stratum, round, group_size) "
            "SELECT samples.id, items.id, items.stratum, items.round, items.group_size "
            "FROM samples JOIN items ON items.queue_id = samples.queue_id "
            "WHERE items.group_size > 0"
        )
    )


def _move_values() -> None:
    """Only a queue of one question had a value. The others' rows come with their next label."""
    copy = sa.text(
        "INSERT INTO item_values (item_id, question, state, value, filled, wanted) "
        "SELECT items.id, queues.criterion, items.state, items.value, items.filled, items.wanted "
        "FROM items JOIN queues ON queues.id = items.queue_id "
        "WHERE queues.question_type IN :types AND (items.resolution_id IS NOT NULL "
        "OR EXISTS (SELECT 1 FROM labels WHERE labels.item_id = items.id))"
    )
    op.get_bind().execute(copy.bindparams(sa.bindparam("types", MEASURABLE, expanding=True)))
