"""Results that can never change, kept by each process because they are slow to work out."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

T = TypeVar("T")

MOST_KEPT = 4096


@dataclass
class _Slot:
    result: Any = None


@lru_cache(maxsize=MOST_KEPT)
def _slot(key: Hashable) -> _Slot:
    return _Slot()


def remembered(key: Hashable, compute: Callable[[], T]) -> T:
    """The key must name all that the result depends on, in any workspace: a run's uid, not id."""
    slot = _slot(key)
    if slot.result is None:
        slot.result = compute()
    found: T = slot.result
    return found
