"""What DLPack leaves open: an array library's current stream, and how it allocates."""

import sys
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from . import _native
from ._types import Array, DType, Shape

_CPU = 1
_PINNED = (3, 11)
#: DLPack's word for a consumer that is on the producer's own stream.
_SAME_STREAM = -1


class NeedsGradient(TypeError):
    """A tensor of PyTorch requires a gradient. The calls that are differentiable catch this."""


class Library:
    """Any producer of DLPack, such as JAX. It has no current stream, and adopts the results that we allocate."""

    def namespace(self, array: Array) -> Any:
        return array.__array_namespace__() if hasattr(array, "__array_namespace__") else np

    def locate(self, array: Array) -> tuple[int | None, int]:
        """The array's GPU if it has one, and the stream on which work on it is ordered."""
        if not hasattr(array, "__dlpack_device__"):
            raise TypeError(f"an array of type {type(array).__name__} has no memory; is it traced, as under jax.jit?")
        kind, index = array.__dlpack_device__()
        return None if kind == _CPU or kind in _PINNED else index, 0

    def is_on_host(self, array: Array) -> bool:
        return self.locate(array)[0] is None

    def export(self, array: Array, name: str, is_written: bool, stream: int | None) -> object:
        """What `Array.borrow` takes. `stream` is DLPack's number for one that must wait for the array."""
        if is_written:
            raise ValueError(f"{name}: it is read-only: only arrays of NumPy, CuPy and PyTorch are written in place")
        return array if stream is None else array.__dlpack__(stream=stream)

    def takes_writes(self, array: Array) -> bool:
        """Whether the library's kernels could write the array where it lies."""
        return True

    def empty(self, like: Array, shape: Shape, dtype: str, order: Shape | None) -> Array | None:
        """None if the library's arrays cannot be written."""
        return None

    def astype(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype)

    def assign(self, array: Array, value: Array | int) -> None:
        array[...] = value

    def beside(self, array: Array, values: Array) -> Array:
        """An array of NumPy as one of this library, on the device of `array`."""
        return self.namespace(array).asarray(values)


def _inverse(order: Shape) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


class _NumPy(Library):
    def namespace(self, array: Array) -> Any:
        return np

    def locate(self, array: Array) -> tuple[int | None, int]:
        return None, 0

    def export(self, array: Array, name: str, is_written: bool, stream: int | None) -> object:
        return array if self.takes_writes(array) else array.astype(array.dtype.newbyteorder("="))

    def takes_writes(self, array: Array) -> bool:
        dtype = array.dtype
        if dtype.kind == "c" and any(stride % array.itemsize for stride in array.strides):
            return False
        return bool(dtype.isnative and array.flags.aligned)

    def empty(self, like: Array, shape: Shape, dtype: str, order: Shape | None) -> Array:
        if order is None:
            return np.empty(shape, dtype)
        return np.empty([shape[a] for a in order], dtype).transpose(_inverse(order))


@dataclass
class _CuPy(Library):
    cupy: Any

    def namespace(self, array: Array) -> Any:
        return self.cupy

    def locate(self, array: Array) -> tuple[int | None, int]:
        gpu = array.data.device_id
        return gpu, self.cupy.cuda.get_current_stream(gpu).ptr

    def is_on_host(self, array: Array) -> bool:
        return False

    def export(self, array: Array, name: str, is_written: bool, stream: int | None) -> object:
        return array.__dlpack__(stream=_SAME_STREAM if stream is None else stream)

    def empty(self, like: Array, shape: Shape, dtype: str, order: Shape | None) -> Array:
        if order is not None:
            return self.empty(like, tuple(shape[a] for a in order), dtype, None).transpose(_inverse(order))
        if like.data.device_id == self.cupy.cuda.runtime.getDevice():
            return self.cupy.ndarray(shape, dtype)
        with like.device:
            return self.cupy.ndarray(shape, dtype)

    def astype(self, array: Array, dtype: str) -> Array:
        with array.device:
            return array.astype(dtype)

    def assign(self, array: Array, value: Array | int) -> None:
        with array.device:
            array[...] = value

    def beside(self, array: Array, values: Array) -> Array:
        with array.device:
            return self.cupy.asarray(values)


@dataclass
class _PyTorch(Library):
    torch: Any

    def namespace(self, array: Array) -> Any:
        return self.torch

    def locate(self, array: Array) -> tuple[int | None, int]:
        if not array.is_cuda:
            return None, 0
        gpu = array.get_device()
        return gpu, self.torch.cuda.current_stream(gpu).cuda_stream

    def export(self, array: Array, name: str, is_written: bool, stream: int | None) -> object:
        if array.requires_grad and self.torch.is_grad_enabled():
            raise NeedsGradient(f"{name}: it requires a gradient, which would be lost; detach it")
        if array.layout != self.torch.strided or array.is_meta:
            raise TypeError(f"{name}: it is sparse, or has no data")
        if is_written:
            self.torch.autograd.graph.increment_version(array)
        if not self.takes_writes(array):
            array = array.resolve_conj().resolve_neg()
        return self.torch.utils.dlpack.to_dlpack(array) if stream is None else array.detach().__dlpack__(stream=stream)

    def takes_writes(self, array: Array) -> bool:
        return not (array.is_conj() or array.is_neg())

    def empty(self, like: Array, shape: Shape, dtype: str, order: Shape | None) -> Array:
        kind = {"dtype": getattr(self.torch, dtype), "device": like.device}
        return self.torch.empty(shape, **kind) if order is None else self.torch.empty_permuted(shape, order, **kind)

    def astype(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self.torch, dtype))

    def beside(self, array: Array, values: Array) -> Array:
        return self.torch.as_tensor(values, device=array.device)


@dataclass
class Adoptable:
    """A result in our own memory, for a library's `from_dlpack`."""

    array: _native.Array

    def __dlpack__(self, *, stream: int | None = None, **keywords: Any) -> Any:
        return self.array.export(stream).__dlpack__(**keywords)

    def __dlpack_device__(self) -> Any:
        return self.array.export(_SAME_STREAM).__dlpack_device__()


NUMPY = _NumPy()


@cache
def _cupy() -> Library:
    return _CuPy(sys.modules["cupy"])


@cache
def _pytorch() -> Library:
    return _PyTorch(sys.modules["torch"])


@cache
def _library_of_type(kind: type) -> Library | None:
    if issubclass(kind, np.ndarray):
        return NUMPY
    if issubclass(kind, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return _cupy()
    if issubclass(kind, getattr(sys.modules.get("torch"), "Tensor", ())):
        return _pytorch()
    return Library() if hasattr(kind, "__dlpack__") and not issubclass(kind, np.generic) else None


def library_of(value: object) -> Library | None:
    """None for what is no array."""
    return _library_of_type(type(value))  # type: ignore[arg-type]


def as_array(value: object) -> tuple[Array, Library]:
    """Lists, numbers and the like become arrays of NumPy."""
    library = _library_of_type(type(value))  # type: ignore[arg-type]
    return (np.asarray(value), NUMPY) if library is None else (value, library)


@cache
def name_of(dtype: DType) -> str:
    """NumPy's name of a dtype of any library."""
    name = str(dtype).removeprefix("torch.")
    return name if name == "bfloat16" or type(dtype).__module__ == "torch" else str(np.dtype(dtype).name)


def as_type(array: Array, dtype: str) -> Array:
    """The array itself if it has that type, or else a converted copy in its own library."""
    return array if name_of(array.dtype) == dtype else as_array(array)[1].astype(array, dtype)


def is_narrow(dtype: str) -> bool:
    """Whether a float holds all values of that type, or of their parts."""
    return dtype not in {"float64", "complex128", "int32", "int64", "uint32", "uint64"}
