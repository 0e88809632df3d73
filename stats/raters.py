"""Measures for each pair of raters, computed for all the pairs at once."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondread.stats.gaffke import Floats
from secondread.stats.labels import (
    NO_OVERLAP,
    Codes,
    Column,
    Labels,
    as_array,
    encode,
    pairs_within,
    total,
)


@dataclass(frozen=True)
class Measure:
    """A figure, or None and the reason."""

    value: float | None
    reason: str | None = None


@dataclass(frozen=True)
class RaterPair:
    """Two raters, the number of cases that both labelled, and their measures on those cases."""

    first: Hashable
    second: Hashable
    cases: int
    measures: Mapping[str, Measure]


@dataclass(frozen=True)
class Agreement:
    """Measures by name, overall and for each pair of raters who share a case.

    Overall, a measure of two raters is its mean over the pairs that define it, weighted by the
    cases that they share.
    """

    measures: Mapping[str, Measure]
    pairs: tuple[RaterPair, ...]


@dataclass(frozen=True)
class Paired:
    """A row for each case that two raters share: which pair they are, and their two value codes."""

    pair: Codes
    first: Codes
    second: Codes

    @cached_property
    def cases(self) -> Codes:
        return np.bincount(self.pair)

    def mean(self, amounts: Floats) -> Floats:
        return total(self.pair, amounts) / self.cases

    @cached_property
    def agreement(self) -> Floats:
        return self.mean((self.first == self.second).astype(float))

    @cached_property
    def _cells(self) -> tuple[Codes, Codes, list[Codes]]:
        """The pair and value of each value that a pair used, and the cell of each rater's rows."""
        width = int(max(self.first.max(), self.second.max())) + 1
        base = self.pair * width
        keys, cells = encode(np.concatenate([base + self.first, base + self.second]))
        return keys // width, keys % width, np.split(cells, 2)

    @cached_property
    def _counts(self) -> list[Codes]:
        pair, _, rows = self._cells
        return [np.bincount(cells, minlength=len(pair)) for cells in rows]

    @cached_property
    def _running_counts(self) -> list[Codes]:
        before = (np.cumsum(self.cases) - self.cases)[self._cells[0]]
        return [np.cumsum(counts) - before for counts in self._counts]

    def cohen_kappa(self) -> Floats:
        by_chance = total(self._cells[0], self._counts[0] * self._counts[1]) / self.cases**2
        return 1 - ratio(1 - self.agreement, 1 - by_chance)

    def linear_kappa(self, numbers: Floats, mean_difference: Floats) -> Floats:
        pair, value, _ = self._cells
        a, b = (running / self.cases[pair] for running in self._running_counts)
        # Two independent values differ across a gap when just one of them lies below it.
        gaps = np.diff(numbers[value], append=0)
        return 1 - ratio(mean_difference, total(pair, gaps * (a * (1 - b) + b * (1 - a))))

    def quadratic_kappa_and_pearson(self, numbers: Floats) -> tuple[Floats, Floats]:
        positions = numbers[self._cells[1]]
        covariance, variances, shift = self._moments([positions, positions])
        return (
            ratio(2 * covariance, variances[0] + variances[1] + shift**2),
            ratio(covariance, np.sqrt(variances[0] * variances[1])),
        )

    def spearman(self) -> Floats:
        ranks = [run - own / 2 for run, own in zip(self._running_counts, self._counts, strict=True)]
        covariance, variances, _ = self._moments(ranks)
        return ratio(covariance, np.sqrt(variances[0] * variances[1]))

    def _moments(self, positions: list[Floats]) -> tuple[Floats, list[Floats], Floats]:
        """Covariance, variances and the difference of means, given each rater's number per cell."""
        pair, _, rows = self._cells
        means = []
        centred = []
        variances = []
        for position, counts in zip(positions, self._counts, strict=True):
            means.append(total(pair, position * (counts / self.cases[pair])))
            centred.append(position - means[-1][pair])
            variances.append(total(pair, counts * centred[-1] ** 2) / self.cases)
        covariance = self.mean(centred[0][rows[0]] * centred[1][rows[1]])
        return covariance, variances, means[0] - means[1]


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where the bottom is 0."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def by_rater_pair(
    labels: Labels,
    raters: Column,
    names: tuple[str, ...],
    measure: Callable[[Paired], tuple[Floats, ...]],
) -> Agreement:
    """Apply `measure`, which gives each named figure for each pair, NaN where it is undefined."""
    pairs = []
    for who, paired in _batches(labels, raters):
        figures = np.stack(measure(paired), axis=1).tolist()
        for (first, second), cases, row in zip(who, paired.cases.tolist(), figures, strict=True):
            measures = {name: _measure(figure) for name, figure in zip(names, row, strict=True)}
            pairs.append(RaterPair(first, second, cases, measures))
    return Agreement({name: _overall(pairs, name) for name in names}, tuple(pairs))


def _batches(labels: Labels, raters: Column) -> Iterator[tuple[list[list[Hashable]], Paired]]:
    rows = len(labels.cases) if isinstance(labels.present, slice) else len(labels.present)
    if len(raters) != rows:
        raise ValueError(f"there are {len(raters)} raters for {rows} values")
    names, rater = encode(as_array(raters)[labels.present])
    keys = labels.cases * len(names) + rater
    order = np.argsort(keys)
    if not np.diff(keys[order]).all():
        raise ValueError("a rater has two labels on one case")
    rater = rater[order]
    values = labels.values[order]
    for a, b in pairs_within(labels.cases[order], rater):
        who, pair = encode(rater[a] * len(names) + rater[b])
        names_of_pairs = names[np.stack(np.divmod(who, len(names)), axis=1)].tolist()
        yield names_of_pairs, Paired(pair, values[a], values[b])


def _measure(figure: float) -> Measure:
    if math.isnan(figure):
        return Measure(None, "a rater gave the same label throughout")
    return Measure(min(figure, 1.0) if math.isclose(figure, 1, rel_tol=1e-12) else figure)


def _overall(pairs: list[RaterPair], name: str) -> Measure:
    defined = [(v, pair.cases) for pair in pairs if (v := pair.measures[name].value) is not None]
    if not defined:
        return pairs[0].measures[name] if pairs else Measure(None, NO_OVERLAP)
    return Measure(
        math.fsum(v * cases for v, cases in defined) / sum(cases for _, cases in defined)
    )
