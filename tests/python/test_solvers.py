"""Walls, banks, adjoints, gradients and resampling. The C++ tests have the numerics."""

import numpy as np
import pytest
import scipy.signal

import faltung

SQUARES = np.array([1.0, 4, 9, 16])
D2 = [1, -2, 1]
WALLS = [(faltung.wall("odd_reflect", 5), faltung.extrapolate(2))]


def test_walls_and_their_adjoint(lib):
    x = lib.array(SQUARES)
    lib.equal(faltung.correlate(x, D2, boundary=WALLS), np.array([11.0, 2, 2, 2]))
    lib.equal(faltung.correlate(x, D2, boundary=WALLS, adjoint=True), np.array([1.0, 18, -46, 25]))
    lib.equal(faltung.correlate(x[:2], D2, upsample=3), np.array([-2.0, 1, 4, -8]))
    assert faltung.output_extents(x, D2, stride=3, adjoint=True) == (12,)


def test_a_wall_may_be_an_input(lib):
    step = faltung.fuse(lambda u, inflow: faltung.correlate(u, D2, axes=0, boundary=faltung.wall("constant", inflow)))
    lib.equal(step(lib.array(np.zeros((2, 3))), lib.array([1.0, 2, 3])), np.array([[1.0, 2, 3]] * 2))
    with pytest.raises(ValueError, match="expected 1 along it"):
        step(lib.array(np.zeros((2, 3))), lib.array(np.zeros((2, 3))))
    with pytest.raises(TypeError, match="wall"):
        faltung.correlate(SQUARES, D2, boundary=faltung.wall("constant", SQUARES))


def test_a_star_for_each_point(lib, rng):
    x, (down, across) = rng.integers(9, size=(4, 5)) * 1.0, rng.integers(9, size=(2, 4, 5, 3)) * 1.0
    expected = sum(down[..., k] * np.roll(x, 1 - k, 0) + across[..., k] * np.roll(x, 1 - k, 1) for k in range(3))
    weights = faltung.bank(faltung.star(lib.array(down), lib.array(across)), (0, 1))
    lib.equal(faltung.correlate(lib.array(x), weights, boundary="wrap"), expected)


def test_a_plan_takes_other_weights(lib):
    x = lib.array(SQUARES.astype("float32"))
    plan = faltung.plan_correlate(x, [1.0, 0.0, 0.0])
    plan.set_weights([0.0, 0.5, 0.0])
    lib.equal(plan(x), SQUARES.astype("float32") / 2)
    with pytest.raises(ValueError, match="filter"):
        plan.set_weights([1.0, 1.0])


def test_weight_gradient(lib):
    x = lib.array(SQUARES)
    lib.equal(faltung.weight_gradient(x, x, shape=3), np.array([184.0, 354, 184]))
    with pytest.raises(TypeError, match="shape"):
        faltung.weight_gradient(x, x)


def scaled(x, mask, factor, power=2):
    return faltung.where(mask, factor * x**power, 0)


def test_pullback_has_a_gradient_for_each_floating_input(lib):
    x, mask = lib.array(SQUARES), lib.array([True, False, True, True])
    dx, dmask, dfactor = faltung.pullback(scaled)(x, mask, 0.5, 1.0)
    lib.equal(dx, np.array([1.0, 0, 9, 16]))
    lib.equal(dfactor, np.array(338.0))
    assert dmask is None


def test_pullback_computes_only_what_has_an_output(writable):
    x, mask, dx = writable.array(SQUARES), writable.array([True] * 4), writable.array(np.zeros(4))
    assert faltung.pullback(scaled)(x, mask, 0.5, 1.0, out=(dx, None, None))[1:] == (None, None)
    writable.equal(dx, SQUARES)
    plan = faltung.pullback(faltung.fuse(scaled)).plan(x, mask, 0.5, 1.0, out=dx)
    plan(x, mask, 0.5, 2.0, out=dx)
    writable.equal(dx, 2 * SQUARES)


def test_gradients_at_singular_points():
    x, ones = np.array([-np.inf, 0, np.inf]), np.ones(3)
    assert faltung.pullback(lambda u: abs(u))(x, ones)[0].tolist() == [-1, 0, 1]
    assert (
        np.array(faltung.pullback(lambda u, v: faltung.atan2(u, v))(0 * ones, 0 * ones, ones)).tolist() == [[0] * 3] * 2
    )


def test_what_has_no_derivative_is_refused():
    with pytest.raises(ValueError, match="no derivative"):
        faltung.pullback(lambda x: faltung.reduce(x, "max"))(SQUARES, 1.0)
    with pytest.raises(TypeError, match="cotangent"):
        faltung.pullback(scaled)(SQUARES, SQUARES, 1.0)


@pytest.mark.parametrize(
    "mode", ["constant", "wrap", "edge", "smooth", "symmetric", "reflect", "antisymmetric", "antireflect", "line"]
)
def test_upfirdn_is_scipys(lib, rng, mode):
    for up, down, taps, n in [(3, 2, 11, 20), (2, 7, 30, 5), (160, 147, 400, 200), (4, 6, 3, 9)]:
        h, x = rng.random(taps), rng.random((n, 3))
        expected = scipy.signal.upfirdn(h, x, up, down, 0, mode, 0.5)
        found = faltung.signal.upfirdn(h, lib.array(x), up, down, 0, mode, 0.5)
        np.testing.assert_allclose(lib.to_numpy(found), expected, atol=1e-11, strict=True)


@pytest.mark.parametrize("padtype", ["constant", "line", "mean", "median", "maximum"])
@pytest.mark.parametrize("window", [("kaiser", 5.0), "hann", [0.25, 0.5, 0.25]])
def test_resample_poly_is_scipys(lib, rng, padtype, window):
    for up, down, dtype in [(3, 2, "float32"), (160, 147, "float64"), (2, 10, "float64")]:
        x = rng.random((2, 50)).astype(dtype)
        expected = scipy.signal.resample_poly(x, up, down, 1, window, padtype)
        found = faltung.signal.resample_poly(lib.array(x), up, down, 1, window, padtype)
        np.testing.assert_allclose(
            lib.to_numpy(found), expected, atol=1e-5 if dtype == "float32" else 1e-12, strict=True
        )
