import csv
import io
import json
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import gprior as gp
from gprior.cli import main
from gprior.search.running import Progress

FIT = "fit data.csv --response y"
SAMPLED = "fit example:uscrime --response y --prior uip"


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(7)
    frame = pd.DataFrame(random.normal(size=(50, 4)), columns=["a", "GDP 60", "c", "d"])
    frame = frame.assign(w=random.uniform(1, 2, 50), site=np.arange(50) % 5)
    frame["y"] = frame.a + 0.3 * frame.c + random.normal(size=50)
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        found = main(shlex.split(line) if isinstance(line, str) else line)
        out, err = capsys.readouterr()
        assert found == status, err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out, parse_constant=pytest.fail))

    return run


def assert_same(printed, fit):
    assert printed["pip"] == pytest.approx(fit.pip.to_dict(), abs=1e-10)
    for column in ("mean", "sd"):
        assert printed[column] == pytest.approx(fit.coefficients()[column].to_dict(), abs=1e-10)


def test_json_against_least_squares_by_hand(run, data):
    printed = run("fit data.csv --formula 'y ~ c' --prior uip --model-prior uniform --json").json()
    factor = 51**24 * (1 + 50 * (1 - data.y.corr(data.c) ** 2)) ** -24.5
    pip = factor / (1 + factor)
    assert (printed["n_obs"], printed["notes"], printed["converged"]) == (50, [], True)
    assert printed["pip"] == {"c": pytest.approx(pip)}
    assert printed["mean"]["c"] == pytest.approx(pip * 50 / 51 * np.polyfit(data.c, data.y, 1)[0])


def test_an_example_prints_its_summary(run):
    assert run("fit example:uscrime --response y").out == f"{gp.bma('y ~ .', gp.datasets.uscrime()).summary()}\n"


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ("--keep 'A, gdp  60' --keep d --keep-prior g", {"keep": ["a", "GDP 60", "d"], "keep_prior": "g"}),
        ("--groups pair=a,C --exclusive PAIR,d", {"groups": {"pair": ["a", "c"]}, "exclusive": [["pair", "d"]]}),
        ("--weights W --absorb ' site'", {"weights": "w", "absorb": "site"}),
        ("--max-size 2 --dilution 0.5 --prior 12 --threads 1 --quiet", {"max_size": 2, "dilution": 0.5, "prior": 12}),
        (
            "--probabilities c=0.9,D=0.1 --model-prior 'bernoulli(0.3)'",
            {"model_prior": gp.priors.Bernoulli({"c": 0.9, "d": 0.1}, others=0.3)},
        ),
        (
            "--method mc3 --chains 2 --iterations 5000 --burn-in 50 --time-limit 60 --seed 3 --tolerance 0.2",
            {"method": gp.MC3(2, 5000, 50), "seed": 3, "tolerance": 0.2},
        ),
        ("--method bas --bas-models 9 --tolerance 0.01", {"method": gp.BAS(models=9), "tolerance": 0.01}),
    ],
)
def test_options_mirror_the_keywords(run, data, typed, options):
    assert_same(run(f"{FIT} --json {typed}").json(), gp.bma("y ~ .", data, **options))


def test_names_in_a_formula_match_despite_case(run, data):
    typed = "Y ~ A * `gdp 60` + poly(C, degree=2) + C(Site)"
    printed = run(["fit", "data.csv", "--formula", typed, "--heredity", "none", "--json"]).json()
    assert_same(printed, gp.bma("y ~ a * `GDP 60` + poly(c, degree=2) + C(site)", data, heredity="none"))


@pytest.mark.parametrize("name", ["<script>", "R&D_%", "[/red]", "=1+1", "a`b", "log(y)", "x, y ~ z", "2020", "."])
def test_odd_responses(run, data, name):
    data.rename(columns={"y": name}).to_csv("odd.csv", index=False)
    assert_same(run(["fit", "odd.csv", "--response", name, "--json"]).json(), gp.bma("y ~ .", data))


def test_ignore_and_streamed_parquet(run, data, monkeypatch):
    monkeypatch.setattr("gprior.io._parquet.STREAMED_ABOVE_CELLS", 10)
    monkeypatch.setattr("gprior.io._parquet.BLOCK_CELLS", 100)
    data.to_parquet("data.parquet")
    fit = gp.bma("y ~ . - w - site", data)
    for file in ("data.csv", "data.parquet"):
        printed = run(f"fit {file} --response y --ignore W,site --json --save fit.npz").json()
        assert_same(printed, fit)
        assert "'site', 'w'" in printed["notes"][0]
        predicted = pd.read_csv(io.StringIO(run(f"predict fit.npz {file} --copy site").out))
        assert predicted["mean"].tolist() == pytest.approx(fit.predict(data).tolist())
        assert predicted["site"].tolist() == data.site.tolist()


@pytest.mark.parametrize(("name", "row"), [("t.csv", 9), ("t.xlsx", 9), ("t.dta", 6), ("t.parquet", 6)])
def test_a_bad_cell_is_named_by_its_row_in_the_file(run, data, name, row, monkeypatch):
    monkeypatch.setattr("gprior.io._parquet.STREAMED_ABOVE_CELLS", 10)
    monkeypatch.setattr("gprior.io._parquet.BLOCK_CELLS", 12)
    table = data[["y", "a", "w"]].copy()
    table.loc[5, "w"] = -1.0
    Path("t.csv").write_text("A title\n\n" + table.to_csv(index=False))
    table.to_excel("t.xlsx", index=False, startrow=2)
    table.to_stata("t.dta", write_index=False)
    table.to_parquet("t.parquet")
    assert f"is -1 in row {row}." in run(f"fit {name} --response y --weights w", status=2).err


def test_reading_options(run, data):
    lines = data.mask(data == data.a[0], -999).to_csv(sep="#", decimal=",", index=False).splitlines()
    Path("odd.txt").write_text("\n".join(["Ťitle", lines[0], "kg" + "#kg" * 6, *lines[1:]]), encoding="cp1250")
    options = "--separator '#' --decimal , --encoding cp1250 --header-row 2 --skip-rows 3,5 --last-row 43"
    printed = run(f"fit odd.txt --response y --json {options} --missing-values -999,NA").json()
    assert_same(printed, gp.bma("y ~ .", data[2:40]))
    with pd.ExcelWriter("two.xlsx") as book:
        data.to_excel(book, sheet_name="all", index=False)
        data[:30].to_excel(book, sheet_name="some", index=False)
    assert run("fit two.xlsx --response y --sheet 2 --json").json()["n_obs"] == 30
    data[["y", "site"]].to_stata("data.dta", write_index=False, value_labels={"site": dict(enumerate("pqrst"))})
    assert len(run("fit data.dta --response y --value-labels codes --json").json()["mean"]) == 2


def test_files_are_written_and_written_again_from_the_saved_fit(run):
    first = run(f"{FIT} --save fit --table t.csv --table models=m.tex --plot inclusion=i.png --report r.html")
    assert pd.read_csv("t.csv").shape[0] == 7
    assert r"\toprule" in Path("m.tex").read_text()
    assert Path("i.png").read_bytes().startswith(b"\x89PNG")
    assert "gprior fit data.csv --response y" in Path("r.html").read_text()
    assert run("report fit again.html --no-sensitivity --table again.csv").out == first.out
    assert Path("again.csv").read_text() == Path("t.csv").read_text()
    assert "GDP 60" in Path("again.html").read_text()


def test_one_failed_output_does_not_cost_the_others(run):
    refused = run(f"{FIT} --table diagnostics=d.md --table t.md", 2)
    assert ("exact" in refused.err, "GDP 60" in refused.out, Path("t.md").exists()) == (True, True, True)


def test_predictions_keep_text_as_text(run, data, monkeypatch):
    monkeypatch.setattr("gprior.cli._predictions._ROWS_AT_ONCE", 2)
    run(f"{FIT} --save fit.npz")
    new = data[:3].assign(**{"@id": ["=1+1", "-é", "plain"]})
    new.rename(columns={"a": "A"}).to_csv("new.csv", index=False)
    run("predict fit.npz new.csv --copy @id --level 0.5 --kind mean --model A,c --output out.csv")
    rows = list(csv.reader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    assert [row[:2] for row in rows] == [["row", "'@id"], ["1", "'=1+1"], ["2", "'-é"], ["3", "plain"]]
    expected = gp.bma("y ~ .", data).predict_interval(new, level=0.5, kind="mean", model=["a", "c"])
    assert np.array([row[2:] for row in rows[1:]], float) == pytest.approx(expected.to_numpy())
    assert run("predict fit.npz new.csv --json --model best").json()["n_obs"] == 3


def test_compare(run, data):
    printed = run("compare data.csv --response y --prior 'uip,beta(1, 2)' --prior bic --json").json()
    assert list(printed["pip"]) == ["uip", "beta(1, 2)", "bic"]
    assert printed["pip"]["uip"] == pytest.approx(gp.bma("y ~ .", data, prior="uip").pip.to_dict())
    assert printed["bayes_factor"]["bic"] is None
    crossed = "compare data.csv --response y --prior uip,ric --model-prior uniform,beta-binomial"
    assert run(f"{crossed} --json").json()["pip"]["beta-binomial"]["uip"] == pytest.approx(printed["pip"]["uip"])
    assert "ric" in run(f"{crossed} --table t.md").out


def test_validate(run, data):
    printed = run("validate data.csv --response y --prior uip --splits 3 --test-size 5 --json").json()
    expected = gp.validate("y ~ .", data, ["uip"], splits=3, test_size=5)
    assert printed["scores"]["uip"]["average"] == pytest.approx(expected.scores["average"].tolist())
    assert "uip" in run("validate data.csv --response y --prior uip --folds 2 --table t.txt").out


def test_an_unconverged_fit_exits_3_and_can_be_resumed(run):
    assert "converged" in run(f"{SAMPLED} --iterations 32 --save short.npz", 3).out[:300].lower()
    assert run("report short.npz --json", 3).json()["converged"] is False
    assert "NOT CONVERGED" in run("predict short.npz example:uscrime", 3).err
    printed = run("resume short.npz --tolerance 0.005 --save long.npz --json").json()
    assert printed["pip"] == pytest.approx(run(f"{SAMPLED} --json").json()["pip"], abs=0.02)
    assert gp.load("long.npz").converged


def test_ctrl_c(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "show", interrupt)
    assert run(f"{SAMPLED} --method gibbs --json", 3).json()["converged"] is False
    stopped = run(f"{SAMPLED} --save fit.npz", 130)
    assert (stopped.out, stopped.err, Path("fit.npz").exists()) == ("", "", False)


def test_checkpoint(run):
    assert run(f"{FIT} --checkpoint work.npz").out == run(f"{FIT} --checkpoint work.npz").out
    assert "different prior" in run(f"{FIT} --checkpoint work.npz --prior uip", 2).err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fot", "fot"),
        ("fit", "FILE"),
        ("fit data.csv", "--response"),
        (f"{FIT} --formula y~a", "either"),
        (f"{FIT} --reponse z", "--reponse"),
        (f"{FIT} --seed one", "--seed"),
        (f"{FIT} --method gibs", "gibbs"),
        (f"{FIT} --method exact --chains 2", "--chains is for a sampler"),
        (f"{FIT} --bas-models 3", "--method bas"),
        (f"{FIT} --prior hyperg", "Did you mean 'hyper-g'"),
        (f"{FIT} --tolerance -1", "tolerance"),
        (f"{FIT} --keep a c", "Did not expect 'c'"),
        (f"{FIT} --keep z", "'z'"),
        (f"{FIT} --ignore y", "is the response"),
        (f"{FIT} --groups a,c", "NAME=TERMS"),
        (f"{FIT} --probabilities a", "TERM=P"),
        (f"{FIT} --probabilities a=0.5 --model-prior uniform", "bernoulli"),
        (f"{FIT} --skip-rows two", "'two'"),
        ("fit data.csv --response 'z\x1b[2J'", "no column 'z\\x1b"),
        ("fit nothing.csv --response y", "nothing.csv"),
        ("fit example:grwth --response y", "'growth'"),
        ("fit example:growth --response y --sheet 1", "--sheet is for a file"),
        ("validate data.csv --response y --folds 2 --splits 3", "--folds"),
        ("predict data.csv data.csv", "not a saved gprior fit"),
    ],
)
def test_bad_input_gets_one_line(run, line, cause):
    refused = run(line, 2)
    assert (refused.out, refused.err.count("\n")) == ("", 1)
    assert cause in refused.err


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ("--table data.csv", "overwrite the input"),
        ("--table soft.csv", "overwrite the input"),
        ("--save hard.csv", "overwrite the input"),
        ("--checkpoint ./data.csv", "overwrite the input"),
        ("--table t.html --report folder/../t.html", "same file"),
        ("--report nowhere/r.html", "folder does not exist"),
        ("--save folder", "is a folder"),
        (f"--save {'x' * 300}", "too long"),
        ("--table t.docx", ".xlsx"),
        ("--report r.pdf", ".html"),
        ("--plot inclusion=i.txt", ".pdf"),
        ("--plot i.png", "KIND=FILE"),
        ("--plot inclusoin=i.png", "Did you mean 'inclusion'"),
        ("--table modls=t.csv", "Did you mean 'models'"),
    ],
)
def test_outputs_are_checked_before_the_fit(run, monkeypatch, outputs, cause):
    monkeypatch.setattr("gprior.api.bma", pytest.fail)
    Path("folder").mkdir()
    Path("soft.csv").symlink_to("data.csv")
    Path("hard.csv").hardlink_to("data.csv")
    assert cause in run(f"{FIT} {outputs}", 2).err


def test_a_cluster_gives_the_same_digits(run, monkeypatch):
    from distributed import LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://", "processes": False}
    with LocalCluster(n_workers=0, threads_per_worker=1, **settings) as cluster:
        with monkeypatch.context() as patch:
            patch.setattr("gprior.cli._cluster.PATIENCE", 1)
            assert "no workers" in run(f"{FIT} --scheduler {cluster.scheduler_address}", 2).err
        cluster.scale(1)
        assert run(f"{FIT} --json --scheduler {cluster.scheduler_address}").out == run(f"{FIT} --json").out
        assert cluster.scheduler.n_tasks > 0


def test_an_unreachable_scheduler_and_a_missing_extra(run, monkeypatch):
    monkeypatch.setattr("gprior.cli._cluster.PATIENCE", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        line = f"{FIT} --scheduler tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert "Cannot reach a Dask scheduler" in run(line, 2).err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "pip install '.[dask]'" in run(line, 2).err


def test_every_prior_is_listed_and_every_help_has_examples(run):
    listing = run("priors").out
    for text in ("hyper-g/n(a=3)", "beta(b, c)", "unit information", "beta-binomial(mean_size)"):
        assert text in listing
    for command in ("", "fit", "compare", "validate", "predict", "report", "resume"):
        assert "For example:" in run(f"{command} --help").out


def process(line, *flags, **options):
    command = [sys.executable, *flags, "-m", "gprior", *shlex.split(line)]
    return subprocess.run(command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options)


@pytest.mark.parametrize(
    ("line", "absent"),
    [
        ("--help", "numpy pandas numba"),
        ("priors", "pandas numba"),
        (FIT, "scipy.stats sklearn matplotlib jinja2 statsmodels distributed"),
    ],
)
def test_start_up_imports(line, absent):
    done = process(line, "-X", "importtime")
    imported = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert (done.returncode, "cyclopts" in imported, imported & set(absent.split())) == (0, True, set())


def test_a_closed_pipe_is_quiet_and_files_are_still_written():
    reader, writer = os.pipe()
    os.close(reader)
    done = process(f"{FIT} --table t.csv", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr, Path("t.csv").exists()) == (0, "", True)


def test_a_terminal_that_cannot_encode_a_name(data, monkeypatch):
    data.rename(columns={"a": "成長"}).to_csv("data.csv", index=False)
    terminal = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    monkeypatch.setattr(sys, "stdout", terminal)
    assert main(FIT.split()) == 0
    assert rb"\u6210\u9577" in terminal.buffer.getvalue()
