"""Single filters. The samples are small integers, so that every sum is exact in any order."""

import numpy as np
import pytest
from scipy import ndimage

import faltung


def whole(rng, shape, dtype="float32"):
    return rng.integers(0, 8, shape).astype(dtype)


def test_correlate_and_convolve(lib, rng):
    x, w = whole(rng, (9, 11)), whole(rng, (2, 3))
    for weights in (w, w.tolist(), lib.array(w)):
        lib.equal(faltung.correlate(lib.array(x), weights, boundary="wrap"), ndimage.correlate(x, w, mode="wrap"))
        lib.equal(faltung.convolve(lib.array(x), weights, fill=3), ndimage.convolve(x, w, mode="constant", cval=3))


def test_forms(lib, rng):
    x, a, b = whole(rng, (4, 9, 11)), [1, 2, 3], [4, 0, 5]

    def check(form, dense):
        result = faltung.correlate(lib.array(x), form, axes=(1, 2), boundary="mirror")
        lib.equal(result, ndimage.correlate(x, np.array(dense)[None], mode="mirror"))

    check(faltung.separable(a, b), np.outer(a, b))
    check(faltung.separable([a, np.float32(b)]), np.outer(a, b))
    check(faltung.star(a, b), [[0, 1, 0], [4, 2, 5], [0, 3, 0]])
    check(faltung.sparse([a, b]), [a, b])
    filters = whole(rng, (4, 3))
    expected = np.stack([ndimage.correlate1d(plane, w, mode="constant") for plane, w in zip(x, filters, strict=True)])
    lib.equal(faltung.correlate(lib.array(x), faltung.bank(filters, 0), axes=-1), expected)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [210, 321, 432, 543, 54]),
        ({"extent": "valid"}, [321, 432, 543]),
        ({"extent": "full", "stride": 2}, [100, 321, 543, 5]),
        ({"anchor": 0, "fill": 9}, [321, 432, 543, 954, 995]),
        ({"dilation": [2], "boundary": "nearest"}, [311, 421, 531, 542, 553]),
        ({"boundary": [("odd_reflect", "mirror")]}, [209, 321, 432, 543, 454]),
        ({"boundary": [("ghost", "reflect")], "axes": np.int8(-1)}, [321, 432, 543, 554]),
        ({"window": [(1, 3)], "alpha": 2}, [0, 642, 864, 0, 0]),
        (
            {"method": "direct", "engine": "native", "specialize": "never", "workspace_limit": 0},
            [210, 321, 432, 543, 54],
        ),
    ],
)
def test_options(lib, options, expected):
    x, w = lib.array(np.arange(1.0, 6)), [1, 10, 100]
    lib.equal(faltung.correlate(x, w, **options), np.array(expected, float))
    assert faltung.output_extents(x, w, **options) == (len(expected),)


def test_missing_samples_and_conjugates(lib):
    gappy = lib.array(np.array([2, np.nan, 4]))
    lib.equal(faltung.correlate(gappy, [0.5, 0.5], missing="renormalize", extent="valid"), np.array([2.0, 4]))
    x = lib.array(np.complex64([1]))
    lib.equal(faltung.correlate(x, [1j]), np.complex64([-1j]))
    lib.equal(faltung.correlate(x, [1j], conjugate=False, alpha=1j), np.complex64([-1]))


@pytest.mark.parametrize(
    ("sample", "weights", "result"),
    [
        ("float32", [1.0], "float32"),
        ("float32", np.ones(1), "float64"),
        ("float16", [1], "float32"),
        ("uint8", [1.0], "float32"),
        ("int32", [1.0], "float64"),
        ("int8", [1], "int64"),
        ("bool", [True], "int64"),
        ("uint64", np.ones(1, "uint8"), "uint64"),
        ("float32", [1 + 0j], "complex64"),
        ("complex128", [1], "complex128"),
    ],
)
def test_the_type_of_a_result(lib, sample, weights, result):
    lib.equal(faltung.correlate(lib.array(np.ones(3, sample)), weights), np.ones(3, result))


def test_a_list_keeps_the_digits_that_the_result_has(lib):
    x = lib.array(np.ones(2, "float32"))
    lib.equal(faltung.correlate(x, [0.1], dtype="float64"), np.full(2, 0.1))
    lib.equal(faltung.correlate(x, [300.0], dtype=np.uint8), np.full(2, 255, "uint8"))
    lib.equal(faltung.correlate(x, [-2.0], dtype=bool), np.ones(2, bool))


def test_out_may_be_the_input_or_a_view(writable, rng):
    x = whole(rng, (8, 12))
    expected = ndimage.correlate1d(x, [1, 2, 3], mode="constant")
    array = writable.array(x)
    assert faltung.correlate(array, [1, 2, 3], array, axes=1) is array
    writable.equal(array, expected)

    padded = writable.array(np.ones((10, 24), "float32"))
    faltung.correlate(writable.array(x), [1, 2, 3], out=padded[1:-1, ::2], axes=1, beta=5)
    whole_expected = np.ones((10, 24), "float32")
    whole_expected[1:-1, ::2] = expected + 5
    writable.equal(padded, whole_expected)


def test_plans(lib, rng):
    x, w = whole(rng, (9, 11)), whole(rng, (2, 3))
    plan = faltung.plan_convolve(lib.array(x), w, boundary="reflect")
    expected = ndimage.convolve(2 * x, w)
    w[...] = 0
    lib.equal(plan(lib.array(2 * x)), expected)
    assert plan.halo() == faltung.Halo((0, 1), (1, 1), True)
    assert plan.workspace_bytes() == 0
    assert "engine" in plan.describe()
    with pytest.raises(ValueError, match="plan"):
        plan(lib.array(x[1:]))


def test_a_plan_takes_a_workspace(writable, rng):
    x = whole(rng, 50)
    array = writable.array(x)
    plan = faltung.plan_correlate(array, [1, 2, 3], array)
    with pytest.raises(ValueError, match="workspace"):
        plan(array, array, workspace=writable.array(np.zeros(1, "uint8")))
    plan(array, array, workspace=writable.array(np.zeros(plan.workspace_bytes(), "uint8")))
    writable.equal(array, ndimage.correlate1d(x, [1, 2, 3], mode="constant"))


def test_reduce(lib):
    x = lib.array(np.float32([[3, -4], [0, 12]]))
    for reduction, expected in {"sum": 11, "min": -4, "max": 12, "norm2": 13}.items():
        lib.equal(faltung.reduce(x, reduction), np.array(expected, "float32"))
    lib.equal(faltung.reduce(lib.array(np.int8([100, 100])), "sum"), np.array(200))
    lib.equal(faltung.reduce(lib.array(np.array([True, False])), "max"), np.array(True))


def test_empty_arrays(lib):
    lib.equal(faltung.correlate(lib.array(np.zeros((0, 3))), [1, 2], axes=1), np.zeros((0, 3)))


def test_gaussian():
    impulse = np.zeros(13)
    impulse[6] = 1
    for order in range(4):
        np.testing.assert_allclose(faltung.gaussian(1.5, order), ndimage.gaussian_filter(impulse, 1.5, order), 1e-13)
    assert len(faltung.gaussian(np.float32(1.5), radius=2)) == 5


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"boundry": "wrap"}, TypeError, "'boundry' is not an option"),
        ({"boundary": "warp"}, ValueError, "boundary: it is 'warp'; expected one of 'constant'"),
        ({"boundary": 1}, TypeError, "boundary: it is 1; expected a string"),
        ({"axes": 0.5}, TypeError, "axes: it is 0.5; expected an integer"),
        ({"axes": 2**70}, TypeError, "axes"),
        ({"axes": range(10**9)}, ValueError, "axes: it has 1000000000 entries"),
        ({"axes": 3}, ValueError, "axes"),
        ({"fill": "0"}, TypeError, "fill: it is '0'; expected a number"),
        ({"window": (0, 2)}, TypeError, "window"),
        ({"stride": 0}, ValueError, "stride"),
        ({"workspace_limit": -1}, ValueError, "workspace_limit"),
        ({"workspace_limit": 0}, MemoryError, "workspace_limit"),
        ({"engine": "portable"}, faltung.Error, "portable"),
        ({"dtype": "float32"}, ValueError, "dtype: it is float32, but that of out is float64"),
    ],
)
def test_an_error_writes_nothing(options, error, words):
    x = np.ones(4)
    with pytest.raises(error, match=words):
        faltung.correlate(x, [1, 2, 3], x, **options)
    assert x.tolist() == [1] * 4


@pytest.mark.parametrize(
    ("x", "weights", "out", "error", "words"),
    [
        (np.ones(4, "longdouble"), [1], None, TypeError, "input: its elements"),
        (np.array(["a"]), [1], None, TypeError, "input: its elements"),
        (None, [1], None, TypeError, "input: its elements"),
        (np.ones([1] * 9), [1], None, ValueError, "input: it has 9 axes"),
        (np.ones(4), "abc", None, TypeError, "filter: its elements"),
        (np.ones(4), [], None, ValueError, "filter"),
        (np.ones(4), faltung.separable(), None, ValueError, "filter: it has no weights"),
        (np.ones(4), [1], [0] * 4, TypeError, "out: it is of type list"),
        (np.ones(4), [1], np.ones(5), ValueError, "output"),
        (np.broadcast_to(1.0, 2**45), [1], None, MemoryError, "allocate"),
    ],
)
def test_bad_arrays(x, weights, out, error, words):
    with pytest.raises(error, match=words):
        faltung.correlate(x, weights, out)
