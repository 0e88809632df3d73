"""Printing. Users' text may hold escape sequences, which a terminal must show and not obey."""

import json
import re
from collections.abc import Sequence
from typing import Any

import click

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(text: str = "", **style: Any) -> None:
    click.secho(printable(text), **style)


def say_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def warn(text: str) -> None:
    click.echo(printable(text), err=True)


def say_json(content: Any) -> None:
    click.echo(json.dumps(content, indent=2, allow_nan=False))
