"""Cases that come in groups, each of which counts once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import fsum, inf

from secondread.stats.draws import KeptLots, lot_by_id
from secondread.stats.quantities import Bounds, Stratum


@dataclass(frozen=True, order=True)
class GroupMean:
    """`count` groups of `size` cases each, of which `observed` have a value, with this mean."""

    size: int
    observed: int
    mean: float
    count: int


def group_means(groups: Iterable[Sequence[float | None]]) -> list[GroupMean]:
    """From each group's values, where None is a missing case."""
    alike: Counter[tuple[int, int, float]] = Counter()
    for group in groups:
        values = [value for value in group if value is not None]
        alike[len(group), len(values), fsum(values) / len(values) if values else 0.0] += 1
    return sorted(GroupMean(*kind, count) for kind, count in alike.items())


def group_stratum(means: Sequence[GroupMean], bounds: Bounds) -> Stratum:
    """The groups' means as a sample. In each, missing cases take each end of the range in turn."""
    low, high = bounds
    reaches: list[tuple[float, float, float]] = []
    for group in means:
        if group.observed:
            open_share = 1 - group.observed / group.size
            least = group.mean - open_share * (group.mean - low)
            most = group.mean + open_share * (high - group.mean)
            reaches += [(least, group.mean, most)] * group.count
    missing = sum(group.count for group in means if not group.observed)
    return Stratum(size=1, values=[], bounds=bounds, missing=missing, partial=reaches)


def pick_one_each(
    seed: str, groups: Iterable[Sequence[str]], kept: KeptLots | None = None
) -> dict[str, int]:
    """One case of each group at random, with the size of its group.

    The pick has a hash of its own: the lowest of many ranks in the draw would be drawn first.
    """
    lot = lot_by_id(seed, "pick", kept)
    return {min(group, key=lot) if len(group) > 1 else group[0]: len(group) for group in groups}


def typical_pick(cases: Mapping[tuple[float | None, int], int]) -> dict[float | None, int]:
    """How many picked cases to expect at each value, from the cases by (value, size of group).

    Rounding the running total keeps the sum, and every quantile to within half a case.
    """
    expected: dict[float | None, list[float]] = defaultdict(list)
    for (value, size), count in cases.items():
        expected[value].append(count / size)
    counts: dict[float | None, int] = {}
    running = 0.0
    given = 0
    for value in sorted(expected, key=lambda value: inf if value is None else value):
        running += fsum(expected[value])
        # Halves go up, to the lower value, whatever the sum's last digits.
        if (reached := int(running + 0.5 + 1e-6)) > given:
            counts[value] = reached - given
            given = reached
    return counts
