"""Numbers and names as pages, emails and commands all word them."""

from collections.abc import Sequence
from datetime import date, datetime

# Names the cases that have no value in a field. As a filter's value, it asks for them.
NOT_GIVEN = "(not given)"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def figure(value: float | None, unit: str) -> str:
    if value is None:
        return "–"
    if unit == "failures":
        return counted(round(value), "failure")
    if unit == "points":
        return f"{value * 100:+z.1f} points"
    return format(value, {"share": ".1%", "number": "z.2f", "signed": "+z.3f"}[unit])


def level(confidence: float) -> str:
    """A confidence with as many digits as it needs: 95%, 98.75%."""
    return f"{confidence * 100:.7g}%" if confidence > 0.9999 else f"{confidence * 100:.4g}%"


def examples(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def timestamp(time: datetime) -> str:
    """For programs to read: ISO 8601, in UTC, to the second."""
    return f"{time.isoformat(timespec='seconds')}Z"


def calendar_day(day: date) -> str:
    return f"{day.day} {day:%b %Y}"


def duration(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    return counted(minutes, "minute") if minutes < 90 else f"{minutes / 60:.1f} hours"
