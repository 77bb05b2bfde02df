"""Distributed plans, under mpiexec. Each rank has some rows of a field, and compares them with those of the whole."""

import numpy as np
import pytest
from mpi4py import MPI

import faltung
import faltung.mpi

grid = MPI.COMM_WORLD.Create_cart([MPI.COMM_WORLD.size])
rows = slice(20 * grid.rank, 20 * (grid.rank + 1))
is_last = grid.rank == grid.size - 1
d2 = np.float32([1, -2.1, 1.2])


def field(seed):
    return np.random.default_rng(seed).random((20 * grid.size, 9), np.float32)


@faltung.fuse
def wave(u, previous, c):
    walls = [(faltung.wall("odd_reflect", 1.0), faltung.extrapolate(2)), "wrap"]
    return 2 * u - previous + c * faltung.correlate(u, faltung.star(d2, d2), boundary=walls), u


@pytest.mark.parametrize("name", ["correlate", "convolve"])
@pytest.mark.parametrize("options", [{"boundary": "wrap"}, {"stride": 2}, {"boundary": "mirror", "adjoint": True}])
def test_filters_give_the_block_of_the_whole_result(lib, name, options):
    whole, weights = field(0), faltung.separable(d2, d2)
    block = lib.array(whole[rows])
    expected = np.split(getattr(faltung, name)(whole, weights, **options), grid.size)[grid.rank]
    plan = getattr(faltung.mpi, f"plan_{name}")(grid, block, weights, **options)
    lib.equal(plan(block), expected)
    extents = faltung.mpi.output_extents if name == "correlate" else faltung.mpi.convolve_extents
    assert extents(grid, block, weights, **options) == expected.shape
    assert plan.halo().low == (1, 1)
    assert f"rank: {grid.rank} of {grid.size}" in plan.describe()


def test_a_step_sees_the_whole_arrays():
    def step(u, height):
        assert u.shape == (20 * grid.size, 9)
        y = faltung.shift(u * height.along(0, 2), (3, 0), boundary="wrap") + faltung.position(u, 0)
        return y, faltung.reduce(y, "max"), y > 30

    whole, height = field(1), field(2)[:, 0]
    out = np.empty((20, 9)), np.empty(()), np.empty((20, 9), bool)
    plan = faltung.mpi.plan_evaluate(grid, step, whole[rows], height, out=out)
    assert all(a is b for a, b in zip(plan(whole[rows], height, out=out), out, strict=True))
    y, largest, mask = faltung.fuse(step)(whole, height)
    np.testing.assert_equal(out, (y[rows], largest, mask[rows]))


def test_a_loop_has_the_bits_of_one_rank():
    u, previous = field(3), field(4)
    state = u[rows].copy(), previous[rows].copy()
    loop = faltung.mpi.plan_iterate(grid, wave, *state, 0.1, steps=12)
    loop(*state, 0.1)
    loop(*state, 0.2, steps=5)
    wave.iterate(u, previous, 0.1, steps=12)
    wave.iterate(u, previous, 0.2, steps=5)
    np.testing.assert_equal(state, (u[rows], previous[rows]))
    assert loop.depth() > 1


def raises_on_all(own, words):
    """The last rank has its own exception, and the others are told of it."""
    return (
        pytest.raises(own, match=words)
        if is_last
        else pytest.raises(Exception, match=f"(?s)rank {grid.size - 1}: .*{words}")
    )


def test_one_ranks_exception_is_one_on_all():
    u, previous = field(5)[rows], field(6)[rows]
    with raises_on_all(TypeError, "stride"):
        faltung.mpi.plan_correlate(grid, u, d2, axes=0, stride="two" if is_last else 1)
    with raises_on_all(ValueError, "transport"):
        faltung.mpi.plan_correlate(grid, u, d2, axes=0, transport="pigeon" if is_last else "gpu_aware")
    with raises_on_all(ZeroDivisionError, "division"):
        faltung.mpi.plan_evaluate(grid, lambda x: x * (1 / (not is_last)), u, out=u)

    loop = faltung.mpi.plan_iterate(grid, wave, u, previous, 0.1)
    with raises_on_all(TypeError, "input 1"):
        loop(u, "previous" if is_last else previous, 0.1, steps=1)
    with raises_on_all(ValueError, "input 1: its extents"):
        loop(u, previous[1:] if is_last else previous, 0.1, steps=1)
    np.testing.assert_equal((u, previous), (field(5)[rows], field(6)[rows]))
    loop(u, previous, 0.1, steps=1)
    np.testing.assert_equal(previous, field(5)[rows])


def test_other_communicators_are_refused():
    with pytest.raises(TypeError, match="grid"):
        faltung.mpi.plan_correlate(0, d2, d2)
    with pytest.raises(ValueError, match="not Cartesian"):
        faltung.mpi.plan_correlate(MPI.COMM_WORLD, d2, d2)
