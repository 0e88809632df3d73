import csv
import itertools
import math

import krippendorff
import numpy as np
import pytest

from secondread.stats import krippendorff_alpha, pair_agreement

LEVELS = ["nominal", "ordinal", "interval", "ratio"]
# Krippendorff (2011), Computing Krippendorff's Alpha-Reliability: observers by units.
WORKED = [
    [1, 2, 3, 3, 2, 1, 4, 1, 2, None, None, None],
    [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, None, 3],
    [None, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, None],
    [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, None],
]


def long_form(table):
    return [case for row in table for case in range(len(row))], [v for row in table for v in row]


def noisy_table(seed, cases, points=5, raters=3):
    random = np.random.default_rng(seed)
    truth = random.integers(0, points, cases)
    shape = (raters, cases)
    table = np.where(random.random(shape) < 0.7, truth, random.integers(0, points, shape))
    return np.where(random.random(shape) < 0.2, np.nan, table)


def by_definition(cases, values, distance):
    groups = {}
    for case, value in zip(cases, values, strict=True):
        groups.setdefault(case, []).append(value)
    groups = [group for group in groups.values() if len(group) > 1]
    pool = list(itertools.chain(*groups))
    observed = sum(sum(distance(a, b) for a in g for b in g) / (len(g) - 1) for g in groups)
    return 1 - observed * (len(pool) - 1) / sum(distance(a, b) for a in pool for b in pool)


@pytest.mark.parametrize(
    ("level", "published"), list(zip(LEVELS, [0.743, 0.815, 0.849, 0.797], strict=True))
)
def test_alpha_matches_the_published_example(level, published):
    alpha = krippendorff_alpha(*long_form(WORKED), level=level)
    assert alpha.estimate == pytest.approx(published, abs=5e-4)
    assert alpha.lower is alpha.upper is None
    assert "300" in alpha.reason


def test_one_dissent_among_equal_labels_gives_zero():
    table = [[3] * 5, [3] * 5, [3, 3, None, None, 3], [3, 3, 3, 3, 1], [3, None, 3, 3, 3]]
    assert krippendorff_alpha(*long_form(table), level="nominal").estimate == pytest.approx(0)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("points", [2, 5, 60])
def test_alpha_matches_the_krippendorff_package(level, points):
    table = noisy_table(points, 80, points)
    expected = krippendorff.alpha(table, level_of_measurement=level)
    assert krippendorff_alpha(*long_form(table), level=level).estimate == pytest.approx(expected)


def test_ratio_alpha_on_thousands_of_distinct_values_matches_the_definition():
    random = np.random.default_rng(0)
    a, b = random.lognormal(size=1100) * random.lognormal(sigma=0.5, size=(2, 1100))
    a[:20] = 0
    pool = np.concatenate([a, b])
    between = (pool[:, None] - pool) ** 2 / np.maximum((pool[:, None] + pool) ** 2, 1e-99)
    expected = 1 - 2 * (((a - b) / (a + b)) ** 2).sum() * 2199 / between.sum()
    alpha = krippendorff_alpha(*long_form([a, b]), level="ratio")
    assert alpha.estimate == pytest.approx(expected, abs=1e-4)
    assert alpha.lower < expected < alpha.upper


def test_masi_alpha_matches_the_definition():
    def masi(a, b):
        if a == b:
            return 0
        return 1 - len(a & b) / len(a | b) * (2 / 3 if a <= b or b <= a else 1 / 3)

    random = np.random.default_rng(1)
    cases = random.integers(0, 25, 70).tolist()
    values = [frozenset(random.choice(list("abcdefghijk"), random.integers(4))) for _ in cases]
    alpha = krippendorff_alpha(cases, values, level="masi")
    assert alpha.estimate == pytest.approx(by_definition(cases, values, masi))


@pytest.mark.parametrize(("level", "points"), [("nominal", 3), ("ordinal", 5), ("interval", 900)])
def test_neither_order_nor_type_of_the_labels_changes_the_interval(level, points):
    cases, values = map(np.array, long_form(noisy_table(2, 1500, points)))
    order = np.random.default_rng(0).permutation(len(cases))
    names = [f"case {case}" for case in cases[order]]
    plain = [None if math.isnan(value) else int(value) for value in values[order]]
    one = krippendorff_alpha(cases, values, level=level)
    other = krippendorff_alpha(names, plain, level=level)
    assert one.lower < one.estimate < one.upper
    assert (other.estimate, other.lower, other.upper) == pytest.approx(
        (one.estimate, one.lower, one.upper), abs=1e-9
    )


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
def test_the_interval_matches_a_plain_bootstrap_of_the_package(level):
    table = noisy_table(3, 400)
    random = np.random.default_rng(0)
    resampled = [
        krippendorff.alpha(table[:, random.integers(0, 400, 400)], level_of_measurement=level)
        for _ in range(600)
    ]
    alpha = krippendorff_alpha(*long_form(table), level=level)
    expected = np.quantile(resampled, [0.025, 0.975])
    assert (alpha.lower, alpha.upper) == pytest.approx(expected, abs=0.012)


@pytest.mark.parametrize(
    ("cases", "values", "reason"),
    [
        ([], [], "no case has two"),
        ([1, 2], ["a", "b"], "no case has two"),
        ([1, 1], [None, math.nan], "no case has two"),
        ([1, 1, 2, 2, 3], ["a", "a", "a", "a", "b"], "every label is the same"),
    ],
)
def test_undefined_alpha_is_none_with_a_reason(cases, values, reason):
    alpha = krippendorff_alpha(cases, values, level="nominal")
    assert alpha.estimate is None
    assert reason in alpha.reason


def test_perfect_agreement_claims_no_interval_of_zero_width():
    alpha = krippendorff_alpha(*long_form([[0, 1] * 200] * 2), level="nominal")
    assert (alpha.estimate, alpha.lower) == (1, None)


@pytest.mark.parametrize(
    ("values", "level"),
    [
        ([1], "nominal"),
        ([1, 2], "metric"),
        (["low", "high"], "ordinal"),
        ([1, "2"], "interval"),
        ([1, math.inf], "interval"),
        ([-1, 2], "ratio"),
        (["a", "b"], "masi"),
    ],
)
def test_values_that_do_not_fit_the_level_are_refused(values, level):
    with pytest.raises(ValueError):
        krippendorff_alpha([1, 1], values, level=level)


def test_pair_agreement_weighs_each_case_the_same():
    agreement = pair_agreement([1, 1, 2, 2, 2, 3], ["a", "a", "a", "a", "b", "b"])
    assert agreement.estimate == pytest.approx((1 + 1 / 3) / 2)
    assert pair_agreement([1, 2], ["a", "a"]).reason == "no case has two labels"


def test_figures_on_public_data(shared_data):
    with (shared_data / "nq301" / "labels.csv").open() as file:
        rows = [row for row in csv.reader(file) if row[1] in ("annotator1", "annotator2")]
    cases, _, values = zip(*rows, strict=True)
    alpha = krippendorff_alpha(cases, values, level="nominal")
    assert alpha.estimate == pytest.approx(0.734596, abs=1e-6)
    assert pair_agreement(cases, values).estimate == pytest.approx(0.868421, abs=1e-6)
    with (shared_data / "definitions" / "labels.csv").open() as file:
        cases, _, values = zip(*list(csv.reader(file))[1:], strict=True)
    alpha = krippendorff_alpha(cases, list(map(int, values)), level="ordinal")
    assert alpha.estimate == pytest.approx(0.548901, abs=1e-6)


@pytest.mark.parametrize("kind", [set, list])
def test_several_choices_may_be_given_as_a_set_or_a_list(kind):
    def alpha(kind):
        choices = [kind(letters) for letters in ("x", "xy", "yz", "zy", "x", "x")]
        return krippendorff_alpha("aabbcc", choices, level="masi").estimate

    assert alpha(kind) == alpha(frozenset) > 0
