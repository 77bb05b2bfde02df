"""Drawn calls of `faltung.ndimage` and `faltung.signal`, beside SciPy's. scipy_patch.py runs SciPy's own tests."""

import inspect

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal

import faltung

MODES = ["reflect", "constant", "nearest", "mirror", "wrap", "grid-constant"]
EXTENSIONS = ["constant", "wrap", "edge", "smooth", "symmetric", "reflect", "antisymmetric", "antireflect", "line"]
TYPES = ["float32", "float64", "complex128"]
FUNCTIONS = [(module, name) for module in ("ndimage", "signal") for name in getattr(faltung, module).__all__]


def function_of(package, module, name):
    return getattr(getattr(package, module), name)


@pytest.mark.parametrize(("module", "name"), FUNCTIONS)
def test_signatures(module, name):
    def outline(package):
        parameters = inspect.signature(function_of(package, module, name)).parameters.values()
        return [(each.name, each.kind, each.default) for each in parameters]

    assert outline(faltung) == outline(scipy)


def samples(rng, shape, dtype):
    values = rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if "complex" in dtype else 0)
    return np.asarray(values * (4 if "int" in dtype else 1)).astype(dtype)


def draw_ndimage(rng, name):
    rank = rng.integers(1, 4)
    x = samples(rng, rng.integers(1, 14, rank), rng.choice(TYPES[:2] if "magnitude" in name else TYPES))
    parameters = inspect.signature(getattr(scipy.ndimage, name)).parameters
    axes = [int(a) for a in rng.permutation(rank)[: rng.integers(1, rank + 1)]]
    count = len(axes) if "axes" in parameters else rank if name in ("sobel", "prewitt") else 1

    def each(draw):
        return draw() if "1d" in name or rng.random() < 0.3 else [draw() for _ in range(count)]

    def mode():
        return str(rng.choice(MODES))

    taps = rng.integers(3, 6, count)
    drawn = {
        "axes": axes,
        "axis": axes[0] - rank,
        "weights": samples(rng, taps, "float64") * (rng.random(taps) < 0.8),
        "mode": mode() if "weights" in parameters else each(mode),
        "cval": float(rng.choice([0, 1.5])),
        "origin": each(lambda: int(rng.integers(-1, 2))),
        "size": each(lambda: int(rng.integers(3, 7))),
        "sigma": each(lambda: float(rng.choice([0.6, 1.2]))),
        "order": each(lambda: int(rng.integers(0, 3))),
    }
    if "magnitude" in name:
        drawn["sigma"] = rng.choice([0.6, 1.2], rank).tolist()
    if "weights" in parameters and x.dtype.kind == "f":
        x.flat[0] = np.nan
    return [x], {key: value for key, value in drawn.items() if key in parameters}


def draw_polyphase(rng, name):
    rank = rng.integers(1, 4)
    x, h = samples(rng, rng.integers(4, 14, rank), rng.choice(TYPES)), samples(rng, rng.integers(1, 12), "float64")
    up, down = rng.integers(1, 6, 2).tolist()
    keywords = {"up": up, "down": down, "axis": int(rng.integers(-rank, rank))}
    if name == "upfirdn":
        return [h, x], keywords | {"mode": str(rng.choice(EXTENSIONS)), "cval": 0.5}
    padtypes = EXTENSIONS if x.dtype.kind == "c" else [*EXTENSIONS, "mean", "median", "minimum", "maximum"]
    window = [("kaiser", 5.0), "hann", h.astype(x.real.dtype)][rng.integers(3)]
    return [x], keywords | {"window": window, "padtype": str(rng.choice(padtypes))}


def draw_signal(rng, name):
    if name in ("upfirdn", "resample_poly"):
        return draw_polyphase(rng, name)
    rank = 2 if "2d" in name else rng.integers(1, 4)
    small = rng.integers(1, 5, rank)
    shapes = np.array([small + rng.integers(0, 6, rank), small])
    keywords = {"mode": str(rng.choice(["full", "same", "valid"]))}
    if "2d" in name:
        keywords |= {"boundary": str(rng.choice(["fill", "wrap", "symm"])), "fillvalue": int(rng.integers(2))}
    if name.endswith(("fftconvolve", "oaconvolve")):
        keywords["axes"] = axes = rng.permutation(rank)[: rng.integers(1, rank + 1)].tolist()
        for a in set(range(rank)) - set(axes):
            shapes[:, a] = rng.choice([1, 3], 2)
    # SciPy conjugates the wrong array of correlate2d if it swaps them.
    if rng.random() < 0.3 and not (name == "correlate2d" and keywords["mode"] == "valid"):
        shapes = shapes[::-1]
    return [samples(rng, shape, rng.choice([*TYPES, "int32"])) for shape in shapes], keywords


@pytest.mark.parametrize(("module", "name"), FUNCTIONS)
def test_drawn_calls(lib, rng, module, name):
    # On a GPU, a fused call compiles a kernel.
    is_host = lib.name == "numpy" or "cpu" in lib.name
    for _ in range(150 if lib.name == "numpy" else 12 if is_host else 4):
        arrays, keywords = (draw_ndimage if module == "ndimage" else draw_signal)(rng, name)
        expected = function_of(scipy, module, name)(*arrays, **keywords)
        if "weights" in keywords and rng.random() < 0.5:
            keywords["weights"] = lib.array(keywords["weights"])
        result = lib.to_numpy(function_of(faltung, module, name)(*map(lib.array, arrays), **keywords))
        tolerance = 1e-4 if any(x.dtype == "float32" for x in arrays) else 1e-11
        np.testing.assert_allclose(result, expected, tolerance, tolerance, err_msg=repr(keywords), strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint32"])
def test_integers_are_the_rounded_result_in_double(lib, rng, dtype):
    x = rng.integers(0, min(np.iinfo(dtype).max, 10**9), (30, 40), dtype)
    result = lib.to_numpy(faltung.ndimage.gaussian_filter(lib.array(x), 2))
    assert result.dtype == dtype
    assert np.abs(result - scipy.ndimage.gaussian_filter(x, 2, output=float)).max() <= 0.501


def test_a_result_is_row_major():
    assert faltung.ndimage.sobel(np.ones((3, 4), order="F")).flags.c_contiguous


@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_a_filter_of_one_element_is_an_ordinary_product():
    assert faltung.signal.fftconvolve(np.int8([100, 1]), np.int8([100])).tolist() == [127, 100]
    assert faltung.signal.fftconvolve(np.matrix([[2.0, 3]]), np.matrix([[1.0], [2]])).tolist() == [[2, 3], [4, 6]]


def test_a_wide_output_has_wide_sums(lib):
    x, weights = lib.array(np.float32([2**24, 1, 0])), lib.array(np.float32([1, 1, 1]))
    assert float(faltung.ndimage.correlate(x, weights, "float64", "wrap")[0]) == 2**24 + 1
