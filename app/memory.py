"""Results that can never change, kept by each process because they are slow to work out."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

MOST_KEPT = 512
_kept: dict[Hashable, Any] = {}


def remembered(key: Hashable, compute: Callable[[], T]) -> T:
    """The key must name all that the result depends on, in any workspace: a run's uid, not id."""
    found: T | None = _kept.get(key)
    if found is None:
        if len(_kept) >= MOST_KEPT:
            _kept.clear()
        found = _kept[key] = compute()
    return found
