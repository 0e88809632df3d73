"""Results that can never change, kept by each process because they are slow to work out."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import TypeVar, cast

from cachetools import LRUCache, cached

T = TypeVar("T")

MOST_KEPT = 4096


@cached(LRUCache(MOST_KEPT), key=lambda key, _compute: key, lock=Lock())
def _kept(_key: Hashable, compute: Callable[[], object]) -> object:
    return compute()


def remembered(key: Hashable, compute: Callable[[], T]) -> T:
    """Compute a result once for each key.

    The key must name all that the result depends on, in any workspace: a run's uid, not its id.
    """
    return cast(T, _kept(key, compute))
