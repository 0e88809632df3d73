"""Secondread, as users' code imports it. Importing it needs only the standard library.

`app`, `jobs`, `stats` and `wsgi.py` in this folder are links to the top of the repository, so that
they are installed and imported under this one name, and never take the place of a user's own.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from secondread.app.client.project_client import Client
    from secondread.app.client.results import IncompleteRun, Result
    from secondread.app.errors import Outage, Refusal

__all__ = ["Client", "IncompleteRun", "Outage", "Refusal", "Result", "TransientError"]

# Each is imported when it is first asked for.
_MODULES = {
    "Client": "client.project_client",
    "IncompleteRun": "client.results",
    "Outage": "errors",
    "Refusal": "errors",
    "Result": "client.results",
}

# Hidden from type checkers, which would otherwise accept any mistyped name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'secondread' has no attribute {name!r}")
        return getattr(import_module(f"secondread.app.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


class TransientError(Exception):
    """A fault that may pass, such as a rate limit. Only `retryable=True` has it tried again."""

    def __init__(self, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable
