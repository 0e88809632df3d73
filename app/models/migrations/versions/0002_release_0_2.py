"""The tables of release 0.2.0. Each function below is one subject."""

import sqlalchemy as sa
from alembic import op

from secondread.app.models.migrations.cases_0002 import identify_and_group_cases
from secondread.app.models.migrations.notices_0002 import tell_admins
from secondread.app.models.migrations.samples_0002 import give_samples_and_values_rows

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    identify_and_group_cases()
    give_samples_and_values_rows()
    _remember_sent_forms()
    _describe_tokens()
    _remember_rows_given_out()
    _hold_and_undo_resolutions()
    _keep_images()
    _know_accounts_at_providers()
    _keep_reasons()
    _remember_matched_columns()
    _allow_removals()
    tell_admins()
    _hand_long_work_over()
    # Last, because a table that is rebuilt afterwards would lose it.
    _never_reuse_ids()


def _remember_sent_forms() -> None:
    op.create_table(
        "sent_forms",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("answered_at", sa.DateTime()),
        sa.Column("reply", sa.Text()),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_sent_forms"),
    )


def _describe_tokens() -> None:
    op.add_column("api_tokens", sa.Column("prefix", sa.Text()))
    op.add_column("api_tokens", sa.Column("last_used_at", sa.DateTime()))


def _remember_rows_given_out() -> None:
    op.add_column("reviewers", sa.Column("given_out", sa.Text()))


def _hold_and_undo_resolutions() -> None:
    op.add_column("accounts", sa.Column("resolving_item_id", sa.Integer()))
    op.add_column("accounts", sa.Column("resolving_since", sa.DateTime()))
    op.add_column("resolutions", sa.Column("taken_back_at", sa.DateTime()))


def _keep_images() -> None:
    op.create_table(
        "images",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_images"),
    )
    op.create_table(
        "case_images",
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_case_images_run_id"),
        sa.ForeignKeyConstraint(["digest"], ["images.digest"], name="fk_case_images_digest"),
        sa.PrimaryKeyConstraint("run_id", "position", "digest", name="pk_case_images"),
    )
    op.create_index("ix_case_images_digest", "case_images", ["digest"])


def _remember_matched_columns() -> None:
    op.add_column("projects", sa.Column("last_import", sa.Text()))


def _keep_reasons() -> None:
    op.add_column("projects", sa.Column("reasons", sa.Text()))
    op.add_column("labels", sa.Column("reasons", sa.Text()))
    op.create_table(
        "added_reasons",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("identity", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("criterion", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("author_id", sa.Integer()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_added_reasons_project_id"
        ),
        sa.ForeignKeyConstraint(["author_id"], ["accounts.id"], name="fk_added_reasons_author_id"),
        sa.PrimaryKeyConstraint(
            "project_id", "identity", "criterion", "reason", name="pk_added_reasons"
        ),
    )


def _know_accounts_at_providers() -> None:
    op.add_column(
        "accounts",
        sa.Column("email_unproven", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    # Which of an invitation's two links was used has not been kept.
    op.execute(
        "UPDATE accounts SET email_unproven = TRUE"
        " WHERE email IN (SELECT email FROM account_links WHERE purpose = 'invitation')"
    )
    op.create_table(
        "provider_identities",
        sa.Column("issuer", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["accounts.id"], name="fk_provider_identities_account_id"
        ),
        sa.PrimaryKeyConstraint("issuer", "subject", name="pk_provider_identities"),
        sa.UniqueConstraint(
            "account_id", "issuer", name="uq_provider_identities_account_id_issuer"
        ),
    )


def _allow_removals() -> None:
    flags = [("cases", "erased"), ("items", "erased"), ("uploads", "erased")]
    for table, name in [*flags, ("queues", "deleted"), ("runs", "purged")]:
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.add_column("cases", sa.Column("answer_hash", sa.BigInteger()))
    op.add_column("queues", sa.Column("kept_lots", sa.Text()))
    op.add_column("runs", sa.Column("deleted_at", sa.DateTime()))
    op.add_column("projects", sa.Column("deleted_at", sa.DateTime()))
    op.add_column("projects", sa.Column("former_name", sa.Text()))
    erased = sa.text("erased")
    op.create_index(
        "ix_cases_erased",
        "cases",
        ["run_id", "position"],
        sqlite_where=erased,
        postgresql_where=erased,
    )
    op.create_table(
        "removals",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("account_id", sa.Integer()),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_removals_account_id"),
        sa.PrimaryKeyConstraint("id", name="pk_removals"),
    )


def _hand_long_work_over() -> None:
    # The comparison's page asks again, as a long request.
    op.execute("DELETE FROM jobs WHERE task = 'prepare_comparison'")
    op.add_column("queues", sa.Column("drawing_round", sa.Integer()))
    op.create_table(
        "long_requests",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("reply", sa.Text()),
        sa.Column("body_id", sa.Integer()),
        sa.Column("progress", sa.Text()),
        sa.Column("started_at", sa.DateTime()),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["account_id"], ["accounts.id"], name="fk_long_requests_account_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_long_requests"),
    )


def _never_reuse_ids() -> None:
    """SQLite gives a deleted row's id to the next row, unless its table says AUTOINCREMENT."""
    connection = op.get_bind()
    if connection.dialect.name != "sqlite":
        return
    inspector = sa.inspect(connection)
    for table in inspector.get_table_names():
        if inspector.get_pk_constraint(table)["constrained_columns"] == ["id"]:
            keep_counting = {"sqlite_autoincrement": True}
            with op.batch_alter_table(table, recreate="always", table_kwargs=keep_counting):
                pass
