"""Real servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

SECONDREAD = str(Path(sys.executable).with_name("secondread"))


def require(program, found=None):
    """A missing program skips the test, except in CI, where every test must run."""
    found = found or shutil.which(program)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, f"waited {seconds} s in vain"
        time.sleep(0.02)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A program in a process group of its own, so that stopping it stops its children."""

    def __init__(self, command, port=None, **options):
        self.command, self.port, self.options = command, port, options
        self.url = f"http://127.0.0.1:{port}"
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, start_new_session=True, **self.options)
        if self.port:
            wait_until(lambda: self.process.poll() is not None or is_listening(self.port))
            assert self.process.poll() is None, f"{self.command} did not start"

    def kill(self):
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        if self.port:
            wait_until(lambda: not is_listening(self.port))

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self.kill()


def redis(folder):
    """It saves nothing, so a restart loses all that it held."""
    port = free_port()
    command = [require("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    running = Process(command, port, cwd=folder, stdout=subprocess.DEVNULL)
    running.url = f"redis://127.0.0.1:{port}/0"
    return running


def serve(*arguments, **options):
    """`secondread serve` on the workspace that the environment names."""
    port = free_port()
    return Process([SECONDREAD, "serve", "--port", str(port), *arguments], port, **options)
