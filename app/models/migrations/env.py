from typing import Any, Literal

from alembic import context

from secondread.app.models import Base
from secondread.app.models.base import Json


def render_item(kind: str, item: Any, _context: Any) -> str | Literal[False]:
    """A migration names no code of the app, which may change after it."""
    return "sa.Text()" if kind == "type" and isinstance(item, Json) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
    render_item=render_item,
)
context.run_migrations()
