"""Naming a process so that another on the same machine can tell that it has gone."""

import contextlib
import os
import re
import socket
from functools import cache
from pathlib import Path

_IDENTITY = re.compile(r"(?P<machine>.+) (?P<pid>[1-9]\d{0,8}) (?P<started>\d*)")


def this_process() -> str:
    return f"{_machine()} {os.getpid()} {_status(os.getpid())[1]}"


def has_gone(identity: str | None) -> bool:
    """False wherever it cannot be known, as for a process on another machine."""
    named = _IDENTITY.fullmatch(identity or "")
    if named is None or named["machine"] != _machine():
        return False
    try:
        with contextlib.suppress(PermissionError):
            os.kill(int(named["pid"]), 0)
    except ProcessLookupError:
        return True
    state, started = _status(int(named["pid"]))
    # A killed process lingers until its parent collects it, and its id is later given to another.
    return state == "Z" or started not in ("", named["started"])


@cache
def _machine() -> str:
    try:
        # Containers can share a host name and a kernel, and still number processes apart.
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
    except OSError:
        return socket.gethostname()


def _status(pid: int) -> tuple[str, str]:
    """The process's state and start time, where the system tells them."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except OSError:
        return "", ""
    return fields[0], fields[19]
