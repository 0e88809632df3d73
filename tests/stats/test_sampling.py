import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondread.stats import allocate, draw, rank, round_allocation, serving_order

IDS = [f"q{number}" for number in range(2000)]
sizes = st.lists(st.integers(0, 30) | st.integers(0, 10**6), max_size=6)


def test_a_rank_is_the_documented_hash():
    # printf 'seed:café' | sha256sum
    assert (
        rank("seed", "café").hex()
        == "f1ab99fad77456b6dcfb72522522f070290cf1e73f6385be67b46f3b1fe738fe"
    )


def test_a_draw_takes_the_lowest_ranks_whatever_the_order_of_the_cases():
    ranked = sorted(IDS, key=lambda case_id: rank("s", case_id))
    assert draw("s", IDS[::-1], 50) == ranked[:50]
    assert draw("s", IDS, 5000) == ranked
    assert draw("t", IDS, 50) != ranked[:50]


def test_the_serving_order_is_unrelated_to_the_rank():
    ranked = draw("s", IDS, 2000)
    served = serving_order("s", ranked)
    assert served == serving_order("s", IDS)
    place = {case_id: place for place, case_id in enumerate(served)}
    assert abs(np.corrcoef(range(2000), [place[case_id] for case_id in ranked])[0, 1]) < 0.07


@pytest.mark.parametrize(
    ("strata", "n", "counts"),
    [
        ([1560, 440], 100, [65, 35]),
        ([10**6, 1, 0], 10, [9, 1, 0]),
        ([400, 4], 100, [96, 4]),
        ([5, 90, 20], 2, [0, 1, 1]),
        ([3, 2], 9, [3, 2]),
    ],
)
def test_allocation_follows_the_square_roots_within_each_stratums_size(strata, n, counts):
    assert allocate(strata, n) == counts


@given(sizes, st.integers(0, 12) | st.integers(0, 5000))
def test_one_more_label_takes_none_from_any_stratum(strata, n):
    counts, more = allocate(strata, n), allocate(strata, n + 1)
    assert sum(counts) == min(n, sum(strata))
    assert all(a <= b <= size for a, b, size in zip(counts, more, strata, strict=True))
    if n >= len(strata):
        assert [count > 0 for count in counts] == [size > 0 for size in strata]


def test_rounds_double_until_the_suite_is_used_up():
    assert [sum(round_allocation([250, 50], 50, k)) for k in range(1, 5)] == [50, 100, 200, 300]
