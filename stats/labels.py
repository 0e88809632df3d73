"""Parallel arrays of cases, raters and values, coded as integers for counting."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from secondread.stats.gaffke import Floats

Column = Sequence[Any] | NDArray[Any]
Codes = NDArray[np.intp]
NO_OVERLAP = "no case has two labels"
NO_VARIATION = "every label is the same, so agreement cannot be told from chance"
# Pairs of labels are handled this many at a time, which bounds the memory.
BATCH = 500_000
RUN = 50_000


@dataclass(frozen=True)
class Labels:
    """The labels that have a value. `values` index `distinct`, which is sorted."""

    cases: Codes
    values: Codes
    distinct: NDArray[Any]
    present: NDArray[np.bool_] | slice

    @classmethod
    def of(cls, cases: Column, values: Column) -> "Labels":
        if len(cases) != len(values):
            raise ValueError(f"there are {len(cases)} cases for {len(values)} values")
        column = as_array(values)
        present: NDArray[np.bool_] | slice = slice(None)
        if column.dtype.kind in "fO":
            present = column == column
            if column.dtype.kind == "O":
                present &= column != None  # noqa: E711 (element by element)
        distinct, codes = encode(column[present])
        return cls(encode(as_array(cases)[present])[1], codes, distinct, present)

    @cached_property
    def sizes(self) -> Codes:
        """Each case's number of labels."""
        return np.bincount(self.cases)

    def pairable(self) -> "Labels":
        """The labels of cases that have two or more. A lone one says nothing about agreement."""
        shared = self.sizes > 1
        if shared.all():
            return self
        kept = shared[self.cases]
        used, values = encode(self.values[kept])
        return Labels(encode(self.cases[kept])[1], values, self.distinct[used], slice(None))

    def per_case(self, amounts: Floats) -> Floats:
        return total(self.cases, amounts)

    def cells(self) -> tuple[Codes, Codes, Codes]:
        """Case, value and count for each value given to a case, sorted by case."""
        width = len(self.distinct)
        keys = self.cases * width + self.values
        if len(self.sizes) * width <= 4 * len(keys):
            counts = np.bincount(keys)
            keys = np.flatnonzero(counts)
            counts = counts[keys]
        else:
            keys, counts = np.unique(keys, return_counts=True)
        return keys // width, keys % width, counts

    def agreeing_pairs(self) -> Floats:
        """Each case's ordered pairs of equal labels."""
        width = len(self.distinct)
        if len(self.sizes) * width <= 4 * len(self.cases):
            table = np.zeros((width, len(self.sizes)))
            # In short runs, since fresh memory for all the keys takes longer than counting them.
            for start in range(0, len(self.cases), RUN):
                run = slice(start, start + RUN)
                np.add.at(table.ravel(), self.values[run] * len(self.sizes) + self.cases[run], 1.0)
            return np.asarray(np.einsum("ij,ij->j", table, table) - self.sizes)
        cases, _, counts = self.cells()
        return total(cases, counts * (counts - 1.0))

    def numbers(self) -> Floats:
        """The distinct values as numbers."""
        if any(isinstance(value, str | frozenset) for value in self.distinct[[0, -1]]):
            raise ValueError("these measures need values that are numbers")
        numbers = self.distinct.astype(float)
        if not np.isfinite(numbers).all():
            raise ValueError("values must be finite")
        return numbers


def as_array(column: Column) -> NDArray[Any]:
    if isinstance(column, np.ndarray):
        return column
    kinds = set(map(type, column))
    if kinds <= {int, float}:
        return np.array(column)
    if kinds & {set, list}:
        column = [frozenset(item) if isinstance(item, set | list) else item for item in column]
    return np.fromiter(column, dtype=object, count=len(column))


def encode(column: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """The sorted distinct items, and each item's place among them."""
    if column.dtype.kind == "O":
        items = column.tolist()
        indices = {item: index for index, item in enumerate(_in_order(set(items)))}
        distinct = np.fromiter(indices, dtype=object, count=len(indices))
        return distinct, np.fromiter(map(indices.__getitem__, items), np.intp, len(items))
    if column.dtype.kind == "i" and len(column):
        least, most = int(column.min()), int(column.max())
        # Counting is many times faster than sorting.
        if most - least <= 4 * len(column):
            offsets = column.astype(np.intp, copy=False)
            offsets = offsets - least if least else offsets
            used = np.zeros(most - least + 1, dtype=bool)
            used[offsets] = True
            codes = offsets if used.all() else (np.cumsum(used) - 1)[offsets]
            return np.flatnonzero(used) + least, codes
    return np.unique(column, return_inverse=True)


def _in_order(items: set[Any]) -> list[Any]:
    """Numbers, then text, then sets, so that no result depends on the order of the labels."""
    sets = {item for item in items if isinstance(item, frozenset)}
    texts = {item for item in items if isinstance(item, str)}
    by_members = sorted(sets, key=lambda members: sorted(map(str, members)))
    return [*sorted(items - sets - texts), *sorted(texts), *by_members]


def total(groups: Codes, amounts: NDArray[Any], size: int = 0) -> Floats:
    return np.asarray(np.bincount(groups, amounts, size), dtype=float)


def pairs_within(cases: Codes, owners: Codes | None = None) -> Iterator[tuple[Codes, Codes]]:
    """Each two rows of one case, as (earlier, later) in batches. `cases` must be sorted.

    One batch holds all the pairs whose earlier rows have one owner.
    """
    rows = np.arange(len(cases))
    later = np.cumsum(np.bincount(cases))[cases] - rows - 1
    owners = rows if owners is None else owners
    batch_of = (np.cumsum(total(owners, later)) // BATCH)[owners]
    for batch in np.unique(batch_of[later > 0]):
        chosen = rows[batch_of == batch]
        counts = later[chosen]
        earlier = np.repeat(chosen, counts)
        steps = np.arange(len(earlier)) - np.repeat(np.cumsum(counts) - counts, counts)
        yield earlier, earlier + steps + 1


class Sets:
    """Distinct sets as rows of bits, so that many pairs can be compared at once."""

    def __init__(self, sets: NDArray[Any]) -> None:
        if not all(isinstance(members, frozenset) for members in sets):
            raise ValueError("these measures need values that are sets or lists")
        options = list(frozenset().union(*sets))
        held = np.array([[option in members for members in sets] for option in options], dtype=bool)
        self.bits = np.packbits(held.reshape(len(options), len(sets)), axis=0)
        self.sizes = np.array([len(members) for members in sets])

    def shared(self, a: Codes, b: Codes) -> Codes:
        none = np.zeros(np.broadcast_shapes(a.shape, b.shape), dtype=np.intp)
        return sum((np.bitwise_count(row[a] & row[b]) for row in self.bits), none)

    def jaccard(self, a: Codes, b: Codes) -> Floats:
        shared = self.shared(a, b)
        either = self.sizes[a] + self.sizes[b] - shared
        return np.where(either > 0, shared / np.maximum(either, 1), 1.0)

    def masi_distance(self, a: Codes, b: Codes) -> Floats:
        """Passonneau (2006): Jaccard, discounted by a third for a subset and two for less."""
        nested = self.shared(a, b) == np.minimum(self.sizes[a], self.sizes[b])
        return np.asarray(1 - self.jaccard(a, b) * (1 + nested + (a == b)) / 3)
