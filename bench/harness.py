"""What the harness costs per case beside `oloproof run`, and how near it comes to a limit.

Each figure is the difference between a whole command on many cases and on one, so it holds the
reading, calling, scoring and storing of cases, and not the start of the interpreter.
"""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.report import Row, peer, sized

CASES = 5_000
CALL_S, CONCURRENCY = 0.05, 64
REPEATS = sized(1, 3)
SYSTEM = f"""
import asyncio, time
def answer(case):
    return {{"label": "refund"}}
def slow(case):
    time.sleep({CALL_S})
    return answer(case)
async def slow_async(case):
    await asyncio.sleep({CALL_S})
    return answer(case)
"""


def write_project(path: Path, cases: int) -> None:
    rows = (
        {"id": f"c{n}", "input": {"question": f"Refund {n}?"}, "expected": {"label": "refund"}}
        for n in range(cases)
    )
    (path / "data" / "example.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (path / "app.py").write_text(SYSTEM)


def timed(path: Path, *command: str | Path) -> float:
    # Both tools then keep their data, and Oloproof its keys, inside the folder.
    elsewhere = ("SECONDREAD_", "OLOPROOF_", "XDG_")
    environment = {key: text for key, text in os.environ.items() if not key.startswith(elsewhere)}
    environment["HOME"] = str(path)
    started = time.perf_counter()
    done = subprocess.run(command, cwd=path, env=environment, capture_output=True, text=True)
    # One case is too few to pass a gate, which is exit 3.
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stdout + done.stderr)
    return time.perf_counter() - started


def ours(cases: int, system: dict[str, object], concurrency: int = 8) -> float:
    with TemporaryDirectory() as folder:
        path = Path(folder)
        (path / "data").mkdir()
        write_project(path, cases)
        config = {
            "dataset": "data/example.jsonl",
            "system": system,
            "evaluators": [{"type": "exact_match", "criterion": "label", "field": "label"}],
            "concurrency": {"system": concurrency},
        }
        (path / "secondread.yaml").write_text(json.dumps(config))
        (path / "release.yaml").write_text("version: 1\nrules: [{id: a, metric: label, min: 0.8}]")
        return timed(path, Path(sys.executable).with_name("secondread"), "run", "--run", "bench")


def theirs(cases: int) -> float:
    with TemporaryDirectory() as folder:
        path, oloproof = Path(folder), peer("oloproof") / "oloproof"
        timed(path, oloproof, "init", ".")
        write_project(path, cases)
        return timed(path, oloproof, "run")


@contextmanager
def slow_service() -> Iterator[str]:
    """As light as a server can be, because it shares the processors with the harness."""

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        reply = b'HTTP/1.1 200 OK\r\nContent-Length: 18\r\n\r\n{"label":"refund"}'
        while data := await reader.read(65536):
            if data.endswith(b"}"):
                await asyncio.sleep(CALL_S)
                writer.write(reply)
        writer.close()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    loop.call_soon_threadsafe(server.close)
    loop.call_soon_threadsafe(loop.stop)


def run() -> Iterator[Row]:
    instant: dict[str, object] = {"callable": "app:answer"}
    rounds = [
        (ours(1, instant), ours(CASES, instant), theirs(1), theirs(CASES)) for _ in range(REPEATS)
    ]
    our_start, our_whole, their_start, their_whole = map(min, zip(*rounds, strict=True))
    yield Row(
        f"Cost per case, {CASES:,} instant cases",
        (our_whole - our_start) / (CASES - 1) * 1000,
        "ms",
        (their_whole - their_start) / (CASES - 1) * 1000,
        "oloproof run",
        at_most=0.5,
    )
    yield Row("The whole command on those cases", our_whole, "s", their_whole, "oloproof run")

    with slow_service() as url:
        systems: dict[str, dict[str, object]] = {
            "function": {"callable": "app:slow"},
            "async function": {"callable": "app:slow_async"},
            "HTTP service": {"http": {"url": url}},
        }
        for name, system in systems.items():
            start, whole = (
                min(ours(cases, system, CONCURRENCY) for _ in range(REPEATS))
                for cases in (1, CASES)
            )
            yield Row(
                f"50 ms calls at concurrency {CONCURRENCY}: {name}",
                # The run of one case includes one call's wait, which is not start-up.
                CASES / (whole - start + CALL_S),
                "cases/s",
                CONCURRENCY / CALL_S,
                "the limit",
                at_least=0.8,
            )
