from sqlalchemy import LargeBinary, String

from secondread.app.models import Base
from secondread.app.removal.tables import TABLES, OnDelete


def test_deleting_and_erasing_know_every_table_and_text_column():
    """If this fails, say in app/removal/tables.py what becomes of the new table or column."""
    stored = {
        name: {
            column.name
            for column in table.c
            if isinstance(getattr(column.type, "impl", column.type), String | LargeBinary)
        }
        for name, table in Base.metadata.tables.items()
    }
    assert {name: set(told.columns) for name, told in TABLES.items()} == stored


def test_rows_of_a_run_queue_or_project_are_not_called_unrelated():
    owned = {
        name
        for name, table in Base.metadata.tables.items()
        if {"run_id", "queue_id", "project_id"} & set(table.c.keys())
    }
    assert not {name for name in owned if TABLES[name].on_delete == OnDelete.UNRELATED}
