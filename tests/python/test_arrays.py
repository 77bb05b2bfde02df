"""The arrays that users have: any strides, read-only, byte-swapped, of several libraries."""

import gc
import tracemalloc
import weakref

import numpy as np
import pytest
from scipy import ndimage

import faltung

W = [[1, 2, 3], [4, 5, 6]]


def expected_of(x):
    return ndimage.correlate(np.asarray(x, "float64"), W, mode="constant")


VIEWS = {
    "transposed": lambda x: x.T,
    "sliced": lambda x: x[1::2, 2::3],
    "reversed": lambda x: x[::-1, ::-2],
}


@pytest.mark.parametrize("view", VIEWS)
def test_any_strides(lib, rng, view):
    if view == "reversed" and "torch" in lib.name:
        pytest.skip("PyTorch has no negative strides")
    x = rng.integers(0, 8, (9, 14)).astype(float)
    lib.equal(faltung.correlate(VIEWS[view](lib.array(x)), W), expected_of(VIEWS[view](x)))


def test_a_result_lies_as_its_input_does(writable):
    x = writable.array(np.ones((3, 4, 5))).swapaxes(0, 2).swapaxes(0, 1)
    result = writable.to_numpy(faltung.correlate(x, [1], axes=0).swapaxes(0, 1).swapaxes(0, 2))
    assert result.flags.c_contiguous
    assert faltung.correlate(np.broadcast_to(np.ones(5), (4, 5)), [1], axes=0).flags.c_contiguous


def test_nothing_is_copied():
    x, out = np.ones((1000, 1000))[::-1, ::2], np.empty((500, 1000)).T
    x.flags.writeable = False
    tracemalloc.start()
    faltung.correlate(x, W, out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10
    np.testing.assert_array_equal(out, expected_of(x))


@pytest.mark.parametrize("dtype", ["f8", ">f8", "bool"])
def test_a_read_only_out_is_an_error(dtype):
    out = np.zeros((3, 3), dtype)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        faltung.correlate(np.ones((3, 3)), W, out)
    assert not out.any()


@pytest.mark.parametrize("dtype", [">f4", ">i2", ">c16", ">u8"])
def test_swapped_bytes(rng, dtype):
    x = rng.integers(0, 8, (5, 6)).astype(dtype)
    out = np.zeros_like(x)
    assert faltung.correlate(x, np.array(W, ">i4"), out) is out
    np.testing.assert_array_equal(out, expected_of(x.real))


@pytest.mark.parametrize("fields", ["u1,f8", "f4,c8"])
def test_the_field_of_a_record(rng, fields):
    records = np.zeros((5, 6), fields)
    x = records["f1"]
    x[...] = rng.integers(0, 8, x.shape)
    expected = expected_of(x.real)
    faltung.correlate(x, W, x)
    np.testing.assert_array_equal(x, expected)
    assert not records["f0"].any()


def test_an_out_of_bool_holds_only_0_and_1(writable):
    out = writable.array(np.zeros(3, bool))
    faltung.correlate(writable.array(np.array([0.0, -2, 256])), [1], out)
    assert writable.to_numpy(out).view("uint8").tolist() == [0, 1, 1]


def test_a_list_is_an_input():
    assert faltung.convolve([1, 2, 3], [1, 1], extent="full").tolist() == [1, 3, 5, 3]


def test_a_call_holds_nothing_afterwards():
    x = np.ones((3, 3))
    plan = faltung.plan_correlate(x, W)
    alive = [weakref.ref(each) for each in (x, faltung.correlate(x, W), plan(x), faltung.fuse(lambda u: -u)(x))]
    gc.disable()
    del x
    survivors = [each() is not None for each in alive]
    gc.enable()
    assert survivors == [False] * 4


def test_lazy_tensors_of_pytorch(torch):
    z = torch.tensor([1 + 2j])
    assert faltung.correlate(z.conj(), [1]).tolist() == [1 - 2j]
    assert faltung.correlate(z.conj().imag, [1]).tolist() == [-2]
    out = torch.zeros_like(z).conj()
    assert faltung.correlate(z, [1], out).tolist() == [1 + 2j]


def test_bfloat16(torch):
    x = torch.tensor([1, 2, 3], dtype=torch.bfloat16)
    assert torch.equal(faltung.correlate(x, [2], dtype=torch.bfloat16), 2 * x)


def test_autograd_is_never_misled(torch):
    x = torch.ones(3, requires_grad=True)
    with pytest.raises(TypeError, match="requires a gradient"):
        faltung.correlate(x, [1], torch.empty(3))
    factor = torch.ones(3)
    loss = (x * factor).sum()
    faltung.correlate(factor, [2], factor)
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_jax_is_not_written_or_traced():
    jax = pytest.importorskip("jax")
    x = jax.numpy.ones(3)
    with pytest.raises(ValueError, match="read-only"):
        faltung.correlate(x, [2], x)
    with pytest.raises(TypeError, match="traced"):
        jax.jit(lambda u: faltung.correlate(u, [2]))(x)


class Foreign:
    """A library of which nothing is known but DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        return Foreign

    @staticmethod
    def from_dlpack(producer):
        return Foreign(np.from_dlpack(producer))


def test_any_producer_of_dlpack():
    result = faltung.correlate(Foreign(np.ones((3, 3))), W, window=[(0, 2), (0, 3)])
    gc.collect()
    np.testing.assert_array_equal(result.array, expected_of(np.ones((3, 3))) * [[1], [1], [0]])
