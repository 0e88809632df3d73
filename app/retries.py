"""Trying a call to another process or machine again, when its fault may pass."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

ATTEMPTS = 4

Result = TypeVar("Result")


class CallError(Exception):
    """A call gave no result."""

    def __init__(
        self,
        message: str,
        *,
        retryable: bool = False,
        retry_after: float = 0,
        rate_limited: bool = False,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after
        self.rate_limited = rate_limited


class Unserved(CallError):
    """A call gave no result, in a way that an outage would explain as well as the call itself."""


async def with_retries(
    attempt: Callable[[], Awaitable[Result]],
    backoff_s: float = 1,
    before_wait: Callable[[CallError, float], None] | None = None,
) -> Result:
    """Make the attempt until it succeeds, fails for good, or has used up its tries.

    Waits double, are jittered, and are at least as long as the error asks. The loop is our own
    because a retry library took a quarter of an HTTP case's processor time.
    """
    tried = 0
    while True:
        try:
            return await attempt()
        except CallError as error:
            tried += 1
            if not error.retryable:
                raise
            if tried == ATTEMPTS:
                raise Unserved(f"{error} (tried {ATTEMPTS} times)") from error
            half = backoff_s * 2.0 ** (tried - 1) / 2
            wait = max(error.retry_after, half) + random.uniform(0, half)
            if before_wait:
                before_wait(error, wait)
        await asyncio.sleep(wait)
