"""One child process, seen from the harness. child.py is its other end."""

import asyncio
import contextlib
import itertools
import os
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self, cast

import orjson

from secondread.app.errors import Refusal
from secondread.app.harness.setups import Setup
from secondread.app.harness.user_modules import module_digests
from secondread.app.retries import CallError, Unserved

IMPORT_TIMEOUT_S = 600
EXIT_GRACE_S = 3


class Died(CallError):
    """The process ended during a call. If the call had company, it may not be to blame."""

    def __init__(self, code: int, *, had_company: bool) -> None:
        how = f"exited with code {code}" if code >= 0 else f"crashed: {signal.strsignal(-code)}"
        super().__init__(f"The function's process {how}")
        self.had_company = had_company


class Process(asyncio.SubprocessProtocol):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._loop = asyncio.get_running_loop()
        self._numbers = itertools.count(1)
        self._ready = self._loop.create_future()
        self._waiting: dict[int, asyncio.Future[Any]] = {0: self._ready}
        self._unfinished_lines = {1: bytearray(), 2: bytearray()}
        self._held_stopped_call = False
        self._exited = False
        self.ended = asyncio.Event()
        self.modules: dict[str, str] = {}

    @classmethod
    async def start(cls, setup: Setup, targets: Mapping[str, int], threads: int) -> Self:
        """Start a child with `targets` loaded: each `module:function`, and its argument count."""
        process = cls(setup)
        await process._spawn([str(threads), *(f"{name}/{n}" for name, n in targets.items())])
        try:
            async with asyncio.timeout(IMPORT_TIMEOUT_S):
                code = await process._ready
            process.modules = await asyncio.to_thread(
                module_digests, code["loaded"], code["roots"], setup.folder
            )
        except BaseException as error:
            await process.close()
            if isinstance(error, Died | TimeoutError):
                cause = str(error) or f"importing took more than {IMPORT_TIMEOUT_S} s"
                raise Refusal(f"{', '.join(targets)} cannot be loaded: {cause}.") from error
            if isinstance(error, CallError):
                raise Refusal(setup.secrets.message(str(error))) from error
            raise
        return process

    @property
    def usable(self) -> bool:
        return not (self._exited or self._held_stopped_call)

    async def call(self, target: str, arguments: Sequence[Any], timeout_s: float) -> Any:
        number = next(self._numbers)
        self._send({"number": number, "target": target, "arguments": arguments})
        reply = self._waiting[number] = self._loop.create_future()
        try:
            async with asyncio.timeout(timeout_s):
                return await reply
        except TimeoutError:
            # This stops Python code at once. Native code stops when the process is killed,
            # which waits only for the calls that are in it now.
            self._held_stopped_call = True
            self._send({"stop": number})
            raise Unserved(f"Stopped after the time-out of {timeout_s:g} s") from None
        finally:
            self._waiting.pop(number, None)
            if self._held_stopped_call and not self._waiting:
                self._kill()

    async def close(self, *, gently: bool = False) -> None:
        """End the child. `gently` lets the user's code flush files and run its exit handlers."""
        try:
            if gently:
                self._requests.close()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self.ended.wait(), EXIT_GRACE_S)
        finally:
            self._kill()
        await self.ended.wait()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)
        self._requests = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        *ends, rest = data.split(b"\n")
        line = self._unfinished_lines[fd]
        for end in ends:
            line += end
            (self._settle if fd == 1 else self._show)(line)
            line.clear()
        line += rest

    def process_exited(self) -> None:
        # What the user's code started may hold the pipes open, even from outside the group.
        self._kill()
        self._exited = True
        self._loop.call_later(1, self._transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._unfinished_lines[2]:
            self._show(self._unfinished_lines[2])
        code = self._transport.get_returncode() or 0
        had_company = self._held_stopped_call or len(self._waiting) > 1
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(Died(code, had_company=had_company))
        self._transport.close()
        self._lifeline.close()
        self.ended.set()

    async def _spawn(self, arguments: list[str]) -> None:
        command = [_interpreter(self._setup), "-u", str(Path(__file__).with_name("child.py"))]
        theirs, ours = os.pipe()
        # Nothing is written to it. The system closes it however we end, and the child notices.
        self._lifeline = os.fdopen(ours, "wb")
        try:
            await self._loop.subprocess_exec(
                lambda: self,
                *command,
                str(theirs),
                *arguments,
                cwd=self._setup.folder,
                env=os.environ | self._setup.config.env,
                pass_fds=[theirs],
                start_new_session=True,
            )
        except OSError as error:
            raise Refusal(f"{command[0]} cannot be started: {error.strerror}.") from error
        finally:
            os.close(theirs)

    def _send(self, request: dict[str, Any]) -> None:
        if not self._requests.is_closing():
            self._requests.write(orjson.dumps(request, option=orjson.OPT_APPEND_NEWLINE))

    def _settle(self, line: bytearray) -> None:
        number, _, body = line.partition(b" ")
        # An interpreter's start-up hooks may print before the child has moved standard output.
        if not number.isdigit():
            return self._show(line)
        reply = self._waiting.pop(int(number), None)
        if reply is None or reply.done():
            return None
        try:
            content = orjson.loads(body)
        except orjson.JSONDecodeError as error:
            content = {"error": f"The function's result cannot be read: {error.msg}"}
        if "error" in content:
            retryable = content.get("retryable", False)
            return reply.set_exception(CallError(content["error"], retryable=retryable))
        return reply.set_result(content["result"])

    def _show(self, line: bytearray) -> None:
        self._setup.show(self._setup.secrets.message(line.decode(errors="replace")))

    def _kill(self) -> None:
        if not self._exited:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._transport.get_pid(), signal.SIGKILL)


def _interpreter(setup: Setup) -> str:
    name = setup.config.python
    if name is None:
        return sys.executable
    found = shutil.which(setup.locate(name).absolute() if os.sep in name else name)
    if found is None:
        raise Refusal(f"{setup.path}: python: there is no interpreter at {name}.")
    return str(found)
