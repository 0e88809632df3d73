import csv
import itertools
import json

import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from secondread import stats
from secondread.stats import (
    category_agreement,
    confusion,
    exact_f1,
    jaccard,
    kappa_from_table,
    krippendorff_alpha,
    partial_f1,
    score_agreement,
    set_agreement,
    span_agreement,
)

# Fleiss (1971): six diagnoses of each of thirty patients.
DIAGNOSES = """444444 222555 233335 555555 222444 113333 333355 113334 114444 555555 144444 124444
222333 144444 224445 333335 111455 111112 224444 133555 555555 244444 224555 114444 144445 222224
111155 224444 133333 555555"""


def long_form(cases_by_raters):
    rows = [(c, r, v) for c, row in enumerate(cases_by_raters) for r, v in enumerate(row)]
    return zip(*rows, strict=True)


def figures(result):
    return {name: measure.value for name, measure in result.measures.items()}


def scores(points, missing):
    random = np.random.default_rng(points)
    table = np.rint(random.uniform(0, points, (90, 1)) + random.normal(0, points / 4, (90, 4)))
    return np.where(random.random(table.shape) < missing, np.nan, table.clip(0, points))


def test_fleiss_kappa_matches_the_published_example_and_statsmodels():
    published = category_agreement(*long_form(DIAGNOSES.split()))
    assert figures(published)["fleiss_kappa"] == pytest.approx(0.430245, abs=1e-6)
    table = scores(3, missing=0)
    expected = fleiss_kappa(aggregate_raters(table)[0])
    assert figures(category_agreement(*long_form(table)))["fleiss_kappa"] == pytest.approx(expected)


def test_kappa_of_a_table_matches_cohen_1968():
    table = np.array([[88, 14, 18], [10, 40, 10], [2, 6, 12]])
    assert kappa_from_table(table / 200) == pytest.approx(0.492, abs=5e-4)
    weights = [[0, 1, 3], [1, 0, 6], [3, 6, 0]]
    assert kappa_from_table(table, weights) == pytest.approx(0.348, abs=5e-4)
    assert kappa_from_table(table, "linear") == pytest.approx(0.473684, abs=1e-6)
    assert kappa_from_table(table, "quadratic") == pytest.approx(0.454545, abs=1e-6)
    assert kappa_from_table([[5, 0], [0, 0]]) is kappa_from_table([[0, 0], [0, 0]]) is None


def test_ac1_stays_high_where_one_label_dominates():
    table = ["++"] * 118 + ["+-"] * 5 + ["-+"] * 2
    found = figures(category_agreement(*long_form(table)))
    by_chance = 2 * (243 / 250) * (7 / 250)
    assert found["gwet_ac1"] == pytest.approx((118 / 125 - by_chance) / (1 - by_chance))
    assert found["cohen_kappa"] < 0


def test_fleiss_kappa_with_uneven_counts_weighs_each_case_the_same():
    # Agreement is (1 + 1/3) / 2, and the shares of a and b are 2/3 and 1/3.
    found = figures(category_agreement(*long_form(["aa", "abb", "b"])))
    assert found["fleiss_kappa"] == pytest.approx((2 / 3 - 5 / 9) / (1 - 5 / 9))


@pytest.mark.parametrize(("points", "batch"), [(4, 10**6), (100, 10**6), (4, 50)])
def test_each_pair_matches_scikit_learn_and_scipy(points, batch, monkeypatch):
    monkeypatch.setattr(stats.labels, "BATCH", batch)
    table = scores(points, missing=0.3)
    as_scores, as_categories = (f(*long_form(table)) for f in (score_agreement, category_agreement))
    assert [(p.first, p.second) for p in as_scores.pairs] == [*itertools.combinations(range(4), 2)]
    for pair, nominal in zip(as_scores.pairs, as_categories.pairs, strict=True):
        both = table[:, [pair.first, pair.second]]
        a, b = both[~np.isnan(both).any(axis=1)].T.astype(int)
        scale = list(range(points + 1))
        assert pair.cases == len(a)
        assert figures(pair) | figures(nominal) == pytest.approx(
            {
                "agreement": np.mean(a == b),
                "cohen_kappa": cohen_kappa_score(a, b),
                "linear_kappa": cohen_kappa_score(a, b, labels=scale, weights="linear"),
                "quadratic_kappa": cohen_kappa_score(a, b, labels=scale, weights="quadratic"),
                "spearman": scipy.stats.spearmanr(a, b).statistic,
                "pearson": scipy.stats.pearsonr(a, b).statistic,
                "mean_absolute_difference": np.abs(a - b).mean(),
            }
        )
    by_pair, shared = zip(*[(figures(p)["pearson"], p.cases) for p in as_scores.pairs], strict=True)
    assert figures(as_scores)["pearson"] == pytest.approx(np.average(by_pair, weights=shared))


def test_icc_matches_shrout_and_fleiss():
    table = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    ratio = scipy.stats.f_oneway(*table).statistic
    icc = figures(score_agreement(*long_form(table)))["icc"]
    assert icc == pytest.approx((ratio - 1) / (ratio + 3))
    assert icc == pytest.approx(0.17, abs=0.005)


def test_a_rater_who_never_varies_has_no_correlation():
    found = score_agreement(*long_form([[0.1, 0.3], [0.1, 0.7], [0.1, 0.2]])).measures
    assert found["pearson"].value is found["spearman"].value is None
    assert "same label" in found["pearson"].reason


@pytest.mark.parametrize("measure", [category_agreement, score_agreement, set_agreement])
def test_with_no_shared_case_every_measure_is_none_with_a_reason(measure):
    value = frozenset("a") if measure is set_agreement else 1
    for labels in (([], [], []), ([1, 2, 2], ["a", "b", "a"], [value, value, None])):
        found = measure(*labels)
        assert found.pairs == ()
        assert all(one.value is None and one.reason for one in found.measures.values())


def test_two_labels_by_one_rater_on_a_case_are_refused():
    with pytest.raises(ValueError, match="two labels"):
        category_agreement([1, 1], ["a", "a"], ["x", "y"])


def test_confusion_counts_each_pairable_label_once():
    found = confusion([1, 1, 2, 2, 2, 3], ["a", "a", "a", "b", "b", "c"])
    assert found.categories == ("a", "b", "c")
    assert found.prevalence == pytest.approx((3 / 6, 2 / 6, 1 / 6))
    assert found.counts == ((2, 1, 0), (1, 1, 0), (0, 0, 0))
    assert confusion([], []).counts == ()


def test_mean_jaccard_counts_two_empty_answers_as_agreeing():
    table = [[frozenset(a), frozenset(b)] for a, b in [("ab", "bc"), ("", ""), ("a", "")]]
    assert [jaccard(*row) for row in table] == [1 / 3, 1, 0]
    found = figures(set_agreement(*long_form(table)))
    assert found == pytest.approx({"agreement": 1 / 3, "jaccard": 4 / 9})
    assert figures(set_agreement(*long_form(table[1:2])))["jaccard"] == 1


@pytest.mark.parametrize(
    ("a", "b", "exact", "partial"),
    [
        ([], [], 1, 1),
        ([(0, 4, "x")], [], 0, 0),
        ([(0, 4, "x")], [(0, 4, "y")], 0, 0),
        ([(0, 4, "x")], [(2, 20, "x")], 0, 1),
        ([(0, 4, "x")], [(3, 20, "x")], 0, 0),
        ([(0, 9, "x")], [(0, 9, "x"), (5, 9, "x")], 2 / 3, 2 / 3),
        ([(0, 10, "x"), (0, 3, "x")], [(0, 4, "x"), (6, 10, "x")], 0, 1),
    ],
)
def test_span_f1(a, b, exact, partial):
    assert exact_f1(a, b) == exact_f1(b, a) == pytest.approx(exact)
    assert partial_f1(a, b) == partial_f1(b, a) == pytest.approx(partial)


def test_partial_f1_finds_a_largest_matching():
    random = np.random.default_rng(0)
    for _ in range(100):
        a, b = ([*{(s, s + w, "x") for s, w in random.integers(1, 14, (6, 2))}] for _ in "ab")
        shared = [[len({*range(*x[:2])} & {*range(*y[:2])}) for y in b] for x in a]
        shorter = [[min(x[1] - x[0], y[1] - y[0]) for y in b] for x in a]
        fits = 2 * np.array(shared) >= shorter
        most = fits[scipy.optimize.linear_sum_assignment(fits, maximize=True)].sum()
        assert partial_f1(a, b) == pytest.approx(2 * most / (len(a) + len(b)))


def test_span_measures_match_a_worked_case():
    texts = {1: "Ada Lovelace met 😀 Babbage.", 2: "東京 is big", 3: "alone"}
    ann = [[(0, 12, "who"), (19, 26, "who")], [(0, 2, "where")], [(0, 5, "who")]]
    bob = [[(4, 12, "who"), (19, 26, "who")], [], None]
    found = figures(span_agreement([1, 2, 3] * 2, ["ann"] * 3 + ["bob"] * 3, ann + bob, texts))
    ann_tags = ["B-who", "I-who", "O", "O", "B-who", "O", "B-where", "I-where", "O", "O"]
    bob_tags = ["O", "B-who", "O", "O", "B-who", "O", "O", "O", "O", "O"]
    marked = "111111111111000000011111110110000000" + "000011111111000000011111110000000000"
    alpha = krippendorff_alpha([*range(36)] * 2, list(marked), level="nominal")
    assert found == pytest.approx(
        {
            "token_kappa": cohen_kappa_score(ann_tags, bob_tags),
            "exact_f1": (1 / 2 + 0) / 2,
            "partial_f1": (1 + 0) / 2,
            "character_alpha": alpha.estimate,
        }
    )


def test_texts_that_nobody_marked_agree_but_have_no_kappa():
    found = figures(span_agreement([1, 1], ["a", "b"], [[], []], {1: "fine"}))
    assert found == {"token_kappa": None, "exact_f1": 1, "partial_f1": 1, "character_alpha": None}
    assert set(figures(span_agreement([], [], [], {})).values()) == {None}
    with pytest.raises(ValueError, match="not within"):
        span_agreement([1, 1], ["a", "b"], [[(0, 5, "x")], []], {1: "fine"})


def test_figures_on_public_data(shared_data):
    def labels(name):
        with (shared_data / name / "labels.csv").open() as file:
            return zip(*list(csv.reader(file))[1:], strict=True)

    kappas = [figures(pair)["cohen_kappa"] for pair in category_agreement(*labels("pandalm")).pairs]
    assert kappas == pytest.approx([0.852023, 0.878944, 0.861661], abs=1e-6)
    cases, raters, cells = labels("mqm-spans")
    spans = [[(s["start"], s["end"], s["type"]) for s in json.loads(cell)] for cell in cells]
    with (shared_data / "mqm-spans" / "answers.jsonl").open() as file:
        texts = {case["id"]: case["output"] for case in map(json.loads, file)}
    alpha = figures(span_agreement(cases, raters, spans, texts))["character_alpha"]
    assert alpha == pytest.approx(0.215532, abs=1e-6)
