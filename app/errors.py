"""The ways in which Secondread says no. Pages, the API and commands each word them in one place."""

from collections.abc import Iterable


class Refusal(Exception):
    """A wrong call, file or form. Nothing was stored, and commands exit 2.

    `problems` lists the single faults when there can be many, each with its location.
    """

    http_status = 422

    def __init__(self, message: str, problems: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n  ".join([self.message, *self.problems])


class Forbidden(Refusal):
    http_status = 403


class NotFound(Refusal):
    http_status = 404


class Conflict(Refusal):
    """The request was sound, but what it acts on has moved on."""

    http_status = 409


class Outage(Exception):
    """The infrastructure failed, so there is no result. Commands exit 5."""
