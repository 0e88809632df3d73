"""Part of revision 0002: notices and webhooks."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op


def tell_admins() -> None:
    op.add_column(
        "accounts",
        sa.Column("notice_emails", sa.Boolean(), nullable=False, server_default=sa.true()),
    )
    op.create_table(
        "notices",
        sa.Column("id", sa.Integer(), nullable=False),
        _reference("notices", "project_id", "projects", nullable=False),
        _reference("notices", "run_id", "runs", nullable=False),
        _reference("notices", "baseline_id", "runs"),
        _reference("notices", "queue_id", "queues"),
        sa.Column("subject", sa.Text(), nullable=False, index=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text()),
        sa.Column("advice", sa.Text()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("due_at", sa.DateTime(), index=True),
        sa.Column("mail_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("id", name="pk_notices"),
        sa.Index("ix_notices_project_id", "project_id"),
    )
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Integer(), nullable=False),
        _reference("webhooks", "project_id", "projects", nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_webhooks"),
        sa.Index("ix_webhooks_project_id", "project_id"),
    )
    log = "webhook_deliveries"
    op.create_table(
        log,
        sa.Column("id", sa.Integer(), nullable=False),
        _reference(log, "webhook_id", "webhooks", nullable=False, ondelete="CASCADE"),
        _reference(log, "notice_id", "notices", ondelete="CASCADE"),
        _reference(log, "job_id", "jobs", ondelete="SET NULL"),
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("result", sa.Text()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("delivered_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("id", name=f"pk_{log}"),
        sa.Index(f"ix_{log}_webhook_id", "webhook_id"),
        sa.Index(f"ix_{log}_job_id", "job_id"),
    )
    _mark_what_is_old()


def _reference(
    table: str, column: str, target: str, *, nullable: bool = True, ondelete: str | None = None
) -> sa.Column[Any]:
    key = sa.ForeignKey(f"{target}.id", name=f"fk_{table}_{column}", ondelete=ondelete)
    return sa.Column(column, sa.Integer(), key, nullable=nullable)


def _mark_what_is_old() -> None:
    """Nothing that happened before the upgrade is announced."""
    if op.get_bind().scalar(sa.text("SELECT count(*) FROM projects")):
        settings = sa.table("workspace_settings", sa.column("name"), sa.column("value"))
        now = datetime.now(UTC).replace(tzinfo=None).isoformat()
        op.execute(settings.insert().values(name="notices_since", value=f'"{now}"'))
