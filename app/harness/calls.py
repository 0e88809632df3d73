"""The rules that every call follows: how many at once, which are tried again, and when."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from app.harness.config import Budget, Config

ATTEMPTS = 4
LONGEST_RETRY_AFTER = 600

Result = TypeVar("Result")


class CallError(Exception):
    """A call gave no result. Its case or score is missing, and the run goes on."""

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


class BudgetSpent(Exception):
    """No further call may start. The run is PARTIAL, and its open cases wait for a resume."""


class Meter:
    """What this go at a run has used of its budget."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._started: float | None = None
        self.judge_tokens = 0
        self.retries = 0
        self.stopped: str | None = None

    def check(self) -> None:
        # The clock starts with the first call, so that a slow import cannot use it all up.
        self._started = self._started or time.monotonic()
        seconds, tokens = self._budget.seconds, self._budget.judge_tokens
        if seconds and time.monotonic() - self._started >= seconds:
            self.stopped = self.stopped or f"The budget of {seconds:g} seconds is spent."
        if tokens and self.judge_tokens >= tokens:
            self.stopped = self.stopped or f"The budget of {tokens:,} judge tokens is spent."
        if self.stopped:
            raise BudgetSpent(self.stopped)


class Lane:
    """Calls that share a limit on concurrency. One that waits to be retried holds no place."""

    def __init__(self, width: int, backoff_s: float, meter: Meter) -> None:
        self.width = width
        self.meter = meter
        self._places = asyncio.Semaphore(width)
        self._backoff_s = backoff_s
        self._paused_until = 0.0

    async def call(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """A loop of our own, for tenacity took a quarter of an HTTP case's processor time."""
        tried = 0
        while True:
            try:
                return await self._attempt(attempt)
            except CallError as error:
                tried += 1
                if not error.retryable:
                    raise
                if tried == ATTEMPTS:
                    raise CallError(f"{error} (tried {ATTEMPTS} times)") from error
                await self._back_off(error, tried)

    async def _attempt(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        async with self._places:
            self.meter.check()
            while (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
                self.meter.check()
            return await attempt()

    async def _back_off(self, error: CallError, tried: int) -> None:
        self.meter.retries += 1
        half = self._backoff_s * 2.0 ** (tried - 1) / 2
        wait = max(error.retry_after, half) + random.uniform(0, half)
        # A rate limit is the account's, so other calls would only use up their attempts on it.
        if error.rate_limited:
            self._paused_until = max(self._paused_until, time.monotonic() + wait)
        await asyncio.sleep(wait)


class Lanes:
    def __init__(self, config: Config) -> None:
        self.meter = Meter(config.budget)
        self.system = Lane(config.concurrency.system, config.backoff_s, self.meter)
        self.judge = Lane(config.concurrency.judge, config.backoff_s, self.meter)

    @property
    def open_cases(self) -> int:
        """Enough to keep both lanes full while some wait to be retried."""
        return 4 * (self.system.width + self.judge.width)
