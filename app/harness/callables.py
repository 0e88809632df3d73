"""A user's functions, kept available however their process hangs, exits or crashes."""

import asyncio
from collections.abc import Mapping
from typing import Any, Self

from secondread.app.errors import Outage, Refusal
from secondread.app.harness.calls import Throttle
from secondread.app.harness.processes import Died, Process
from secondread.app.harness.setups import Setup


class Functions:
    """Calls share one process, so that a model or an index is loaded once."""

    def __init__(
        self, setup: Setup, targets: Mapping[str, int], throttle: Throttle, timeout_s: float
    ) -> None:
        self._setup = setup
        self._targets = targets
        self._throttle = throttle
        self._timeout_s = timeout_s
        self._processes: list[Process] = []
        self._current: dict[str, Process] = {}
        self._starting = asyncio.Lock()
        self._alone = asyncio.Lock()
        # Digests of the user's source files, as they were when the first process loaded them.
        self.modules: dict[str, str] = {}

    async def __aenter__(self) -> Self:
        await self._start("shared")
        self.modules = self._current["shared"].modules
        self._setup.modules.update(self.modules)
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *details: object) -> None:
        await asyncio.gather(*(process.close(gently=not kind) for process in self._processes))

    async def call(self, target: str, *arguments: Any) -> Any:
        return await self._throttle.call(target, lambda: self._attempt(target, arguments))

    async def _attempt(self, target: str, arguments: tuple[Any, ...]) -> Any:
        try:
            return await (await self._process("shared")).call(target, arguments, self._timeout_s)
        except Died as death:
            if not death.had_company:
                raise
        # Any of the calls in flight may have done it. Made alone, only that one dies again.
        async with self._alone:
            return await (await self._process("alone")).call(target, arguments, self._timeout_s)

    async def _process(self, role: str) -> Process:
        async with self._starting:
            if role not in self._current or not self._current[role].usable:
                try:
                    await self._start(role)
                except Refusal as refusal:
                    raise Outage(f"A new process could not be started. {refusal}") from refusal
            process = self._current[role]
            if process.modules is not self.modules and process.modules != self.modules:
                raise Outage("Your modules changed during the run, and a new process loaded them.")
        return process

    async def _start(self, role: str) -> None:
        threads = self._throttle.width if role == "shared" else 1
        self._current[role] = await Process.start(self._setup, self._targets, threads)
        self._processes = [process for process in self._processes if not process.ended.is_set()]
        self._processes.append(self._current[role])
