"""Formulas, expressions and the coding of factors."""

import re
import subprocess
import sys
from pathlib import Path

import formulaic
import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

from gprior import InputError
from gprior._design import from_formula

AWKWARD = Path(__file__).parent / "awkward"


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.uniform(1, 3, (120, 4)), columns=["y", "a", "b", "c"])
    return frame.assign(g=rng.choice(list("pqr"), 120), h=rng.choice(list("stuv"), 120))


def names(design):
    return [term.name for term in design.terms]


def columns(design, terms=None):
    return design.matrix(terms or names(design))[1].to_numpy()


def same_span(first, second):
    first, second = (np.column_stack([np.ones(len(matrix)), matrix]) for matrix in (first, second))
    rank = np.linalg.matrix_rank
    return rank(first, 1e-8) == rank(second, 1e-8) == rank(np.hstack([first, second]), 1e-8)


@pytest.mark.parametrize(
    "terms",
    [
        "a*b*c",
        "(a + b + c)**2 - a:b",
        "(a+b)^2",
        "a + b - a + c",
        "a:(b + c)",
        "a/b",
        "a*b - (a + b)",
        "1 + a",
    ],
)
def test_terms_are_those_of_formulaic(data, terms):
    expected = {frozenset(str(term).split(":")) for term in formulaic.Formula(terms)} - {frozenset("1")}
    assert {frozenset(name.split(":")) for name in names(from_formula(f"y ~ {terms}", data))} == expected


def test_dot(data):
    assert names(from_formula("log(y) ~ . - g", data, weights="a", absorb="h")) == ["b", "c"]
    for formula in ["y ~ .^2", "y ~ (.)**2"]:
        assert names(from_formula(formula, data[["y", "a", "b"]])) == ["a", "b", "a:b"]
    assert from_formula("y ~ 1", data).factor.shape == (1, 1)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(a + b^2 * 3)", lambda d: d.a + d.b**2 * 3),
        ("I((a + b)^2)", lambda d: (d.a + d.b) ** 2),
        ("I(-a^2)", lambda d: -(d.a**2)),
        ("np.log(`a`/b)", lambda d: np.log(d.a / d.b)),
        ("I((a > 2) & (g == 'q'))", lambda d: (d.a > 2) & (d.g == "q")),
        ("scale(sqrt(a))", lambda d: (d.a**0.5 - (d.a**0.5).mean()) / (d.a**0.5).std()),
        ("I(center(a)**2)", lambda d: (d.a - d.a.mean()) ** 2),
    ],
)
def test_expressions(data, term, expected):
    np.testing.assert_allclose(columns(from_formula(f"y ~ {term}", data))[:, 0], expected(data), atol=1e-13)


@pytest.mark.parametrize(
    "terms",
    ["poly(a, 3)", "bs(a, df=6)", "bs(a, knots=[1.5, 2], degree=2)", "cr(a, df=5)", "g*h", "g:h", "a:g",
     "g + g:h", "a*g*h", "a + a:g"],
)  # fmt: skip
def test_span_is_that_of_formulaic(data, terms):
    design = from_formula(f"y ~ {terms}", data)
    assert same_span(columns(design), formulaic.model_matrix(terms, data).to_numpy())
    assert not design.dependencies


def test_natural_spline_is_straight_beyond_its_knots(data):
    knots = np.quantile(data.a, [0, 1 / 3, 2 / 3, 1])
    spline = CubicSpline(knots, [1.0, -2.0, 0.5, 3.0], bc_type="natural")
    design = from_formula("y ~ ns(a, 3)", data.assign(y=spline(data.a)))
    slopes = np.linalg.lstsq(design.factor[:, 1:], design.factor[:, 0])[0]
    (rows,) = design.rows({"a": [10.0]})
    expected = spline(knots[-1]) + (10 - knots[-1]) * spline(knots[-1], 1)
    assert rows.offset + design.scale[0] * rows.z @ slopes == pytest.approx(expected)


def test_interaction_span_ignores_the_base_level(data):
    first = from_formula("y ~ g*h + a*g", data)
    second = from_formula("y ~ C(g, 'r')*C(h, base='u') + a*C(g, 'r')", data)
    assert second.terms[0].columns == ("C(g, 'r')[p]", "C(g, 'r')[q]")
    for one, other in zip(first.terms, second.terms, strict=True):
        assert same_span(columns(first, [one.name]), columns(second, [other.name]))


@pytest.mark.parametrize("cell", [("p", "s"), ("q", "t"), ("p", "u")])
def test_empty_cell_costs_one_column_wherever_it_is(data, cell):
    design = from_formula("y ~ g*h", data[(data.g != cell[0]) | (data.h != cell[1])])
    assert len(design.term("h:g").columns) == 5
    assert not design.dependencies
    assert "keeps 5 of its 6" in design.notes[0]


def test_parents(data):
    design = from_formula("y ~ a*b*c + I(a**2) + I(a^3) + I(a**2):b", data, keep="a")
    assert set(design.term("c:a:b").parents) == {"a", "b", "c", "a:b", "a:c", "b:c"}
    assert design.term("I(a ** 3)").parents == ("a", "I(a**2)")
    assert design.term("b:I(a**2)").parents == ("a", "b", "a:b", "I(a**2)")
    with pytest.raises(InputError, match="Did you mean 'a:b:c'"):
        design.term("a:b:cc")


def test_groups(data):
    design = from_formula("y ~ a*b + c + g", data, groups={"both": ["a", "g"]}, keep="both", keep_prior="g")
    assert names(design) == ["both", "b", "a:b", "c"]
    both = design.term("both")
    assert (both.columns, both.indices, both.role) == (("a", "g[q]", "g[r]"), (1, 2, 3), "forced")
    assert design.term("a:b").parents == ("both", "b")


def test_odd_names():
    data = pd.read_csv(AWKWARD / "odd_names.csv")
    design = from_formula("y ~ .", data)
    assert design.columns == tuple(data.columns[1:])
    assert design.intercept_name == "(Intercept)"
    design = from_formula("y ~ `a:b`*`größe, cm` + exp(lambda) + abs(`GDP per head ($)`) + `2020`", data)
    np.testing.assert_allclose(columns(design, ["exp(lambda)"])[:, 0], np.exp(data["lambda"]))
    assert from_formula("`0` ~ .", pd.DataFrame(data.to_numpy())).columns == tuple("123456")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ a^2", {}, "I(a**2)"),
        ("y ~ b + (a)**2", {}, "I(a**2)"),
        ("y ~ a - 1", {}, "intercept"),
        ("y ~ 0 + a", {}, "intercept"),
        ("y ~ a + -1", {}, "intercept"),
        ("y ~ lg(a)", {}, "Unknown function 'lg'"),
        ("y ~ print(a)", {}, "known functions"),
        ("y ~ I(a[0])", {}, "may hold only"),
        ("y ~ I(a.real)", {}, "no column 'a.real'"),
        ("y ~ aa", {}, "Did you mean 'a'"),
        ("y ~ log(a - 2)", {}, "in row"),
        ("y ~ I(log(a - 2) > 0)", {}, "undefined"),
        ("y ~ log(g)", {}, "needs numbers"),
        ("y ~ I(g == 'z')", {}, "not among"),
        ("y ~ C(g, 'z')", {}, "base level"),
        ("y ~ bs(a, dof=3)", {}, "df, knots, degree"),
        ("y ~ poly(a, 2.5)", {}, "whole number"),
        ("g ~ a", {}, "should hold numbers"),
        ("y ~ y + a", {}, "also on the right"),
        ("y ~ (a + b", {}, "brackets"),
        ("y ~ a + b)", {}, "brackets"),
        ("y ~ ) ( a", {}, "brackets"),
        ("y ~ a b", {}, "Cannot read"),
        ("y ~ a +", {}, "no term"),
        ("y ~ a | b", {}, "Unexpected"),
        ("a + b", {}, "response ~ terms"),
        ("", {}, "response ~ terms"),
        ("y ~ a", {"keep": "A"}, "Did you mean 'a'"),
        ("y ~ .", {"groups": {"one": ["a", "b"], "two": ["b"]}}, "overlap"),
        ("y ~ .", {"groups": {"one": ["z"]}}, "Unknown term 'z'"),
        ("y ~ .", {"groups": {"one": ["a", "b"]}, "keep": "a"}, "Keep the group"),
        ("y ~ a*b + c*g", {"groups": {"one": ["a", "c:g"], "two": ["c", "a:b"]}}, "Join them"),
        ("y ~ .", {"keep_prior": "G"}, "keep_prior"),
        ("y ~ .", {"missing": "omit"}, "missing"),
    ],
)
def test_refusals(data, formula, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        from_formula(formula, data, **options)


def test_enormous_formula_is_refused():
    data = pd.DataFrame(np.zeros((5, 2000))).add_prefix("x")
    with pytest.raises(InputError, match="limit is 50,000"):
        from_formula("x0 ~ .^3", data)


def test_plain_fit_loads_no_heavy_library():
    script = (
        "import sys, gprior._design as d;"
        "d.from_formula('y ~ .', {'y': [1, 3, 2, 7, 4], 'x': [1, 2, 3, 4, 6]});"
        "assert not {'formulaic', 'scipy', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
