"""Fused functions give the bits of NumPy's operations, one at a time."""

import operator
import pickle

import numpy as np
import pytest

import faltung

LAPLACIAN = faltung.star([1, -2, 1], [1, -2, 1])


def wave_body(u, previous, c):
    return 2 * u - previous + c * faltung.correlate(u, LAPLACIAN, boundary="wrap"), u


@faltung.fuse
def wave(u, previous, c):
    """One step."""
    return wave_body(u, previous, c)


@pytest.fixture
def fields(rng):
    return rng.random((2, 20, 33), "float32")


def test_a_step(lib, fields):
    new, old = wave(*map(lib.array, fields), c=0.3)
    lib.equal(new, wave_body(*fields, 0.3)[0])
    lib.equal(old, fields[0])


def test_outputs_may_be_inputs(writable, fields):
    u, previous = map(writable.array, fields)
    expected = wave_body(*fields, 0.3)
    for out in ((None, None), (previous, None)):
        writable.equal(wave(u, previous, 0.3, out=out)[0], expected[0])
    u, previous = map(writable.array, fields)
    results = wave(u, previous, 0.3, out=(u, previous))
    assert results[0] is u and results[1] is previous
    writable.equal(u, expected[0])
    writable.equal(previous, expected[1])


def test_a_plan(lib, fields):
    u, previous = map(lib.array, fields)
    plan = wave.plan(u, previous, 0.0)
    lib.equal(plan(previous, u, 0.5)[0], wave_body(*fields[::-1], 0.5)[0])
    assert plan.halo(0) == faltung.Halo((1, 1), (1, 1), False)
    assert plan.workspace_bytes() == 0
    assert "launches: 1" in plan.describe()
    with pytest.raises(ValueError, match="input 0"):
        plan(u[1:], previous, 0.5)
    with pytest.raises(TypeError, match="input 2"):
        plan(u, previous, "0.5")


EXACT = {
    **{
        name: (getattr(operator, name),) * 2
        for name in ["add", "sub", "mul", "truediv", "mod", "lt", "le", "gt", "ge", "eq", "ne"]
    },
    "reflected": (lambda a, b: (1 - a) + 2 / b + 3 % a + 4 * +b,) * 2,
    "powers": (lambda a, b: -(a**2) + abs(b) ** 0.5,) * 2,
    "masks": (lambda a, b: ~(a > 0) & (b > 0) | ((a < b) ^ (a < 1)),) * 2,
    "typed numbers": (lambda a, b: np.float64(0.1) * a + np.int8(2) * b,) * 2,
    "where": (lambda a, b: faltung.where(a < b, a, 2), lambda a, b: np.where(a < b, a, 2)),
    "min": (faltung.min, np.minimum),
    "max": (faltung.max, np.maximum),
    "floor": (lambda a, b: faltung.floor(a), lambda a, b: np.floor(a)),
    "isnan": (lambda a, b: faltung.isnan(faltung.sqrt(a)), lambda a, b: a < 0),
    "complex": (lambda a, b: faltung.imag(faltung.conj(a + 1j * b)) - faltung.real(a), lambda a, b: -b - a),
    "fma": (lambda a, b: faltung.fma(a, 2, b), lambda a, b: a * 2 + b),
    "cast": (lambda a, b: faltung.cast(a * 100, np.int8), lambda a, b: np.rint(a * 100).clip(-128, 127).astype("i1")),
    "truth": (lambda a, b: faltung.cast(a, bool), lambda a, b: a != 0),
    "shift": (lambda a, b: faltung.shift(a, 1, axes=1, boundary="wrap"), lambda a, b: np.roll(a, -1, 1)),
    "position": (lambda a, b: faltung.position(a, -1), lambda a, b: np.indices(a.shape)[1]),
    "count": (lambda a, b: faltung.reduce(a < b, "sum"), lambda a, b: np.array((a < b).sum(), "uint64")),
    "max of all": (lambda a, b: faltung.reduce(a, "max"), lambda a, b: np.array(a.max())),
}


@pytest.mark.parametrize("name", EXACT)
def test_exact_operations(rng, name):
    ours, numpys = EXACT[name]
    a, b = rng.standard_normal((2, 30, 40), "float32")
    np.testing.assert_array_equal(faltung.fuse(ours)(a, b), numpys(a, b), strict=True)


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "tanh", "pow", "atan2"])
def test_other_functions(rng, name):
    inputs = rng.random((2 if name in ("pow", "atan2") else 1, 50)) + 0.1
    np.testing.assert_allclose(faltung.fuse(getattr(faltung, name))(*inputs), getattr(np, name)(*inputs), 1e-14)


def test_broadcasting_and_masks(lib):
    step = faltung.fuse(lambda x, profile, scale, mask: faltung.where(~mask, x * profile.along(0, x.ndim) * scale, 0))
    x, profile, mask = np.ones((2, 3)), np.array([1.0, 2]), np.array([False, True, False])
    lib.equal(step(*map(lib.array, (x, profile, np.array(3.0), mask))), np.array([[3.0, 0, 3], [6, 0, 6]]))


def test_no_plan_is_stale(writable):
    """Whatever changes from one call to the next, and however many kinds of call there are."""
    state = {"factor": 1, "boundary": "constant", "sign": operator.pos}
    weights = writable.array(np.array([0.0, 0, 1]))

    def body(x, term):
        return state["sign"](state["factor"] * faltung.correlate(x, weights, boundary=state["boundary"]) + term)

    step = faltung.fuse(body)
    base = writable.array(np.arange(12.0))

    def check(x=base[:6], term=1, out=None):
        expected = writable.to_numpy(body(x, term))
        assert writable.to_numpy(step(x, term, out=out)).tolist() == expected.tolist()

    check()
    for key, value in {"factor": 2, "boundary": "wrap", "sign": operator.neg}.items():
        state[key] = value
        check()
    weights[0] = 5
    check()
    for term in (2, 0.5, 1j, base[6:]):
        check(term=term)
    for x in (base[::2], base[:7], writable.array(np.arange(6))):
        check(x)
    for out in (base[6:], base[:6], base[1:7], base[::2], writable.array(np.zeros(6, "float32"))):
        check(out=out)


def test_the_cache_survives_eviction():
    step = faltung.fuse(lambda x: x + 1)
    for size in [*range(300), *range(300)]:
        assert step(np.zeros(size)).tolist() == [1] * size


def test_other_arguments_pass_as_they_are():
    @faltung.fuse(specialize="never", workspace_limit=0)
    def smooth(x, weights, boundary="constant", twice=False):
        return (2 if twice else 1) * faltung.correlate(x, weights, boundary=boundary)

    assert smooth(np.ones(3), [1, 1, 1]).tolist() == [2, 3, 2]
    assert smooth(x=np.ones(3), weights=[1, 1, 1], boundary="wrap", twice=True).tolist() == [6, 6, 6]
    x = np.ones(3)
    with pytest.raises(MemoryError, match="workspace_limit"):
        smooth(x, [1, 1, 1], out=x)


def test_fused_functions_nest_bind_and_pickle(fields):
    class Model:
        c = 0.25

        @faltung.fuse
        def two_steps(self, u, previous):
            return wave(*wave(u, previous, self.c), self.c)[0]

    np.testing.assert_array_equal(Model().two_steps(*fields), wave_body(*wave_body(*fields, 0.25), 0.25)[0])
    assert pickle.loads(pickle.dumps(wave)) is wave
    assert pickle.loads(pickle.dumps(faltung.fuse(wave_body)))(*fields, 1)[1].tolist() == fields[0].tolist()
    assert wave.__doc__ == "One step."


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        (lambda x: x if x > 0 else -x, TypeError, "use faltung.where"),
        (lambda x: max(x, 0), TypeError, "use faltung.where"),
        (lambda x: x & 1, TypeError, "x != 0"),
        (lambda x: x + np.ones(3), TypeError, "as an argument"),
        (lambda x: np.ones(3) + x, TypeError, "as an argument"),
        (lambda x: np.sqrt(x), TypeError, "Expr"),
        (lambda x: np.sum([x]), TypeError, "no values yet"),
        (lambda x: x + "1", TypeError, "expected a number"),
        (lambda x: None, TypeError, "must return"),
        (lambda x: faltung.correlate(x, x), TypeError, "close over"),
        (lambda x: faltung.correlate(x, [1], dtype="int8"), TypeError, "cast"),
        (lambda x: faltung.reduce(x, "sum") + 1, ValueError, "only be a result"),
        (lambda x: x + faltung.correlate(x, [1, 1], extent="valid"), ValueError, "do not broadcast"),
        (lambda x: sum(x * n for n in range(5000)), ValueError, "4096 nodes"),
        (lambda x: (x, x), ValueError, "out: it has 1 arrays, but the function returns 2"),
        (lambda x: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_an_error_writes_nothing(body, error, words):
    x = np.ones(3)
    with pytest.raises(error, match=words):
        faltung.fuse(body)(x, out=x)
    assert x.tolist() == [1, 1, 1]


def test_an_expr_does_not_outlive_its_function():
    kept = []
    faltung.fuse(lambda x: kept.append(x) or x)(np.ones(3))
    for use in (lambda: kept[0] + 1, lambda: faltung.correlate(kept[0], [1]), faltung.fuse(lambda: kept[0])):
        with pytest.raises(ValueError, match="function"):
            use()


def test_masks_stay_masks():
    x = np.arange(6.0)
    step = faltung.fuse(lambda a: (~faltung.shift(a > 2, 1), faltung.max(a > 4, a < 1) & np.True_))
    shifted, either = step(x)
    np.testing.assert_array_equal(shifted, np.array([1, 1, 0, 0, 0, 1], bool), strict=True)
    np.testing.assert_array_equal(either, (x > 4) | (x < 1), strict=True)
    with pytest.raises(TypeError, match="input 0.*bool"):
        faltung.fuse(lambda a: a).plan(x > 2)(np.arange(6, dtype="uint8"))


@pytest.mark.parametrize("exponent", range(1, 8))
def test_powers_of_integers_are_exact(exponent):
    x = np.array([-3, 0, 509])
    np.testing.assert_array_equal(faltung.fuse(lambda a: a**exponent)(x), x**exponent, strict=True)


def test_a_plan_fixes_the_other_arguments():
    step = faltung.fuse(lambda x, boundary, gain: gain * faltung.shift(x, 1, boundary=boundary))
    assert step.plan(np.zeros(3), "wrap", gain=1.0)(np.arange(3.0), 2.0).tolist() == [2, 4, 0]


def test_a_plan_allocates_outputs_like_the_one_that_it_was_made_for():
    x, out = np.ones((4, 5)), np.zeros((5, 4)).T
    for plan in faltung.fuse(lambda a: 2 * a).plan(x, out=out), faltung.plan_correlate(x, [[2]], out):
        assert plan(x).strides == out.strides
        assert (plan(x) == 2).all()
    assert faltung.plan_correlate(x.T, [[2]], dtype=bool)(x.T, np.zeros((4, 5), bool).T).all()


def test_a_read_only_output_leaves_the_others_unwritten():
    first, second = np.zeros(3), np.broadcast_to(False, 3)
    with pytest.raises(ValueError, match="read-only"):
        faltung.fuse(lambda a: (a + 1, a + 2))(np.ones(3), out=(first, second))
    assert not first.any()


def test_a_fused_reduction_takes_no_output():
    with pytest.raises(TypeError, match="no out and no dtype"):
        faltung.fuse(lambda a: faltung.reduce(a, "sum", dtype="float64"))(np.ones(3, "float32"))
