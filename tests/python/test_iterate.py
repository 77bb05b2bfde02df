"""Loops give the bits of single steps, in place."""

import signal
import threading

import numpy as np
import pytest

import faltung

LAPLACIAN = faltung.star([1, -2, 1], [1, -2, 1])


@faltung.fuse
def wave(u, previous, c):
    return 2 * u - previous + c * faltung.correlate(u, LAPLACIAN, boundary="wrap"), u


@faltung.fuse
def life(cells):
    around = faltung.correlate(cells, [[1, 1, 1], [1, 0, 1], [1, 1, 1]], boundary="wrap")
    return (around == 3) | (cells & (around == 2))


@faltung.fuse
def turn(ring, turns):
    return faltung.shift(ring, 1, boundary="wrap") + 1, turns + 1


def waved(fields, c, steps):
    for _ in range(steps):
        fields = wave(*fields, c)
    return fields


@pytest.fixture
def fields(rng):
    return rng.random((2, 20, 33), "float32")


@pytest.mark.parametrize("steps", [0, 1, 2, 7, np.int32(40)])
def test_a_loop(writable, fields, steps):
    u, previous = map(writable.array, fields)
    wave.iterate(u, previous, c=0.3, steps=steps)
    expected = waved(fields, 0.3, steps)
    writable.equal(u, expected[0])
    writable.equal(previous, expected[1])


def test_a_loop_of_many_batches(writable):
    ring, turns = writable.array(np.arange(7.0)), writable.array(0.0)
    turn.iterate(ring, turns, steps=50_003)
    writable.equal(ring, np.roll(np.arange(7.0), -50_003) + 50_003)
    writable.equal(turns, np.array(50_003.0))


def test_a_state_of_bool(writable):
    glider = np.zeros((8, 9), bool)
    glider[:3, :3] = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]
    cells = writable.array(glider)
    life.iterate(cells, steps=12)
    writable.equal(cells, np.roll(glider, (3, 3), (0, 1)))


def test_a_kept_plan_is_never_stale(fields):
    weights = [0.0]
    scale = faltung.fuse(lambda u, gain: gain * faltung.correlate(u, weights, axes=0))
    for weights[0], gain, order in [(2.0, 1.0, "C"), (2.0, 2.0, "C"), (4.0, 2.0, "C"), (4.0, 2.0, "F")]:
        u = fields[0].copy(order)
        scale.iterate(u, gain, steps=3)
        np.testing.assert_array_equal(u, fields[0] * (weights[0] * gain) ** 3)


def test_views_and_arrays_that_go_through_a_copy(fields):
    padded = np.zeros((22, 35), "float32")
    u, previous = padded[-2:0:-1, 1:-1], fields[1].astype(">f4")
    u[...] = fields[0]
    wave.iterate(u, previous, 0.3, steps=5)
    np.testing.assert_array_equal([u, previous], waved(fields, 0.3, 5))
    assert np.count_nonzero(padded) == u.size


def test_errors_write_nothing(fields):
    u, previous = state = fields.copy()
    frozen = np.broadcast_to(previous, previous.shape)
    for error, words, call in [
        (ValueError, "steps", lambda: wave.iterate(u, previous, 0.3, steps=-1)),
        (ValueError, "steps", lambda: wave.iterate(u, previous, 0.3, steps=2**63)),
        (TypeError, "steps", lambda: wave.iterate(u, previous, 0.3, steps=1e3)),
        (ValueError, "input 0.*overlaps input 1", lambda: wave.iterate(u, u, 0.3, steps=1)),
        (ValueError, "input 1.*read-only", lambda: wave.iterate(u, frozen, 0.3, steps=1)),
        (TypeError, "input 1.*expected an array", lambda: wave.iterate(u, 0.0, 0.3, steps=1)),
        (ValueError, "by position", lambda: wave.iterate(previous=previous, u=u, c=0.3, steps=1)),
        (ValueError, "input 1.*keeps its shape", lambda: wave.iterate(u, previous[0], 0.3, steps=1)),
        (ValueError, "input 0.*keeps its type", lambda: wave.iterate(u, previous, np.ones(1), steps=1)),
        (ValueError, "input 0.*keeps its type", lambda: faltung.fuse(lambda x: x + x).iterate(u > 0, steps=1)),
        (TypeError, "input 1.*None", lambda: faltung.fuse(lambda x, y: (y, None)).iterate(u, previous, steps=1)),
        (MemoryError, "workspace_limit", lambda: faltung.fuse(life, workspace_limit=0).iterate(u > 0, steps=1)),
    ]:
        with pytest.raises(error, match=words):
            call()
        np.testing.assert_array_equal(state, fields)


def test_an_array_of_jax_is_refused():
    jnp = pytest.importorskip("jax.numpy")
    with pytest.raises(ValueError, match="input 0: it is read-only"):
        turn.iterate(jnp.zeros(3), jnp.zeros(()), steps=1)


def test_what_requires_a_gradient_is_refused(torch):
    u, learnt = torch.ones(3), torch.full((1,), 2.0, requires_grad=True)
    scale = faltung.fuse(lambda x, gain: gain * x)
    with pytest.raises(TypeError, match="input 1: it requires a gradient"):
        scale.iterate(u, learnt, steps=1)
    with pytest.raises(TypeError, match="requires a gradient"):
        faltung.fuse(lambda x: faltung.correlate(x, learnt)).iterate(u, steps=1)
    with torch.no_grad():
        scale.iterate(u, learnt, steps=3)
    assert u.tolist() == [8] * 3


def interrupted(ring, turns):
    """Sends Ctrl-C to an endless loop. It is sent again if it came before the first step."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        while float(turns) == 0:
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
                turn.iterate(ring, turns, steps=2**62)
    finally:
        signal.signal(signal.SIGINT, previous)
    return np.roll(np.arange(101.0), -int(turns)) + float(turns)


def test_an_interrupt_leaves_a_whole_step(writable):
    ring = writable.array(np.arange(101.0))
    writable.equal(ring, interrupted(ring, writable.array(0.0)))


def test_an_interrupt_brings_a_copy_back():
    ring = np.arange(101.0).astype(">f8")
    np.testing.assert_array_equal(ring, interrupted(ring, np.array(0.0)))
