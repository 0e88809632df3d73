"""Secondread, as users' code imports it. Importing it needs only the standard library.

`app`, `jobs`, `stats` and `wsgi.py` in this folder are links to the top of the repository, so that
they are installed and imported under this one name, and never take the place of a user's own.
"""

__all__ = ["TransientError"]


class TransientError(Exception):
    """A fault that may pass, such as a rate limit. Only `retryable=True` has it tried again."""

    def __init__(self, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable
