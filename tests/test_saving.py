import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import gprior as gp
from gprior import priors
from gprior.priors.on_models import LogPrior
from gprior.saving import _archive

SAVED = Path(__file__).parent / "saved"


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(4)
    frame = pd.DataFrame(random.normal(size=(60, 5)), columns=list("abcde"))
    frame = frame.assign(w=random.uniform(0.5, 2, 60), kind=random.choice(list("pqr"), 60), site=np.arange(60) % 6)
    return frame.assign(y=frame.a + 0.3 * frame.b + 0.5 * (frame.kind == "q") + random.normal(size=60))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.npz"


def again(fit, path):
    fit.save(path)
    return gp.load(path)


PLAIN = "y ~ a + b + c + d + e"
CASES = {
    "transforms": ("y ~ a * kind + bs(b, df=4) + scale(c) + I(d**2)", {}),
    "weights and effects": (PLAIN, {"weights": "w", "absorb": "site", "keep": "e"}),
    "rules": (PLAIN, {"exclusive": [["b", "c"]], "groups": {"de": ["d", "e"]}, "max_size": 2, "dilution": 0.5}),
    "shrunk keep": (PLAIN, {"keep": "b", "keep_prior": "g", "prior": 7.5, "model_prior": [1, 2, 3]}),
    "eb-global": (PLAIN, {"prior": "eb-global", "model_prior": "beta-binomial(a=2, b=3)"}),
    "by term": (PLAIN, {"prior": "bic", "model_prior": priors.Bernoulli({"c": 0.9}, others=0.2)}),
    "in order": (PLAIN, {"prior": "robust", "model_prior": priors.Bernoulli([0.1, 0.2, 0.3, 0.4, 0.5])}),
    "gibbs": (PLAIN, {"method": gp.Gibbs(iterations=300, time_limit=float("inf"))}),
    "mc3": (PLAIN, {"method": gp.MC3(iterations=3000), "seed": np.int64(3)}),
    "bas": (PLAIN, {"method": gp.BAS(iterations=300, models=10)}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_loaded_fit_gives_the_same_digits(case, data, path):
    formula, options = CASES[case]
    fit = gp.bma(formula, data, **options)
    loaded = again(fit, path)
    for name in ("notes", "prior", "model_prior", "g", "method", "converged", "log_evidence", "n_obs"):
        assert getattr(loaded, name) == getattr(fit, name)
    assert str(loaded.summary()) == str(fit.summary())
    for name in ("inclusion", "coefficients", "top_models", "joint_inclusion", "intervals"):
        assert_frame_equal(getattr(loaded, name)(), getattr(fit, name)(), check_exact=True)
    assert_frame_equal(loaded.predict_interval(data[:5]), fit.predict_interval(data[:5]), check_exact=True)
    assert_series_equal(loaded.residuals(), fit.residuals(), check_index_type=False)
    if not fit.is_exact:
        further = [each.resume(iterations=500) for each in (again(loaded, path), fit)]
        assert_frame_equal(further[0].inclusion(), further[1].inclusion(), check_exact=True)
        assert not further[0].pip.equals(fit.pip)


def test_more_columns_than_rows(path):
    random = np.random.default_rng(0)
    X = random.normal(size=(20, 130))
    fit = gp.bma_xy(X, 3 * X[:, 128] + random.normal(size=20), prior="ric", method=gp.Gibbs(iterations=64))
    assert_series_equal(again(fit, path).predict(X[:3]), fit.predict(X[:3]), check_exact=True)


def test_a_fit_from_a_comparison(data, path):
    for fit in gp.compare_priors(PLAIN, data, ["uip", "horseshoe", "forte"]).fits.values():
        assert_frame_equal(again(fit, path).coefficients(), fit.coefficients(), atol=1e-7)


class BySize(priors.BetaShrinkage):
    model_specific = True

    def shapes(self, k, setting):
        return 1.0 + k, 0.5


class Shifted(priors.Intrinsic):
    pass


class Root(priors.PointPrior):
    def value(self, setting):
        return setting.n**0.5


class Harsh(priors.Criterion):
    def penalty(self, setting):
        return 3.0


@dataclass(frozen=True)
class Halving(priors.ModelPrior):
    def log_prior(self, terms):
        return LogPrior.of(len(terms.names), by_included=-np.log(2) * np.arange(len(terms.names) + 1.0) ** 2)


OWN = {
    "heavy tail": priors.Custom(lambda g: -1.01 * np.log1p(g)),
    "inverse gamma": priors.Custom(lambda g: -1.5 * np.log(g) - 30 / g, label="mine"),
    "log-normal": priors.Custom(lambda g: -np.log(g) - 50 * (np.log(g) - 3) ** 2),
    "exponential": priors.Custom(lambda g: -g / 40),
    "truncated": priors.Custom(lambda g: -np.log(g), lower=2, upper=500),
    "jump and kink": priors.Custom(lambda g: np.where(g < 77, -np.abs(g - 20) / 30, -np.inf)),
    "by size": BySize(),
    "support by size": Shifted(),
    "point": Root(),
    "criterion": Harsh(),
}


@pytest.mark.parametrize("name", OWN)
def test_a_users_prior_survives_as_numbers(name, data, path):
    fit = gp.bma(PLAIN, data, prior=OWN[name], model_prior=Halving())
    loaded = again(again(fit, path), path)
    assert (loaded.prior, loaded.model_prior, loaded.g) == (fit.prior, fit.model_prior, fit.g)
    assert_frame_equal(loaded.top_models(32), fit.top_models(32), rtol=0, atol=1e-8)
    assert_frame_equal(loaded.hyperparameters(), fit.hyperparameters(), rtol=1e-5)
    # A new enumeration goes through the kernels' tables of the restored density.
    anew = gp.bma(PLAIN, data, prior=loaded._specification.prior, model_prior=loaded._specification.model_prior)
    assert_frame_equal(anew.coefficients(), fit.coefficients(), rtol=0, atol=1e-8)


def test_chains_go_on_under_a_users_density(data, path):
    fit = gp.bma(PLAIN, data, prior=OWN["inverse gamma"], method=gp.MC3(iterations=2000))
    further = again(fit, path).resume(tolerance=0.004)
    assert further.converged
    assert_series_equal(further.pip, gp.bma(PLAIN, data, prior="zellner-siow").pip, atol=0.02)


@pytest.mark.parametrize("name", ["exact_v1", "sampled_v1"])
def test_files_of_version_1_still_load(name):
    fit, expected = gp.load(SAVED / f"{name}.npz"), json.loads((SAVED / f"{name}.json").read_text())
    assert fit.pip.to_dict() == pytest.approx(expected["pip"], abs=1e-12)
    for column, values in expected["coefficients"].items():
        assert fit.coefficients()[column].to_dict() == pytest.approx(values, abs=1e-8)
    assert fit.predict(pd.DataFrame(expected["new"])).tolist() == pytest.approx(expected["predictions"], abs=1e-8)
    assert fit.is_exact or fit.resume(tolerance=0.005).converged


def test_the_path_is_used_as_given(tmp_path):
    gp.load(SAVED / "exact_v1.npz").save(tmp_path / "fit.bma")
    assert [path.name for path in tmp_path.iterdir()] == ["fit.bma"]


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    def fill_the_disk(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    fit = gp.load(SAVED / "exact_v1.npz")
    fit.save(path)
    before = path.read_bytes()
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(gp.InputError, match="No space left"):
        fit.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def rewritten(name, path, change):
    arrays = dict(np.load(SAVED / f"{name}_v1.npz"))
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return path


def test_missing_foreign_and_newer_files(path):
    def refused(cause):
        with pytest.raises(gp.InputError, match=cause):
            gp.load(path)

    refused("No such file")
    path.write_bytes(b"")
    refused("not a saved gprior fit: it is empty")
    path.write_text("y,x\n1,2\n")
    refused("not a saved gprior fit")
    np.savez(path, x=[1, 2])
    refused("not a saved gprior fit")
    np.savez(path, header=[1.5, 2])
    refused("another program's")
    rewritten("exact", path, lambda header, _: header.update(version=2))
    refused("newer gprior.*version 2")
    rewritten("exact", path, lambda _, arrays: arrays.update({"posterior.sizes": np.array([{}], object)}))
    refused("allow_pickle=False")


def test_truncation_and_flipped_bits_never_change_a_result(path):
    fit = gp.load(SAVED / "sampled_v1.npz")
    fit.save(path)
    whole = path.read_bytes()
    for place in np.random.default_rng(0).integers(2, len(whole), 40):
        path.write_bytes(whole[:place])
        with pytest.raises(gp.InputError, match="truncated or damaged"):
            gp.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            loaded = gp.load(path)
        except gp.InputError:
            continue
        assert_frame_equal(loaded.coefficients(), fit.coefficients(), check_exact=True)


def test_an_enormous_expansion_is_refused(path, monkeypatch):
    monkeypatch.setattr(_archive, "FREELY_EXPANDED_BYTES", 10**6)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.npy", bytes(5 * 10**6))
    with pytest.raises(gp.InputError, match="expands to 5 MB"):
        gp.load(path)


@pytest.mark.parametrize("name", ["exact", "sampled"])
def test_every_array_of_the_posterior_is_checked(name, path):
    keys = [key for key in np.load(SAVED / f"{name}_v1.npz") if key.startswith(("posterior.", "design.reduced."))]
    for key in keys:
        for spoil in (lambda array: np.zeros_like(array, np.float32), lambda array: array[None]):
            rewritten(name, path, lambda _, arrays: arrays.update({key: spoil(arrays[key])}))  # noqa: B023
            with pytest.raises(gp.InputError, match="is damaged"):
                gp.load(path)


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        ("posterior.state_words", 1 << 20, "state_words"),
        ("posterior.known", -1, "known"),
        ("posterior.done", 10**6, "inclusion"),
        ("posterior.thin", 0, "thin"),
        ("design.reduced.factor", np.nan, "factor"),
        ("posterior/reach", [1000, 0.5], "reach"),
        ("posterior/reach", [0, 0.5], "state_words"),
        ("posterior/jumps", [[[0, 99]], [0], 0.5], "jumps"),
        ("posterior/jumps", [[[0, 1]], [1], 0.5], "jumps"),
        ("posterior/settings", {"chains": 3}, "state_words"),
        ("design/reduced/n_obs", 2, "n_obs"),
        ("design/plan/response", ["y", ["apply", "load", ["column", "y"]]], "load"),
        ("prior/text", "print(1)", "Unknown prior"),
        ("fit/notes", 3, "notes"),
    ],
)
def test_values_out_of_range_are_refused(place, value, cause, path):
    def change(header, arrays):
        if place in arrays:
            arrays[place] = np.full_like(arrays[place], value)
            return
        *outer, last = ["parts", *place.split("/")]
        for key in outer:
            header = header[key]
        header[last] = value

    with pytest.raises(gp.InputError, match=f"is damaged.*{cause}"):
        gp.load(rewritten("sampled", path, change))
