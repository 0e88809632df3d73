"""Results that can never change, kept by each process because they are slow to work out."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import TypeVar, cast

from cachetools import LRUCache, cached

T = TypeVar("T")

MOST_KEPT = 4096
MOST_LARGE_KEPT = 32


@cached(LRUCache(MOST_KEPT), key=lambda key, _compute: key, lock=Lock())
def _kept(_key: Hashable, compute: Callable[[], object]) -> object:
    return compute()


@cached(LRUCache(MOST_LARGE_KEPT), key=lambda key, _compute: key, lock=Lock())
def _kept_large(_key: Hashable, compute: Callable[[], object]) -> object:
    return compute()


def remembered(key: Hashable, compute: Callable[[], T], *, large: bool = False) -> T:
    """Compute a result once for each key.

    The key must name all that the result depends on, in any workspace: a run's uid, not its id.
    A `large` one grows with a project's history, so only the latest few are kept.
    """
    return cast(T, (_kept_large if large else _kept)(key, compute))


def forget_all() -> None:
    _kept.cache_clear()
    _kept_large.cache_clear()
