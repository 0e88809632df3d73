"""Draws that anyone can replay, and how a sample is shared among strata."""

import heapq
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from hashlib import sha256

from secondread.stats.quantities import check_counts

# By case id, the `lots_of` the id that the case had when it was first ranked.
KeptLots = Mapping[str, Mapping[str, str]]


def rank(seed: str, case_id: str) -> bytes:
    return sha256(f"{seed}:{case_id}".encode()).digest()


def lots_of(seed: str, case_id: str) -> dict[str, str]:
    """All that a seed makes of an id, so that the id can be erased and every draw stay the same."""
    return {"draw": rank(seed, case_id).hex(), "pick": rank(f"pick:{seed}", case_id).hex()}


def lot_by_id(seed: str, purpose: str, kept: KeptLots | None) -> Callable[[str], bytes]:
    """What orders cases for the "draw", or for the "pick" within a group."""
    fresh = partial(rank, seed if purpose == "draw" else f"{purpose}:{seed}")
    lots = {key: bytes.fromhex(own[purpose]) for key, own in (kept or {}).items()}
    return (lambda case_id: lots.get(case_id) or fresh(case_id)) if lots else fresh


def draw(seed: str, case_ids: Iterable[str], n: int, kept: KeptLots | None = None) -> list[str]:
    """The n cases of lowest rank, in rank order, so a larger sample extends a smaller one."""
    check_counts(n=n)
    return heapq.nsmallest(n, case_ids, key=lot_by_id(seed, "draw", kept))


def serving_order(seed: str, case_ids: Iterable[str]) -> list[str]:
    """An order by the hash of each rank, which says nothing of the rank or the stratum."""
    return sorted(case_ids, key=lambda case_id: sha256(rank(seed, case_id)).digest())


def allocate(sizes: Sequence[int], n: int) -> list[int]:
    """Share n cases by the square roots of the sizes, as a sample of fixed size does."""
    sizes = [check_counts(size=size)[0] for size in sizes]
    return apportion(sizes, [math.sqrt(size) for size in sizes], n)


def apportion(sizes: Sequence[int], weights: Sequence[float], n: int) -> list[int]:
    """Share n cases among strata by their weights: at least one each, and at most all.

    Rounding follows Sainte-Laguë, under which no stratum's count falls as n grows. With fewer
    cases than strata, the heaviest strata get one each.
    """
    n = min(check_counts(n=n)[0], sum(sizes))

    def counts_at(scale: float) -> list[int]:
        return [
            min(size, max(1, int(scale * weight + 0.5)))
            for size, weight in zip(sizes, weights, strict=True)
        ]

    low, high = 0.0, max(weights, default=0.0)
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if sum(counts_at(middle)) <= n else (low, middle)
    counts = counts_at(low) if sum(counts_at(low)) <= n else [0] * len(sizes)
    while sum(counts) < n:
        unfilled = (index for index, size in enumerate(sizes) if counts[index] < size)
        counts[max(unfilled, key=lambda i: (not counts[i], weights[i] / (counts[i] + 0.5)))] += 1
    return counts


def round_allocation(sizes: Sequence[int], n: int, round_number: int) -> list[int]:
    """Cumulative counts per stratum after a round: n cases in all, then 2n, 4n and so on."""
    if round_number < 1:
        raise ValueError("rounds are counted from 1")
    return allocate(sizes, n * 2 ** (round_number - 1))
