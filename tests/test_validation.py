import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations

import brute
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import gprior as gp


@pytest.fixture(scope="module")
def data():
    return gp.simulate.model3(30, 7, seed=2).data[["y", "x1", "x2", "x3", "x4"]]


def log_marginal(X, y, g):
    """The log density of y, up to a constant that only g and the rows change, by least squares."""
    n, k = X.shape
    X, y = X - X.mean(axis=0), y - y.mean()
    squares = y @ y - g / (1 + g) * (y @ X @ np.linalg.lstsq(X, y)[0])
    return -k / 2 * np.log1p(g) - (n - 1) / 2 * np.log(squares), squares


def log_predictive(train, test, names, g):
    X, y, s, n = train[names].to_numpy(), train["y"].to_numpy(), g / (1 + g), len(train)
    new, X = test[names].to_numpy() - X.mean(axis=0), X - X.mean(axis=0)
    inverse = np.linalg.inv(X.T @ X)
    spread = log_marginal(X, y, g)[1] / (n - 1) * (1 + 1 / n + s * np.sum(new @ inverse * new, axis=1))
    return stats.t.logpdf(test["y"], n - 1, y.mean() + s * new @ inverse @ X.T @ y, np.sqrt(spread))


def test_scores_equal_a_mixture_of_student_densities(data):
    found = gp.validate("y ~ .", data, ["uip", 4], splits=3, test_size=0.2, model_prior="uniform")
    models = [list(names) for size in range(5) for names in combinations(data.columns[1:], size)]
    for (prior, split), scores in found.scores.iterrows():
        test = data.iloc[found.held_out(split)]
        train, g = data.drop(test.index), 24 if prior == "uip" else prior
        weights = special.softmax([log_marginal(train[m].to_numpy(), train["y"].to_numpy(), g)[0] for m in models])
        logs = np.array([log_predictive(train, test, names, g) for names in models])
        rivals = special.logsumexp(logs, 0, weights[:, None]), logs[weights.argmax()], logs[0], logs[-1]
        assert scores.tolist() == pytest.approx(-np.mean(rivals, axis=1), abs=1e-8)
        pip = brute.posterior(train.drop(columns="y"), train["y"], g).pip
        assert found.pip.loc[(prior, split)].tolist() == pytest.approx(pip, abs=1e-9)
        assert found.details.loc[(prior, split)].tolist()[:2] == pytest.approx([pip.sum(), np.log(g)])

    scores, overview = found.scores.loc["uip"], found.overview().loc["uip"]
    assert overview[scores.columns].tolist() == pytest.approx(scores.mean().tolist())
    for rival in scores:
        assert overview[f"{rival}_wins"] == pytest.approx((scores.idxmin(axis=1) == rival).mean(), abs=0.5 / 3)
    assert overview.filter(like="_wins").sum() == pytest.approx(1)
    spread = found.stability().loc[(4, "x2")]
    assert spread.tolist() == pytest.approx(found.pip.xs(4)["x2"].quantile([0, 0.25, 0.5, 0.75, 1]).tolist())


def test_folds_hold_out_each_row_once_and_shares_round_down(data):
    found = gp.validate("y ~ .", data, folds=4, prior="uip")
    assert sorted(np.concatenate([found.held_out(fold) for fold in range(4)])) == list(range(30))
    assert len(gp.validate("y ~ .", data, splits=1, test_size=0.16, prior="uip").held_out(0)) == 4


def test_sampled_splits_agree_with_exact_ones_and_do_not_depend_on_the_workers():
    crime, options = gp.datasets.uscrime(), {"priors": ["uip", "hyper-g/n", "bic"], "splits": 2}
    exact = gp.validate("y ~ .", crime, **options)
    alone = gp.validate("y ~ .", crime, method="gibbs", threads=1, **options)
    assert alone.converged and np.abs(alone.pip - exact.pip).to_numpy().max() < 0.04
    assert np.abs(alone.scores - exact.scores).to_numpy().max() < 0.03
    assert exact.details["median_log_g"].isna().tolist() == [False] * 4 + [True] * 2
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for workers in ({"threads": 2}, {"executor": pool}):
            other = gp.validate("y ~ .", crime, method="gibbs", **workers, **options)
            pd.testing.assert_frame_equal(other.scores, alone.scores, check_exact=True)


def test_the_full_model_may_not_exist(data):
    wide = gp.validate("y ~ .", gp.simulate.model3(12, 9).data, ["uip"], splits=2, test_size=2)
    assert wide.scores["full"].isna().all() and wide.scores.drop(columns="full").notna().all(axis=None)
    assert wide.overview()["full_wins"].item() == 0 and "too many columns" in " ".join(wide.notes)
    twice = gp.validate("y ~ .", data.assign(copy=data["x1"]), ["uip"], splits=2)
    assert twice.scores["full"].isna().all() and "its columns are collinear" in " ".join(twice.notes)


@pytest.mark.parametrize("options", [{}, {"absorb": "group"}])
def test_a_row_with_a_level_of_its_own_is_left_out_of_the_score_and_counted(data, options):
    data = data.assign(group=["rare", *("ab"[row % 2] for row in range(29))])
    found = gp.validate("y ~ .", data, folds=3, prior="uip", **options)
    assert any(note.startswith("1 of 30 held-out rows are in no score") for note in found.notes)
    fold = next(fold for fold in range(3) if 0 in found.held_out(fold))
    test = found.held_out(fold)
    fit = gp.bma("y ~ .", data.drop(test), prior="uip", **options)
    assert found.scores["average"].iloc[fold] == pytest.approx(fit.log_score(data.iloc[test[1:]]))
    single = gp.validate("y ~ .", data, folds=30, prior="uip", **options)
    assert single.scores["average"].isna().sum() == 1 and single.overview().notna().all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_size": 27}, "Split 0, which holds out 27 of 30 rows, cannot be fitted. There are too few"),
        ({"test_size": 30}, "test_size, as a count"),
        ({"test_size": 1.0}, "test_size, as a share"),
        ({"test_size": 0.01}, "holds out none"),
        ({"splits": 0}, "splits must be"),
        ({"folds": 31}, "folds must be"),
        ({"priors": []}, "^priors is empty"),
        ({"priors": ["uip", "UIP"]}, "^priors gives a prior twice"),
        ({"priors": ["uip"], "prior": "ric"}, "not both"),
        ({"model_prior": ["uniform", "beta-binomial"]}, "one model prior"),
        ({"checkpoint": "file"}, "checkpoint"),
    ],
)
def test_bad_input_is_refused_by_name(data, options, message):
    with pytest.raises(gp.InputError, match=message):
        gp.validate("y ~ .", data, **options)
