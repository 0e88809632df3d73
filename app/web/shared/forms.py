"""Reading form fields and page numbers."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Generic, TypeVar
from urllib.parse import quote, urlencode

from flask import request
from pydantic import BaseModel
from sqlalchemy import Select
from werkzeug.datastructures import ImmutableMultiDict

from secondread.app.errors import Refusal
from secondread.app.limits import LARGEST_INTEGER
from secondread.app.web.shared.context import db

Row = TypeVar("Row")


def text_of(name: str) -> str:
    return request.form.get(name, "").replace("\r\n", "\n").strip()


def given_in_query(model: type[BaseModel]) -> dict[str, str]:
    """Those of its fields that the query string fills in."""
    return {key: text for key in model.model_fields if (text := request.args.get(key))}


def forget_typed(names: Container[str] | None = None) -> None:
    """Have the page that follows show these fields afresh, or all of them."""
    kept = [one for one in request.form.items(multi=True) if not (names is None or one[0] in names)]
    request.form = ImmutableMultiDict(kept)


def fill_in(fields: Mapping[str, str]) -> None:
    """Have the page that follows show these values, in the fields that were not filled in."""
    forget_typed([name for name in fields if not text_of(name)])
    request.form = ImmutableMultiDict([*request.form.items(multi=True), *fields.items()])


def whole_number(name: str) -> int | None:
    """From the form or the query string. None if it was left blank."""
    text = request.values.get(name, "").strip()
    if not text:
        return None
    if not (text.isdecimal() and len(text) < 11 and int(text) <= LARGEST_INTEGER):
        raise Refusal(f"{name.replace('_', ' ').capitalize()}: '{text}' is not a whole number.")
    return int(text)


def day(name: str) -> date | None:
    try:
        return date.fromisoformat(text_of(name)) if text_of(name) else None
    except ValueError:
        raise Refusal(f"{name.capitalize()}: write the date as YYYY-MM-DD.") from None


@dataclass(frozen=True)
class Page(Generic[Row]):
    rows: Sequence[Row]
    previous_url: str | None
    next_url: str | None


def page_of(query: Select[Row], size: int = 50) -> Page[Row]:
    return page_from(lambda start, stop: db().scalars(query.slice(start, stop)).all(), size)


def page_from(
    between: Callable[[int, int], Sequence[Row]], size: int, parameter: str = "page"
) -> Page[Row]:
    number = whole_number(parameter) or 1
    rows = between((number - 1) * size, number * size + 1)
    return Page(
        rows[:size],
        this_url(**{parameter: number - 1}) if number > 1 else None,
        this_url(**{parameter: number + 1}) if len(rows) > size else None,
    )


def this_url(**changes: object) -> str:
    """The present address, with some of its query changed."""
    query = urlencode({**request.args.to_dict(), **changes})
    return f"{request.script_root}{quote(request.path)}?{query}"
