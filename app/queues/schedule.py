"""How a sample grows: in rounds that double, or in the small steps of one that runs until decided.

A step is stored, drawn and read as a round is. The two differ only in size and confidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from secondread import stats
from secondread.app.models import Sample
from secondread.app.queues.strata import Band, drawable_sizes, strata_of


@dataclass(frozen=True)
class Schedule:
    strata: Sequence[Band]
    # None if the sample runs until decided.
    first_size: int | None

    def counts(self, round_number: int) -> list[int]:
        """The cases drawn from each stratum once the sample has reached that round."""
        sizes = drawable_sizes(self.strata)
        if round_number < 1:
            return [0] * len(sizes)
        if self.first_size is None:
            return list(_step(self.strata, round_number).counts)
        return stats.round_allocation(sizes, self.first_size, round_number)

    def size(self, round_number: int) -> int:
        if self.first_size is None:
            return _step(self.strata, round_number).size
        return min(self.first_size << (round_number - 1), sum(drawable_sizes(self.strata)))

    def sizes_after(self, reached: int) -> list[int]:
        """The sample's size after each round that follows the one reached."""
        sizes = [self.size(reached)]
        while (size := self.size(reached + len(sizes))) > sizes[-1]:
            sizes.append(size)
        return sizes[1:]


def schedule_of(sample: Sample) -> Schedule:
    return Schedule(strata_of(sample), sample.first_round_size)


def later_sizes(sample: Sample) -> list[int]:
    """The sample's size after each round or step that can still be drawn. Closing is final."""
    if sample.thinned or not sample.queue.is_open:
        return []
    return schedule_of(sample).sizes_after(sample.round)


def step_confidence(strata: Sequence[Band], confidence: float, number: int, step: int) -> float:
    """For a step of the sample with this `number`. `confidence` is the policy's."""
    return stats.step_confidence(confidence, number, _step(strata, step).share)


def _step(strata: Sequence[Band], number: int) -> stats.Step:
    """No step after the last adds a case."""
    steps = _steps(tuple(drawable_sizes(strata)), sum(band.size for band in strata))
    return steps[min(number, len(steps)) - 1]


_steps = lru_cache(maxsize=512)(stats.sample_steps)
