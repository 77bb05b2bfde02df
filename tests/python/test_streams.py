"""The order of work on a GPU, and the lives of its arrays. A kernel that spins holds a stream back."""

import time
import weakref

import numpy as np
import pytest

import faltung

SPIN = 'extern "C" __global__ void spin(long long n) { for (long long t = clock64(); clock64() - t < n;) {} }'


@pytest.fixture
def stall(cupy):
    """Keeps CuPy's current stream busy for about a third of a second."""
    kernel = cupy.RawKernel(SPIN, "spin")
    kernel.compile()
    # What compiles or loads would outlast the stall, or wait for it.
    warm = cupy.zeros(4, "float32")
    warm.fill(1)
    for run in RUNS.values():
        run(warm)
    return lambda: kernel((1,), (1,), (np.int64(6e8),))


def looped(x):
    faltung.fuse(lambda x: 2 * faltung.shift(x, 1, boundary="wrap")).iterate(x, steps=1)
    return x


RUNS = {
    "loop": looped,
    "filter": lambda x: faltung.correlate(x, [2]),
    "step": faltung.fuse(lambda x: 2 * x),
}


@pytest.mark.parametrize("name", RUNS)
def test_cupys_current_stream(cupy, stall, name):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.zeros(4, "float32")
        stall()
        x.fill(1)
        result = RUNS[name](x)
        assert not stream.done
        assert result.tolist() == [2] * 4


@pytest.mark.parametrize("name", RUNS)
def test_pytorchs_current_stream(cupy, torch, stall, name):
    with torch.cuda.stream(stream := torch.cuda.Stream()), cupy.cuda.ExternalStream(stream.cuda_stream):
        x = torch.zeros(4, device="cuda")
        stall()
        x.fill_(1)
        result = RUNS[name](x)
        assert not stream.query()
        assert result.tolist() == [2] * 4


def test_weights_of_another_library_are_waited_for(cupy, torch, stall):
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        x, weights = torch.ones(4, device="cuda"), cupy.zeros(1, "float32")
        stall()
        weights.fill(3)
        assert faltung.correlate(x, weights).tolist() == [3] * 4


def test_an_output_of_another_library_waits(cupy, torch, stall):
    both = faltung.fuse(lambda x: (x + 1, x + 2))
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        x, theirs = cupy.ones(4, "float32"), torch.zeros(4, device="cuda")
        both(x, out=(x, theirs))
        stall()
        both(x, out=(x, theirs))
        assert theirs.tolist() == [4] * 4


def test_jax_is_waited_for_and_waits(cupy, stall):
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.ones(4, "float32")
    assert (faltung.correlate(x, [1]) + 1).tolist() == [2] * 4
    stall()
    assert (faltung.correlate(x + 1, [2]) + 1).tolist() == [5] * 4


def test_an_array_lives_while_work_is_in_flight_and_no_longer(cupy, stall):
    x = cupy.ones(4, "float32")
    alive = weakref.ref(x)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stall()
        result = faltung.correlate(x, [2])
    del x
    assert alive() is not None
    stream.synchronize()
    assert result.tolist() == [2] * 4
    deadline = time.monotonic() + 30
    while alive() is not None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert alive() is None


def test_a_loop_that_runs_ahead_holds_little(cupy, stall):
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        x = cupy.ones(2**26, "float32")
        stall()
        for _ in range(100):
            x = faltung.correlate(x, [1])
        assert float(x[-1]) == 1
    assert pool.total_bytes() <= 8 * x.nbytes


def test_plans_are_captured(cupy):
    x, y = cupy.ones(4, "float32"), cupy.empty(4, "float32")
    plan, step = faltung.plan_correlate(x, [2]), RUNS["step"].plan(y)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        step(plan(x, y), out=x)
        graph = stream.end_capture()
        del plan, step
        graph.launch()
        graph.launch()
        assert x.tolist() == [16] * 4


def test_a_loop_of_some_hundred_steps_does_not_wait(cupy, stall):
    count = faltung.fuse(lambda x: x + 1)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.zeros(4, "float32")
        count.iterate(x, steps=200)
        stall()
        count.iterate(x, steps=200)
        assert not stream.done
        assert x.tolist() == [400] * 4


def test_arrays_on_two_devices_are_an_error(cupy):
    with pytest.raises(ValueError, match="input"):
        faltung.correlate(np.ones(3), [1], cupy.ones(3))
    with pytest.raises(ValueError, match="input 0"):
        faltung.fuse(lambda a, b: a + b)(np.ones(3), cupy.ones(3))
