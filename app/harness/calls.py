"""The rules that every call follows: how many at once, and when no more may start."""

import asyncio
import resource
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import NoReturn

from secondread.app.harness.config import Concurrency, Config, JudgeSettings
from secondread.app.harness.outages import Health
from secondread.app.retries import CallError, Result, Unserved, with_retries

# For the database, the journal, the pipes to users' functions and the interpreter itself.
SPARE_FILES = 64


class Stopped(Exception):
    """No further call may start. The run is PARTIAL, and its open cases wait for a resume."""


class InDoubt(CallError):
    """A call was not served, and the service has yet to show that it is up."""

    def __init__(self, message: str, health: Health, began: float) -> None:
        super().__init__(message)
        self._health = health
        self._began = began

    @property
    def cleared(self) -> bool:
        return self._health.served_since(self._began)


class Meter:
    """What this go at a run has used of its budget, and whether it has to stop."""

    def __init__(self, config: Config) -> None:
        self._budget = config.budget
        self._outage_after = config.outage_after
        self._started: float | None = None
        self.services: defaultdict[str, Health] = defaultdict(Health)
        self.judge_tokens = 0
        self.retries = 0
        self.stopped: str | None = None

    def check(self) -> None:
        """Raise Stopped if no call may start."""
        # The clock starts with the first call, so that a slow import cannot use it all up.
        self._started = self._started or time.monotonic()
        seconds = self._budget.seconds
        if seconds and time.monotonic() - self._started >= seconds:
            self.stop(f"The budget of {seconds:g} seconds is spent.")
        tokens = self._budget.judge_tokens
        if tokens and self.judge_tokens >= tokens:
            self.stop(f"The budget of {tokens:,} judge tokens is spent.")
        if self.stopped:
            raise Stopped(self.stopped)

    def stop(self, reason: str) -> NoReturn:
        self.stopped = self.stopped or reason
        raise Stopped(self.stopped)

    def look_for_outage(self, *, cases_left: bool) -> None:
        """Stop the run if a service is down. With no cases left to probe it, any doubt counts."""
        for service, health in self.services.items():
            failed = health.failed_probes if cases_left else health.calls_in_doubt
            if failed >= self._outage_after and not self.stopped:
                self.stopped = (
                    f"{health.calls_in_doubt:,} calls in a row to {service} failed, so it seems to"
                    " be down. If these cases themselves cause the errors, configure"
                    f" 'outage_after: {health.calls_in_doubt + 1}' or more to store them as"
                    f" missing. The last error: {health.last_error}"
                )

    @property
    def suspects_outage(self) -> bool:
        return any(health.calls_in_doubt for health in self.services.values())


class Throttle:
    """Calls that share a limit on concurrency. One that waits to be retried holds no slot."""

    def __init__(self, width: int, backoff_s: float, meter: Meter) -> None:
        self.width = width
        self.meter = meter
        self._slots = asyncio.Semaphore(width)
        self._backoff_s = backoff_s
        self._paused_until = 0.0

    async def call(self, service: str, attempt: Callable[[], Awaitable[Result]]) -> Result:
        """Make a call, with its retries. `service` names what is called, for messages."""
        health = self.meter.services[service]
        starts: list[float] = []

        async def attempt_in_turn() -> Result:
            async with self._slots:
                self.meter.check()
                while (pause := self._paused_until - time.monotonic()) > 0:
                    await asyncio.sleep(pause)
                    self.meter.check()
                starts.append(time.monotonic())
                try:
                    return await attempt()
                except Stopped as stop:
                    self.meter.stop(f"Calls to {service} cannot go on. {stop}")

        try:
            result = await with_retries(attempt_in_turn, self._backoff_s, self._before_wait)
        except Unserved as error:
            health.note_unserved(starts[0], str(error))
            self.meter.look_for_outage(cases_left=True)
            raise InDoubt(str(error), health, starts[0]) from error
        except CallError:
            # A service that objects to one case is up.
            health.note_served(starts[-1])
            raise
        health.note_served(starts[-1])
        return result

    def _before_wait(self, error: CallError, wait: float) -> None:
        self.meter.retries += 1
        # A rate limit is the account's, so other calls would only use up their attempts on it.
        if error.rate_limited:
            self._paused_until = max(self._paused_until, time.monotonic() + wait)


class Throttles:
    """The system's throttle and the judges', which share one meter."""

    def __init__(self, config: Config, show: Callable[[str], None]) -> None:
        self.meter = Meter(config)
        widths = _within_open_files(config)
        if widths != config.concurrency:
            show(
                f"Concurrency is lowered to {widths.system} for the system and {widths.judge} for"
                " judges, to fit the limit on open files (ulimit -n)."
            )
        self.system = Throttle(widths.system, config.backoff_s, self.meter)
        self.judge = Throttle(widths.judge, config.backoff_s, self.meter)

    @property
    def open_cases(self) -> int:
        """Enough to keep both throttles full while some wait to be retried."""
        return 4 * (self.system.width + self.judge.width)


def _within_open_files(config: Config) -> Concurrency:
    """Raise the limit on open files as far as needed and allowed, and give what then fits."""
    asked = config.concurrency
    # Each judge keeps connections of its own open.
    judges = sum(isinstance(each, JudgeSettings) for each in config.evaluators)
    sockets = asked.system + asked.judge * max(judges, 1)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = sockets + SPARE_FILES
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return asked
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    share = (allowed - SPARE_FILES) / sockets
    return Concurrency(
        system=max(1, int(asked.system * share)), judge=max(1, int(asked.judge * share))
    )
