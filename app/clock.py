from datetime import UTC, datetime


def now() -> datetime:
    """The time in UTC with no zone attached, which both databases store alike."""
    return datetime.now(UTC).replace(tzinfo=None)
