import io
import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from test_display_tables import NAMES

import gprior as gp
from gprior import reporting


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(60, 4)), columns=list("abcd"))
    frame["f"] = np.tile(list("uvw"), 20)
    return frame.assign(y=2 * frame["a"] - 0.35 * frame["b"] + 1.5 * (frame["f"] == "v") + rng.normal(size=60))


@pytest.fixture(scope="module")
def fit(data):
    return gp.bma("y ~ .", data, prior="uip")


@pytest.fixture(scope="module")
def unconverged(data):
    return gp.bma("y ~ .", data, method=gp.Gibbs(iterations=32), tolerance=1e-9)


@pytest.fixture(scope="module")
def comparison():
    return gp.compare_priors("y ~ .", gp.datasets.uscrime())


@pytest.fixture(scope="module")
def validation(data):
    return gp.validate("y ~ .", data, priors=["uip", 100], splits=3)


def blank():
    return Figure().add_subplot()


def row(text, label):
    return next(line.split()[1:] for line in text.splitlines() if line.split()[:1] == [label])


def test_summary_prints_the_fit(fit):
    text = fit.summary().to_text(100)
    assert "exact, over all 32 models" in text and "uip, so g = 60" in text
    pip, (mean, sd) = fit.pip["b"], fit.coefficients().loc["b", ["mean", "sd"]]
    assert list(map(float, row(text, "b"))) == pytest.approx([pip, 0.5, pip / (1 - pip), mean, sd], rel=6e-3)
    labels = [line[:6].rstrip() for line in text.splitlines()]
    assert labels[labels.index("f") :][:3] == ["f", "  f[v]", "  f[w]"]


def test_a_run_that_stopped_short_says_so_first_and_everywhere(unconverged):
    assert str(unconverged.summary()).startswith("NOT CONVERGED")
    assert "tolerance of 1e-09" in unconverged.summary().to_text(500).splitlines()[0]
    assert "Not converged" in unconverged.table().to_latex()
    assert "Not converged" in gp.side_by_side({"A": unconverged}).to_markdown()
    assert "Not converged" in unconverged.plot.size(blank()).texts[-1].get_text()


def test_a_wide_fit_shows_its_leading_terms():
    X = np.random.default_rng(0).normal(size=(40, 300))
    wide = gp.bma_xy(X, 3 * X[:, 250] + X[:, 0] * X[:, 1], method="gibbs", tolerance=0.05, prior="ric")
    text = wide.summary().to_text(100)
    assert "Not shown: 270 of the 300 terms" in text and row(text, "x250")
    assert len(wide.table("inclusion").frame) == 300
    assert wide.plot.inclusion(blank()).get_yticklabels()[0].get_text() == "x250"
    assert wide.plot.inclusion(blank(), top=300).texts[0].xy == (251, wide.pip["x250"])


def test_a_text_summary_imports_no_heavy_library_and_a_plot_no_pyplot():
    script = (
        "import sys, gprior as gp\n"
        "fit = gp.bma('y ~ M + Ed', gp.datasets.uscrime(), prior='uip')\n"
        "str(fit.summary())\n"
        "assert not {'matplotlib', 'jinja2', 'rich', 'scipy.stats'} & set(sys.modules)\n"
        "fit.plot.render('inclusion', 'svg')\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_sixteen_priors_fit_a_terminal(comparison):
    text = comparison.summary().to_text(80)
    assert max(map(len, text.splitlines())) <= 80
    assert row(text, "NW") == [f"{100 * pip:.0f}" for pip in comparison.pip.loc["NW"]]
    assert "depending on the prior: Po2 (0.45 to 0.57)" in comparison.summary().to_text(500)


def test_validation_summary(validation):
    scores = validation.scores.loc["uip"].mean()
    assert list(map(float, row(str(validation.summary()), "uip")[:4])) == pytest.approx(scores, abs=5e-4)


def test_every_table_renders(unconverged, comparison, validation, tmp_path):
    for family, result in {"fit": unconverged, "comparison": comparison, "validation": validation}.items():
        for kind in reporting.TABLE_KINDS[family]:
            table = result.table(kind)
            table.save(tmp_path / "table.xlsx")
            assert len(pd.read_csv(io.StringIO(table.to_csv()))) == len(table.frame)
            for text in (table.to_text(), table.to_html(), table.to_markdown(), table.to_latex()):
                assert "nan" not in text


def test_side_by_side_leaves_blanks_for_absent_terms(fit, data):
    other = gp.bma("y ~ b + a", data)
    frame = gp.side_by_side({"All": fit, "Two": other}).frame
    assert frame.loc["b", ("Two", "mean")] == other.coefficients().loc["b", "mean"]
    assert frame.loc["f[w]", ("All", "sd")] == fit.coefficients().loc["f[w]", "sd"]
    assert frame.loc["f", ("All", "pip")] == fit.pip["f"]
    assert frame.loc[["c", "f", "f[v]"], "Two"].isna().all(axis=None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.table("inclusoin"), "Did you mean 'inclusion'"),
        (lambda fit: fit.table(top=0), "top must be"),
        (lambda fit: fit.table(terms=["zz"]), "Unknown term 'zz'"),
        (lambda fit: fit.plot.save("inclusion", "plot.bmp"), r"\.png"),
        (lambda fit: fit.plot.render("convergence", "png"), "exact"),
        (lambda fit: gp.side_by_side([fit]), "by label"),
        (lambda fit: fit.to_html(sensitivity="yes"), "sensitivity must be"),
    ],
)
def test_bad_requests(fit, call, message):
    with pytest.raises(gp.InputError, match=message):
        call(fit)


def test_plots_draw_the_results(fit):
    ranked = fit.pip.sort_values(ascending=False)
    assert [bar.get_width() for bar in fit.plot.inclusion(blank()).patches] == list(ranked)
    assert [bar.get_height() for bar in fit.plot.size(blank()).patches] == list(fit.size_distribution)
    mesh = fit.plot.models(blank(), count=3, terms=["a", "b", "f"]).collections[0]
    best = fit.top_models(3)
    assert mesh.get_array().tolist() == [[1] * 3, [-("b" in terms) for terms in best["terms"]], [2] * 3]
    np.testing.assert_allclose(np.diff(mesh.get_coordinates()[0, :, 0]), best["prob"])
    means = fit.plot.coefficients(blank(), terms=["a"]).lines[1].get_xdata()
    np.testing.assert_allclose(means, fit.coefficients(standardized=True).loc["a", "mean"])


def test_every_plot_draws_and_leaves_the_settings_alone(unconverged, comparison, validation, tmp_path):
    before = dict(matplotlib.rcParams)
    for result in (unconverged, comparison, validation):
        for kind in result.plot.kinds:
            ax = blank()
            assert getattr(result.plot, kind)(ax=ax) is ax and ax.has_data()
    validation.plot.save("scores", tmp_path / "scores.pdf")
    assert b"/Type3" not in (tmp_path / "scores.pdf").read_bytes()
    assert dict(matplotlib.rcParams) == before


@pytest.mark.filterwarnings("error")
def test_names_in_plots_are_not_mathematics():
    X = np.random.default_rng(1).normal(size=(30, len(NAMES) + 1))
    fit = gp.bma_xy(X[:, 1:], pd.Series(X[:, 0] + X[:, 3], name="$y^$"), names=NAMES, prior="uip")
    ax = fit.plot.inclusion(blank())
    assert {*NAMES[:7], "two\\nlines"} <= {label.get_text() for label in ax.get_yticklabels()}
    for kind in ("inclusion", "density", "jointness", "residuals"):
        assert b"<script" not in fit.plot.render(kind, "svg")
