"""Threads, executors, checkpoints and interruptions change no digit."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import distributed
import numpy as np
import pytest

import gprior as gp
from gprior.search import running, tally

DATA = gp.datasets.growth().iloc[:, :27]


def digits(fit):
    return fit.covariance().to_numpy().tobytes(), fit.pip.tolist(), fit.log_evidence, fit.top_models(50).to_dict()


@pytest.fixture(scope="module")
def expected():
    return digits(gp.bma("y ~ .", DATA, threads=1))


def test_threads_and_processes(expected):
    assert digits(gp.bma("y ~ .", DATA, threads=2)) == digits(gp.bma("y ~ .", DATA, threads=5)) == expected
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        fit = gp.bma("y ~ .", DATA, executor=pool)
    assert digits(fit) == expected
    assert fit.intervals().equals(gp.bma("y ~ .", DATA).intervals())


def test_dask_with_a_worker_killed_mid_run(expected, monkeypatch):
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        pids, merge, killed = list(client.run(os.getpid).values()), tally.Tally.merge, []

        def merge_and_kill(self, other):
            if not killed:
                os.kill(pids[0], signal.SIGKILL)
                killed.append(True)
            return merge(self, other)

        options = {"tolerance": 0.02, "method": "gibbs"}
        assert gp.bma("y ~ .", DATA, executor=client, **options).pip.equals(gp.bma("y ~ .", DATA, **options).pip)
        monkeypatch.setattr(tally.Tally, "merge", merge_and_kill)
        monkeypatch.setattr(running, "_AHEAD_ON_A_CLUSTER", 6)
        assert digits(gp.bma("y ~ .", DATA, executor=client)) == expected
        assert killed and pids[0] not in client.run(os.getpid).values()


class Counting(ThreadPoolExecutor):
    jobs = 0

    def submit(self, *job):
        self.jobs += 1
        return super().submit(*job)


KILLED_RUN = """
import os, sys, gprior as gp
from gprior.search import checkpoint
write = checkpoint.Checkpoint.write
def write_and_die(self, tally, masses, shifts):
    write(self, tally, masses, shifts, now=True)
    if len(masses) == 20:
        os.kill(os.getpid(), 9)
checkpoint.Checkpoint.write = write_and_die
gp.bma("y ~ .", gp.datasets.growth().iloc[:, :27], checkpoint=sys.argv[1])
"""


def test_a_killed_run_resumes_to_the_same_digits(expected, tmp_path):
    path = tmp_path / "run.checkpoint"
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, path], check=False).returncode == -9
    with Counting() as pool:
        fit = gp.bma("y ~ .", DATA, checkpoint=path, executor=pool)
        assert digits(fit) == expected and pool.jobs == len(fit._posterior.weights.chunks) - 20
        assert digits(gp.bma("y ~ .", DATA, checkpoint=path)) == expected


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (DATA.iloc[:, :12], {"prior": "uip"}, r"different prior \(hyper-g/n\(3\) there, uip here"),
        (DATA.iloc[:, :12], {"max_size": 4}, "different max_size"),
        (DATA.iloc[:, :11], {}, "different terms"),
        (DATA.iloc[1:, :12], {}, "different number of rows"),
        (DATA.iloc[:, :12].assign(y=DATA.y**2), {}, "different data"),
        (DATA.iloc[:, :12], {"method": "gibbs"}, "checkpoint is for enumeration"),
    ],
)
def test_a_checkpoint_from_another_run_is_refused(tmp_path, data, options, cause):
    gp.bma("y ~ .", DATA.iloc[:, :12], checkpoint=tmp_path / "run")
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(gp.InputError, match=cause):
        gp.bma("y ~ .", data, checkpoint=tmp_path / "run", **options)
    assert (tmp_path / "run").read_bytes() == before


def test_a_damaged_checkpoint_is_never_merged(tmp_path):
    path, data, random = tmp_path / "run", DATA.iloc[:, :8], np.random.default_rng(0)
    right = digits(gp.bma("y ~ .", data, checkpoint=path))
    whole, refused = path.read_bytes(), 0
    for place in random.integers(len(whole), size=150):
        path.write_bytes(whole[:place] + (bytes([whole[place] ^ 16]) + whole[place + 1 :] if place % 5 else b""))
        try:
            # Some of a zip file's bytes mean nothing.
            assert digits(gp.bma("y ~ .", data, checkpoint=path)) == right
        except gp.InputError as error:
            assert "damaged" in str(error)
            refused += 1
    assert refused > 100


def test_a_long_run_shows_progress_and_stops_at_ctrl_c():
    # A job started in the background inherits an ignored SIGINT.
    code = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    code += "import gprior as gp; gp.bma('y ~ .', gp.datasets.growth(), method='exact')"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if "compiling" not in line)
            assert "of 2,199,023,255,552 models" in line and "left" in line
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_a_later_process_compiles_nothing():
    code = "import gprior as gp; gp.bma('y ~ .', gp.datasets.uscrime()).summary()"
    for _ in range(2):
        errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr
    assert errors == ""


def test_with_nowhere_to_cache_it_still_runs_and_says_what_to_set():
    code = "import numba.core.caching as caching; caching.CacheImpl._locator_classes = []\n"
    code += "import gprior as gp; print(gp.theory.posterior_odds(1, n=20, p=3)[1])"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert float(run.stdout) == 0 and "set NUMBA_CACHE_DIR" in run.stderr
