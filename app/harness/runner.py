"""Taking a run's open cases to their end, and storing them as they finish."""

import asyncio
import contextlib
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from secondread.app.errors import Outage, Refusal
from secondread.app.files.records import CaseRecord
from secondread.app.harness.journal import Journal
from secondread.app.harness.pipeline import Finished, Pipeline, for_each

STORE_EVERY_S = 0.5
HEARTBEAT_S = 5
BATCH = 2000
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

EndState = Literal["COMPLETE", "PARTIAL", "CANCELLED", "RUN_ERROR"]


class Store(Protocol):
    """Where a run goes. Its methods block, and are called one at a time on other threads."""

    def append(self, cases: Sequence[CaseRecord]) -> None:
        """One commit. With no cases it is a heartbeat."""

    def finish(self, state: EndState) -> None: ...


@dataclass(frozen=True)
class Ending:
    state: EndState
    reason: str = ""


class Runner:
    def __init__(
        self,
        pipeline: Pipeline,
        store: Store,
        journal: Journal,
        on_case: Callable[[CaseRecord], None],
    ) -> None:
        self._pipeline = pipeline
        self._store = store
        self._journal = journal
        self._on_case = on_case
        self._unstored: list[CaseRecord] = []
        # Cases whose errors may be an outage's. They stay open if the run stops.
        self._in_doubt: list[Finished] = []
        self._finished = 0
        self._order: dict[str, int] = {}
        self._over = False
        self._store_now = asyncio.Event()
        self._has_room = asyncio.Event()

    async def run(self, cases: Sequence[CaseRecord], *, at_most: int | None = None) -> Ending:
        loop = asyncio.get_running_loop()
        throttles = self._pipeline.throttles
        self._order = {case.id: position for position, case in enumerate(cases)}
        calling = loop.create_task(self._call(cases[:at_most]))
        storing = loop.create_task(self._keep_storing())
        # Calls that cannot be stored are money thrown away.
        storing.add_done_callback(lambda _: calling.cancel())

        def interrupt() -> None:
            calling.cancel()
            # A second Ctrl-C ends the process, even if the store is hanging.
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_DFL)

        for number in STOP_SIGNALS:
            loop.add_signal_handler(number, interrupt)
        try:
            await asyncio.wait([calling])
            self._over = True
            self._store_now.set()
            await asyncio.wait([storing])
        finally:
            for number in STOP_SIGNALS:
                loop.remove_signal_handler(number)

        if fault := storing.exception() or (not calling.cancelled() and calling.exception()):
            return await self._end_in_error(fault)
        if self._finished == len(cases):
            ending = Ending("COMPLETE")
        elif calling.cancelled():
            ending = Ending("CANCELLED", "It was interrupted.")
        else:
            reason = throttles.meter.stopped or f"The budget of {at_most:,} cases is spent."
            ending = Ending("PARTIAL", self._pipeline.secrets.message(reason))
        try:
            await asyncio.to_thread(self._store.finish, ending.state)
        except (Outage, Refusal) as fault:
            return await self._end_in_error(fault)
        return ending

    async def _end_in_error(self, fault: BaseException) -> Ending:
        # If the store is what broke, the run's silence will say the same.
        with contextlib.suppress(Outage, Refusal):
            await asyncio.to_thread(self._store.finish, "RUN_ERROR")
        if not isinstance(fault, Outage | Refusal | OSError):
            raise fault
        return Ending("RUN_ERROR", self._pipeline.secrets.message(str(fault)))

    async def _call(self, cases: Sequence[CaseRecord]) -> None:
        meter = self._pipeline.throttles.meter
        await for_each(cases, self._pipeline.throttles, self._finish)
        meter.look_for_outage(cases_left=False)
        for finished in self._in_doubt:
            if not (meter.stopped and finished.in_doubt):
                self._accept(finished.case)

    def _accept(self, case: CaseRecord) -> None:
        self._unstored.append(case)
        self._finished += 1
        self._on_case(case)

    async def _finish(self, case: CaseRecord) -> None:
        newest = await self._pipeline.finish(case, self._journal)
        candidates = [*self._in_doubt, newest]
        self._in_doubt = []
        for finished in candidates:
            if finished.in_doubt:
                self._in_doubt.append(finished)
            else:
                self._accept(finished.case)
        if len(self._unstored) >= BATCH:
            self._has_room.clear()
            self._store_now.set()
            await self._has_room.wait()

    async def _keep_storing(self) -> None:
        stored_at = time.monotonic()
        while self._unstored or not self._over:
            if not self._over:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._store_now.wait(), STORE_EVERY_S)
            self._store_now.clear()
            batch = self._unstored
            self._unstored = []
            self._has_room.set()
            if batch or time.monotonic() - stored_at >= HEARTBEAT_S:
                await asyncio.to_thread(self._commit, batch)
                stored_at = time.monotonic()

    def _commit(self, batch: Sequence[CaseRecord]) -> None:
        self._journal.sync()
        self._store.append(sorted(batch, key=lambda case: self._order[case.id]))
