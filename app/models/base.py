from datetime import datetime
from typing import Annotated, Any, ClassVar

import orjson
from sqlalchemy import Dialect, Double, Index, MetaData, Text, TypeDecorator, text
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import DeclarativeBase, mapped_column
from sqlalchemy.schema import CreateIndex
from sqlalchemy.sql.compiler import DDLCompiler

from secondread.app import clock


class Json(TypeDecorator[Any]):
    """JSON kept as text, so that it is stored and searched alike on both databases."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else orjson.dumps(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else orjson.loads(value)


Id = Annotated[int, mapped_column(primary_key=True)]
Created = Annotated[datetime, mapped_column(default=clock.now)]


class Base(DeclarativeBase):
    # Named constraints let a migration alter them on SQLite too.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {str: Text, float: Double}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        table = cls.metadata.tables[cls.__tablename__]
        if table.primary_key.columns.keys() == ["id"]:
            # SQLite would otherwise give a deleted row's id to the next row.
            table.dialect_kwargs["sqlite_autoincrement"] = True


def partial_index(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where))


@compiles(CreateIndex, "postgresql")
def _create_index(create: CreateIndex, compiler: DDLCompiler, **options: Any) -> str:
    """PostgreSQL gets SQLite's condition. `postgresql_where` would load its dialect everywhere."""
    dialects = create.element.dialect_options
    if dialects["postgresql"]["where"] is None:
        dialects["postgresql"]["where"] = dialects["sqlite"]["where"]
    return str(compiler.visit_create_index(create, **options))  # type: ignore[no-untyped-call]
