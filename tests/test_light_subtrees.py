"""In a large space, light subtrees are summed in single precision. No result may show it."""

import threading
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gprior as gp
from gprior.priors import Bernoulli, SizeWeights
from gprior.search import checkpoint, cubes, exact, pilot, planning, running, tally

GROWTH = gp.datasets.growth()
NAMES = list(GROWTH.columns[1:24])
SMALL = GROWTH[["y", *NAMES]]


@pytest.fixture(autouse=True)
def small_spaces_count_as_large(monkeypatch):
    monkeypatch.setattr(pilot, "FEWEST_MODELS", 1)


def planted(rows, seed, effect, correlation=0.0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 23)) * np.sqrt(1 - correlation) + random.normal(size=(rows, 1)) * np.sqrt(correlation)
    y = X[:, :6] @ (effect * random.uniform(-1, 1, 6)) + random.normal(size=rows)
    return pd.DataFrame(X, columns=NAMES).assign(y=y)


def in_double(monkeypatch, *args, **options):
    with monkeypatch.context() as patch:
        patch.setattr(pilot, "FEWEST_MODELS", np.inf)
        return gp.bma(*args, **options)


CASES = {
    "odd degrees of freedom": ("y ~ .", SMALL, {"prior": "ric", "model_prior": "uniform"}),
    "even degrees of freedom": ("y ~ .", SMALL.iloc[1:], {"prior": "ric"}),
    "a criterion": ("y ~ .", SMALL, {"prior": "bic", "model_prior": "bernoulli(0.2)"}),
    "odds by term": (
        "y ~ .",
        SMALL,
        {"prior": "ric", "model_prior": Bernoulli({name: 0.03 * (i + 1) for i, name in enumerate(NAMES)})},
    ),
    "sizes with no weight": ("y ~ .", SMALL, {"prior": "ric", "model_prior": SizeWeights([1, 1, 0] * 8)}),
    "a cap on size": ("y ~ .", SMALL, {"prior": "ric", "max_size": 22, "model_prior": "uniform"}),
    "a factor and a kept column": (
        "y ~ .",
        SMALL.assign(region=list("abcd") * 18),
        {"prior": "ric", "keep": ["Area"], "model_prior": "uniform"},
    ),
    "heredity": (
        f"y ~ ({' + '.join(NAMES[:3])})**2 + {' + '.join(NAMES[3:21])}",
        planted(200, 0, 1.0),
        {"prior": "uip", "model_prior": "uniform"},
    ),
    "weights that overflow": ("y ~ .", planted(20_000, 1, 0.3), {"prior": "uip"}),
    "correlated columns": ("y ~ .", planted(300, 2, 3.0, correlation=0.97), {"prior": "uip"}),
    "a mixture": ("y ~ .", SMALL, {}),
    "a mixture that depends on size": ("y ~ .", SMALL.iloc[1:], {"prior": "robust", "keep": ["Area"]}),
    "a Bayes factor with a kink": ("y ~ .", SMALL, {"prior": "eb-local", "model_prior": "uniform"}),
    "a mixture and many rows": ("y ~ .", planted(5000, 5, 0.2), {"prior": "zellner-siow"}),
    "a mixture and heredity": (
        f"y ~ ({' + '.join(NAMES[:3])})**2 + {' + '.join(NAMES[3:21])}",
        planted(200, 0, 1.0),
        {"model_prior": "uniform"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_results_are_those_of_double_precision(case, monkeypatch):
    formula, data, options = CASES[case]
    fit, right = gp.bma(formula, data, **options), in_double(monkeypatch, formula, data, **options)
    assert fit.log_evidence == pytest.approx(right.log_evidence, abs=1e-8)
    np.testing.assert_allclose(fit.joint_inclusion(), right.joint_inclusion(), rtol=0, atol=1e-8)
    sd = right.coefficients().sd.to_numpy()
    assert (abs(fit.coefficients()["mean"] - right.coefficients()["mean"]) <= 1e-8 * sd).all()
    sd = np.sqrt(np.diag(right.covariance()))
    assert (abs(fit.covariance() - right.covariance()) <= 1e-7 * np.outer(sd, sd)).all(axis=None)
    np.testing.assert_allclose(fit.coefficients(conditional=True), right.coefficients(conditional=True), rtol=1e-6)
    assert fit.top_models(100).terms.tolist() == right.top_models(100).terms.tolist()

    # The far tail is all in single precision: its sizes keep some digits, but not all.
    sizes, right_sizes = fit.size_distribution.to_numpy(), right.size_distribution.to_numpy()
    visible = right_sizes > 1e-50
    fitted = 0 if fit.g or case == "a criterion" else 1e-3
    assert 1e-9 < abs(sizes[visible] / right_sizes[visible] - 1).max() < 1e-6 * fit.n_obs + fitted
    assert (sizes[right_sizes == 0] == 0).all()


def test_a_term_that_is_all_but_ruled_out_keeps_its_moments(monkeypatch):
    """It is in light subtrees only, so its figures have the digits of single precision."""
    options = {"prior": "ric", "model_prior": Bernoulli({"Area": 1e-13}, others=0.3)}
    fit, right = gp.bma("y ~ .", SMALL, **options), in_double(monkeypatch, "y ~ .", SMALL, **options)
    assert right.pip["Area"] < 1e-12
    np.testing.assert_allclose(fit.coefficients(conditional=True), right.coefficients(conditional=True), rtol=1e-5)


def test_against_every_model_fitted_by_numpy():
    names, g, nu = NAMES[:22], 1000.0, len(GROWTH) - 1
    matrix, size = GROWTH[["y", *names]].corr().to_numpy()[:, :, None], np.zeros(1)
    for c in range(22, 0, -1):
        left, row = matrix[:c, :c], matrix[c, :c]
        matrix, size = np.dstack([left, left - row[:, None] * row / matrix[c, c]]), np.append(size, size + 1)
    weights = (1 + g) ** ((nu - size) / 2) * (1 + g * matrix[0, 0]) ** (-nu / 2)
    pip = [weights.reshape(2**term, 2, -1)[:, 1].sum() / weights.sum() for term in range(22)]
    fit = gp.bma("y ~ .", GROWTH[["y", *names]], prior=f"fixed({g})", model_prior="uniform")
    assert fit._posterior.weights.pilot is not None
    np.testing.assert_allclose(fit.pip, pip, rtol=0, atol=1e-9)
    assert fit.log_evidence == pytest.approx(np.log(weights.mean()), abs=1e-9)


@pytest.mark.parametrize("case", ["odd degrees of freedom", "odds by term", "heredity", "a mixture and heredity"])
def test_every_sum_when_all_subtrees_are_light_or_faint(case):
    formula, data, options = CASES[case]
    posterior = gp.bma(formula, data, **options)._posterior
    job = planning.guided(planning.make_pass([posterior.problem], 1), posterior.weights.pilot)
    chunk, top = next(cubes.chunks(job.space, 2.0**30)), job.shifts[0] + 5
    double, light, faint = (
        replace(job, limits=limits).tally(chunk)[0] for limits in ((-np.inf, -np.inf), (top, -np.inf), (top, top))
    )
    for name in ("second", "joint", "pairs", "sizes"):
        scale = abs(getattr(double, name)).max()
        assert 1e-9 < abs(getattr(light, name) - getattr(double, name)).max() / scale < 2e-5
    np.testing.assert_allclose(faint.joint, light.joint, rtol=1e-6)
    np.testing.assert_allclose(faint.sizes, light.sizes, rtol=1e-6)
    assert faint.second.any() != job.scores.closed_form


def test_a_pilot_that_misses_the_posterior_changes_nothing(monkeypatch):
    data = planted(1000, 3, 2.0)
    right = in_double(monkeypatch, "y ~ .", data, prior="uip")
    without_signal = np.arange(2000)[:, None] << 10
    monkeypatch.setattr(pilot, "look_around", lambda found, *_: pilot.ranked(found.problem, without_signal, 2000))
    monkeypatch.setattr(pilot, "_log_mass_around", lambda *_: -np.inf)
    fit = gp.bma("y ~ .", data, prior="uip")
    assert fit.log_evidence > fit._posterior.weights.pilot.log_weights[0] + 500
    np.testing.assert_allclose(fit.coefficients(), right.coefficients(), rtol=1e-9)


def test_global_empirical_bayes_finds_the_same_g(monkeypatch):
    right = in_double(monkeypatch, "y ~ .", SMALL, prior="eb-global")
    assert gp.bma("y ~ .", SMALL, prior="eb-global").g == pytest.approx(right.g, rel=1e-6)


def test_data_that_singles_cannot_hold_stay_in_double():
    data = planted(300, 4, 1.0)
    data[NAMES[1]] = data[NAMES[0]] + 1e-3 * data[NAMES[1]]
    assert gp.bma("y ~ .", data, prior="uip")._posterior.weights.pilot is None


def test_longer_lists_of_models_are_right(monkeypatch):
    fit, right = gp.bma("y ~ .", SMALL, prior="ric"), in_double(monkeypatch, "y ~ .", SMALL, prior="ric")
    for count in (900, 30_000):
        assert fit.top_models(count).terms.tolist() == right.top_models(count).terms.tolist()


@pytest.mark.parametrize("branches", [2**21, 200])
def test_draws_follow_the_posterior(branches, monkeypatch):
    monkeypatch.setattr(exact, "_MOST_BRANCHES", branches)
    posterior = gp.bma("y ~ .", SMALL, prior="ric")._posterior
    assert 0 < sum(weights.size for weights in posterior.weights.branches.values()) <= branches
    pip, draws = posterior.pip, posterior.draws()
    assert (abs(draws.pip() - pip) < 4 * np.sqrt(pip * (1 - pip) / len(draws)) + 1e-4).all()


def test_targets_past_the_end_of_a_chunk_are_drawn_again():
    posterior = gp.bma("y ~ .", SMALL, prior="ric")._posterior
    posterior.weights = posterior.weights._replace(chunks=posterior.weights.chunks * 1.2)
    pip, draws = posterior.pip, posterior.draws(5000, seed=0)
    assert len(draws) == 5000
    assert (abs(draws.pip() - pip) < 4 * np.sqrt(pip * (1 - pip) / len(draws)) + 4e-4).all()


def test_threads_slices_checkpoints_and_files_change_no_digit(tmp_path, monkeypatch):
    def run(**options):
        return gp.bma("y ~ .", SMALL, prior="ric", **options)

    def digits(fit):
        return fit.covariance().to_numpy().tobytes(), fit.pip.tolist(), fit.log_evidence

    expected, write = digits(run(threads=1)), checkpoint.Checkpoint.write

    def write_and_stop(self, tally, masses, shifts):
        write(self, tally, masses, shifts, now=True)
        if len(masses) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint.Checkpoint, "write", write_and_stop)
        run(checkpoint=tmp_path / "run")
    monkeypatch.setattr(tally, "_AT_ONCE", 2**18)
    assert digits(run(threads=3)) == expected
    assert digits(run(checkpoint=tmp_path / "run")) == digits(run(checkpoint=tmp_path / "run")) == expected
    run().save(tmp_path / "fit")
    assert digits(gp.load(tmp_path / "fit")) == expected
    with pytest.raises(gp.InputError, match="different pilot"):
        in_double(monkeypatch, "y ~ .", SMALL, prior="ric", checkpoint=tmp_path / "run")


def test_a_long_job_ends_when_its_run_is_abandoned():
    started, ended = threading.Event(), threading.Event()

    def job(endless):
        assert endless or started.wait(30)
        try:
            for _ in range(6000 * endless):
                started.set()
                running.stop_if_abandoned()
                time.sleep(0.01)
        except running.CancelledError:
            ended.set()

    results = running.Workers(threads=2).map(job, [(False,), (True,)])
    next(results)
    results.close()
    assert ended.wait(30)
