import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import faltung


@faltung.fuse
def doubled_sum(x):
    return 2 * faltung.correlate(x, [[1, 1, 1]], boundary="wrap")


def work(n):
    x = np.full((300, 300 + n % 3), n, "float32")
    return float(doubled_sum(faltung.correlate(x, [[1], [1]], boundary="wrap")).mean())


def test_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(100))) == [12 * n for n in range(100)]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_processes(method):
    assert work(1) == 12
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(work, range(6)).get(120) == [12 * n for n in range(6)]


X = np.ones((1000, 1000), "float32")
CALLS = {
    "filter": lambda out: faltung.correlate(X, [[1] * 9] * 9, out),
    "plan": lambda out, plan=faltung.plan_correlate(X, [[1] * 9] * 9): plan(X, out),  # noqa: B008
    "step": lambda out: doubled_sum(X, out=out),
    "step plan": lambda out, plan=doubled_sum.plan(X): plan(X, out=out),  # noqa: B008
    "reduce": lambda out: faltung.reduce(X, "sum", out[0, :1]),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_gil_is_released(name):
    """The interpreter never takes the GIL from this thread, so the other one runs only if a call lets it."""
    out, go, ran = np.empty_like(X), threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        has_run = any(CALLS[name](out) is None or ran for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert has_run


@pytest.mark.parametrize("call", ["faltung.correlate(x, [1, 2])", "faltung.fuse(lambda a: time.sleep(0.001) or a)(x)"])
def test_a_daemon_thread_may_be_in_a_call_at_exit(call):
    script = f"""
import faltung, numpy, threading, time
x = numpy.ones(10000)
def loop():
    while True:
        {call}
threading.Thread(target=loop, daemon=True).start()
time.sleep(0.1)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0
