"""Stretches of labels in which a queue cannot be decided, and so need not be read.

Each process keeps its own. One that knows of none reads the queue, so losing them costs only time.
"""

from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache

from secondread.app.models import Queue


class Lull(NamedTuple):
    # The queue as it was read.
    version: int
    label_count: int
    # The further labels before it could be decided.
    length: int


# By the queue's secret, because its id recurs in other workspaces.
_lulls: LRUCache[str, Lull] = LRUCache(1024)
_lock = Lock()


def note_lull(queue: Queue, lull: Lull) -> None:
    with _lock:
        _lulls[queue.coin_secret] = lull


def is_in_a_lull(queue: Queue) -> bool:
    """Any change but a new label ends one, as does the step's last label."""
    with _lock:
        lull = _lulls.get(queue.coin_secret)
    if lull is None or queue.stopped or not queue.wanted:
        return False
    labels = queue.label_count - lull.label_count
    return labels == queue.version - lull.version and labels < lull.length
