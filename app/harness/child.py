"""The process in which a user's functions run: `python child.py LIFELINE THREADS TARGET...`.

It may run under the user's own interpreter, so it uses only the standard library. Requests and
replies are lines of JSON, on copies of standard input and output that the user's code cannot reach.
"""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import functools
import importlib
import importlib.util
import inspect
import json
import os
import queue
import signal
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

MAX_REPLY_BYTES = 10_000_000


class TimedOut(BaseException):
    """Ends a call that took too long.

    Not an Exception, so that a retry loop in the user's code does not swallow it.
    """


def die_with_parent(lifeline: int) -> None:
    """Leave a watcher that kills this process group when the harness ends.

    A process and not a thread, which a call that holds the interpreter's lock would starve.
    """
    if os.fork() == 0:
        os.closerange(0, 3)
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)
    os.close(lifeline)


def put_folder_first(folder: Path) -> None:
    ours = Path(__file__).resolve().parent
    sys.path[:] = [str(folder), *(entry for entry in sys.path if Path(entry).resolve() != ours)]
    # The user's own interpreter may lack Secondread, and their code may import TransientError.
    package = Path(__file__).parents[2] / "__init__.py"
    spec = importlib.util.spec_from_file_location("secondread", package)
    assert spec and spec.loader
    sys.modules["secondread"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["secondread"])


def load(target: str, argument_count: int) -> Callable[..., Any]:
    module, _, name = target.partition(":")
    function: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    # Some built-in functions have no signature to check.
    with contextlib.suppress(ValueError):
        try:
            inspect.signature(function).bind(*range(argument_count))
        except TypeError:
            raise TypeError(f"it must be a function of {argument_count} argument(s)") from None
    return function  # type: ignore[no-any-return]


def own_code() -> dict[str, list[str]]:
    """The loaded files and the entries of the import path that are the user's own."""
    ours = Path(__file__).resolve()
    standard = Path(sysconfig.get_path("stdlib")).resolve()

    def is_own(path: Path) -> bool:
        installed = {"site-packages", "dist-packages"} & set(path.parts)
        return not (installed or path == ours or standard in (path, *path.parents))

    # Asking a lazy module for an attribute would import it.
    files = [
        inspect.getattr_static(module, "__file__", None)
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] != "secondread"
    ]
    loaded = [Path(file).resolve() for file in files if isinstance(file, str)]
    # Where Secondread runs from a checkout, that is on the path too.
    roots = {Path(entry).resolve() for entry in sys.path} - {ours.parents[2]}
    return {
        "loaded": [str(path) for path in loaded if is_own(path)],
        "roots": [str(path) for path in roots if is_own(path)],
    }


def plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"the function returned a {type(value).__name__}, which is not text or JSON")


def encode(value: Any) -> bytes:
    text = json.dumps(value, default=plain, allow_nan=False, ensure_ascii=False)
    return text.encode(errors="replace")


def describe(error: BaseException) -> dict[str, Any]:
    message = "".join(traceback.format_exception_only(type(error), error)).strip()
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if Path.cwd() in path.parents and "site-packages" not in path.parts:
            message += f" ({path.relative_to(Path.cwd())}, line {frame.lineno})"
            break
    transient = isinstance(error, sys.modules["secondread"].TransientError)
    return {"error": message, "retryable": transient and bool(getattr(error, "retryable", False))}


class Server:
    def __init__(self, replies: IO[bytes]) -> None:
        self.functions: dict[str, Callable[..., Any]] = {}
        self._replies = replies
        self._requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._stoppers: dict[int, Callable[[], Any]] = {}
        self._lock = threading.Lock()
        self._loop: Any = None

    def reply(self, number: int, body: bytes) -> None:
        with self._lock:
            self._replies.write(b"%d %b\n" % (number, body))
            self._replies.flush()

    def serve(self, requests: IO[bytes], threads: int) -> None:
        for _ in range(threads - 1):
            threading.Thread(target=self._work, daemon=True).start()
        threading.Thread(target=self._read, args=(requests, threads), daemon=True).start()
        # At a concurrency of 1, calls so run on the thread that imported their module.
        self._work()

    def _read(self, requests: IO[bytes], threads: int) -> None:
        for line in requests:
            request = json.loads(line)
            if "stop" not in request:
                self._requests.put(request)
                continue
            with self._lock:
                self._stoppers.pop(request["stop"], lambda: None)()
        for _ in range(threads):
            self._requests.put(None)

    def _work(self) -> None:
        interrupt = functools.partial(
            ctypes.pythonapi.PyThreadState_SetAsyncExc,
            ctypes.c_ulong(threading.get_ident()),
            ctypes.py_object(TimedOut),
        )
        while request := self._requests.get():
            number = request["number"]
            self._stoppers[number] = interrupt
            try:
                body = self._call(request)
            except BaseException as error:
                body = encode(describe(error))
            self.reply(number, body)

    def _call(self, request: dict[str, Any]) -> bytes:
        try:
            result = self.functions[request["target"]](*request["arguments"])
            if inspect.iscoroutine(result):
                future = self._schedule(result)
                self._stoppers[request["number"]] = future.cancel
                result, error = future.result()
                if error:
                    raise error
        finally:
            with self._lock:
                self._stoppers.pop(request["number"], None)
        body = encode({"result": result})
        if len(body) > MAX_REPLY_BYTES:
            raise ValueError("the function returned more than the limit of 10 MB")
        return body

    def _schedule(self, coroutine: Any) -> Any:
        """All coroutines share one loop, as the clients that a module makes on import expect."""
        import asyncio

        async def contained() -> tuple[Any, BaseException | None]:
            try:
                return await coroutine, None
            except (SystemExit, KeyboardInterrupt) as error:
                # These two would end the loop, and with it every other call.
                return None, error

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
        return asyncio.run_coroutine_threadsafe(contained(), self._loop)


def main() -> None:
    lifeline, threads, *targets = sys.argv[1:]
    del sys.argv[1:]
    die_with_parent(int(lifeline))
    requests = os.fdopen(os.dup(0), "rb")
    server = Server(os.fdopen(os.dup(1), "wb"))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    put_folder_first(Path.cwd())
    for target, argument_count in (entry.split("/") for entry in targets):
        try:
            server.functions[target] = load(target, int(argument_count))
        except BaseException as error:
            problem = f"{target} cannot be loaded: {describe(error)['error']}"
            if isinstance(error, ModuleNotFoundError):
                problem += (
                    f". It was looked for in {Path.cwd()} and the packages of {sys.executable}."
                    " To use your project's own, add a line such as 'python: .venv/bin/python'."
                )
            server.reply(0, encode({"error": problem}))
            return
    server.reply(0, encode({"result": own_code()}))
    server.serve(requests, int(threads))


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":
    # A process that the user's code spawned has to find the same modules.
    put_folder_first(Path.cwd())
