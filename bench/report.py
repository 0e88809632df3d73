"""What every benchmark shares: its rows, its size and the peers' environments."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tests.support.paths import ROOT

PEERS = {"potato": "potato-annotation==2.12.1", "oloproof": "oloproof==0.1.0a20"}
# `make bench FULL=1` takes hours, for more trials and larger workspaces.
FULL = bool(os.environ.get("BENCH_FULL"))

T = TypeVar("T")


def sized(usual: T, full: T) -> T:
    return full if FULL else usual


@dataclass(frozen=True)
class Row:
    """A figure. The target applies to `ours / reference`, or to `ours` where there is none."""

    name: str
    ours: float
    unit: str = ""
    reference: float | None = None
    reference_name: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def figure(self) -> float:
        return self.ours if self.reference is None else self.ours / self.reference

    @property
    def missed(self) -> bool:
        too_high = self.at_most is not None and self.figure > self.at_most
        return too_high or (self.at_least is not None and self.figure < self.at_least)


def peer(name: str) -> Path:
    """The bin folder of a peer's own environment, which is built on first use."""
    home = ROOT / ".bench" / name
    if not (home / "bin" / name).exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "--quiet", PEERS[name]], check=True)
    return home / "bin"
