import html
import json
import os
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from test_display_tables import NAMES

import gprior as gp
from gprior.priors import GPrior
from gprior.priors.parse import catalogue
from gprior.reporting import _call, _report, printable
from gprior.reporting._sources import OF_PRIOR, Bibliography

QUIET_CHROMIUM = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]  # fmt: skip


class Browser:
    """Chromium's DevTools protocol over a pipe: JSON messages that end in a null byte."""

    def __init__(self, process):
        self._process, self._buffer, self._sent, self._session, self.events = process, b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._buffer:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium stopped"
            self._buffer += chunk
        message, _, self._buffer = self._buffer.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **parameters):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != self._sent:
            pass
        return reply["result"]

    def evaluate(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"]["value"]

    def _seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path):
        """What the page requested besides itself and its inline data, and what reached the console."""
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while self.evaluate("location.href + document.readyState") != f"{path.as_uri()}complete":
            pass
        urls = [seen["request"]["url"] for seen in self._seen("Network.requestWillBeSent")]
        kinds = ("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
        requests = [url for url in urls if url != path.as_uri() and not url.startswith("data:")]
        return requests, [seen for kind in kinds for seen in self._seen(kind)]


@contextmanager
def chromium(profile):
    if not (shutil.which("chromium") and shutil.which("sh")):
        pytest.skip("needs chromium")
    flags = [*QUIET_CHROMIUM, "--remote-debugging-pipe", f"--user-data-dir={profile}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    # Chromium reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        watchdog = threading.Timer(90, process.kill)
        watchdog.start()
        try:
            yield Browser(process)
        finally:
            watchdog.cancel()
            process.terminate()


@pytest.fixture
def local_url():
    """A server of the test's own, which refuses everything."""
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/pixel.png"
        server.shutdown()


@pytest.fixture
def without_pictures(monkeypatch):
    monkeypatch.setattr(_report, "_pictures", lambda *_, **__: [])


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(rng.normal(size=(50, 5)), columns=list("abcde"))
    frame = frame.assign(w=rng.uniform(1, 2, 50), unit=np.tile(list("pqrst"), 10))
    return frame.assign(y=frame["a"] - frame["b"] + rng.normal(size=50))


def text_of(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page.partition("</head>")[2]))


def test_the_report_opens_in_a_browser_with_no_error_and_no_request(tmp_path, local_url):
    X = np.random.default_rng(1).normal(size=(40, len(NAMES) + 1))
    response = pd.Series(X[:, 0] + X[:, 1], name="</title><script>console.error(1)</script>")
    fit = gp.bma_xy(X[:, 1:], response, names=NAMES)
    fit.notes.append(f'<img src="{local_url}">')
    fit.to_html(tmp_path / "report.html")
    (tmp_path / "control.html").write_text(f'<img src="{local_url}"><script>console.error("seen")</script>')
    with chromium(tmp_path / "profile") as browser:
        assert browser.open(tmp_path / "report.html") == ([], [])
        widths = browser.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == 9 and all(widths)
        assert browser.evaluate("document.scripts.length") == 0
        shown = browser.evaluate("document.body.innerText")
        assert all(printable(name) in shown for name in [*NAMES, response.name, fit.notes[-1]])

        requests, console = browser.open(tmp_path / "control.html")
        assert requests == [local_url] and "seen" in json.dumps(console)


def test_findings_come_first_and_sources_match_citations(data, without_pictures):
    text = text_of(gp.bma("y ~ a + b + c", data).to_html())
    assert re.search(r"Strong evidence \(PIP at least 0.95\): [ab] \(\S+\) and [ab] \(\S+\)\.", text)
    assert "b: negative, −" in text and text.index("Strong evidence") < text.index("Table 1.")
    assert "benchmark(0.01)" in text and "enumerated all 8 models" in text
    assert "(Liang et al. 2008)" in text and "Berger, J. O. (2008). Mixtures of g priors" in text
    assert "Gibbs" not in text


def test_each_named_prior_has_its_source():
    assert catalogue(GPrior).keys() >= OF_PRIOR.keys() >= {"uip", "robust", "hyper-g/n", "intrinsic"}
    sources = Bibliography()
    sources.cite(*OF_PRIOR.values())
    assert len(sources.entries()) == len(set(OF_PRIOR.values()))


@pytest.mark.parametrize(
    "options",
    [
        {"keep": "c", "keep_prior": "g", "weights": "w", "absorb": "unit", "prior": 30, "max_size": 3},
        {"groups": {"it's": ["d", "e"]}, "model_prior": {"a": 0.2}, "heredity": "weak", "dilution": 0.5},
        {"exclusive": ["c", "d"], "method": gp.MC3(chains=2, iterations=2000), "seed": 4},
    ],
)
def test_the_printed_call_reproduces_the_fit(data, options):
    fit, scope = gp.bma("y ~ a * b + c + d + e", data, **options), {"data": data}
    exec(_call.of_fit(fit), scope)
    pd.testing.assert_frame_equal(scope["fit"].coefficients(), fit.coefficients(), check_exact=True)


def test_the_report_of_a_comparison(data, without_pictures):
    comparison = gp.compare_priors("y ~ a + c", data, ["bic", 30], model_prior=["uniform", "bernoulli(0.2)"])
    page, scope = comparison.to_html(), {"data": data}
    exec(html.unescape(re.search("<code>(.*)</code>", page, re.S)[1]), scope)
    np.testing.assert_array_equal(scope["comparison"].pip, comparison.pip)
    assert "g = 30, bernoulli(0.2)" in text_of(page)


def test_the_report_of_a_loaded_fit_that_did_not_converge(data, tmp_path, without_pictures):
    gp.bma("y ~ a + c + d", data, method=gp.Gibbs(iterations=32), tolerance=1e-9).save(tmp_path / "fit.npz")
    text = text_of(gp.load(tmp_path / "fit.npz").to_html(call="gprior fit <data>.csv", sensitivity=False))
    assert text.index("NOT CONVERGED") < text.index("Findings")
    assert "The sampler did not converge." in text and "gprior fit <data>.csv" in text


def test_sensitivity_that_cannot_be_checked_is_skipped_with_the_reason(data, without_pictures):
    perfect = gp.bma("y ~ a + b + c", data.assign(y=data["a"] + data["b"]), prior="uip")
    assert re.search("could not be checked. The columns .* perfectly", text_of(perfect.to_html()))


def test_a_prior_that_the_data_reject_is_named_among_the_findings(data, without_pictures):
    doubt = "The data speak against the prior"
    assert doubt in gp.bma("y ~ a + b + c", data, prior=0.01).to_html()
    assert doubt not in gp.bma("y ~ a + b + c", data, prior="uip").to_html()
