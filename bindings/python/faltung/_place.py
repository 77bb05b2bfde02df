"""Where one call runs, and the arrays that it borrows and allocates there."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import cache
from queue import SimpleQueue

import numpy as np

from . import _native
from ._libraries import Adoptable, Library, as_array, library_of, name_of
from ._types import Array, DType, Layout, Shape

#: DLPack's number for the default stream.
_DEFAULT_STREAM = 0 if _native.gpu_backend() == "HIP" else 1


@cache
def _alarm() -> SimpleQueue[None]:
    """Wakes the thread that lets go of arrays once a GPU is done with them, in case no further call does."""
    alarm: SimpleQueue[None] = SimpleQueue()

    def watch() -> None:
        while True:
            alarm.get()
            time.sleep(0.005)
            while _native.land():
                time.sleep(0.005)

    threading.Thread(target=watch, name="faltung", daemon=True).start()
    return alarm


def keep_alive(stream: _native.Stream, arrays: list[_native.Array]) -> None:
    """Until the GPU is done with the work that the stream has now."""
    if _native.keep_alive(stream, arrays):
        _alarm().put(None)


class Place:
    """It follows the first of `arrays` that is on a GPU, or else the first: its device, its library and its stream."""

    __slots__ = (
        "_borrowed",
        "_gpu",
        "_handle",
        "_is_row_major",
        "_leader",
        "_library",
        "_others",
        "_results",
        "stream",
    )

    def __init__(self, arrays: Sequence[object], is_row_major: bool = False) -> None:
        first: tuple[Array, Library, int | None, int] | None = None
        for array in arrays:
            if (library := library_of(array)) is not None:
                gpu, handle = library.locate(array)
                if gpu is not None or first is None:
                    first = array, library, gpu, handle
                if gpu is not None:
                    break
        if first is None:
            first = *as_array(0), None, 0
        self._leader, self._library, self._gpu, self._handle = first
        self.stream = _native.Stream(self._gpu, self._handle)
        self._is_row_major = is_row_major
        self._borrowed: list[_native.Array] = []
        self._others: list[_native.Stream] = []
        self._results: list[Callable[[], Array]] = []

    def borrow(self, value: object, name: str, is_written: bool = False) -> _native.Array:
        """The place's stream waits for an array of another library, whose own stream then waits for the work."""
        array, library = as_array(value)
        has_stream, stream = type(library) is not Library, None
        if self._gpu is not None and not (has_stream and library is self._library):
            gpu, handle = library.locate(array)
            if gpu is not None:
                stream = self._handle or _DEFAULT_STREAM
            if has_stream and gpu == self._gpu and handle != self._handle:
                self._others.append(_native.Stream(gpu, handle))
        borrowed = _native.Array.borrow(library.export(array, name, is_written, stream), name, is_written)
        self._borrowed.append(borrowed)
        return borrowed

    def output(self, layout: Layout, out: Array | None, dtype: DType | None, is_kept: bool = False) -> _native.Array:
        """The array to write one more result to. `is_kept` says that the call does not overwrite all of it."""
        shape, own_dtype, order = layout
        wanted = None if dtype is None else name_of(dtype)
        order = None if self._is_row_major else order
        if out is not None:
            return self.written(out, "out", wanted, own_dtype == "bool", order)
        # Numbers other than 0 and 1 must not reach an array of bool.
        is_tested = wanted == "bool" and own_dtype != "bool"
        stored = "int8" if is_tested else wanted or own_dtype

        # What makes a result must not refer to the place, or only the cycle collector would free the arrays.
        library = self._library
        array = library.empty(self._leader, shape, stored, order)
        if array is None:
            own = _native.Array.allocate(self.stream, shape, stored, is_kept)
            adopt = library.namespace(self._leader).from_dlpack
            self._results.append(lambda: adopt(Adoptable(own)) != 0 if is_tested else adopt(Adoptable(own)))
            return own
        if is_kept:
            library.assign(array, 0)
        self._results.append(lambda: library.astype(array, "bool") if is_tested else array)
        # The library would release it in the order of this very stream, so nobody needs to hold it.
        return _native.Array.borrow(library.export(array, "out", True, None), "out", True)

    def no_output(self) -> _native.Array | None:
        """For a result that is None."""
        self._results.append(lambda: None)
        return None

    def written(self, out: Array, name: str, wanted: str | None, is_mask: bool, order: Shape | None) -> _native.Array:
        """An array of the caller's for one more result, or a copy of it that `finish` copies back."""
        library = library_of(out)
        if library is None:
            raise TypeError(f"{name}: it is of type {type(out).__name__}; expected an array")
        dtype = name_of(out.dtype)
        if wanted not in (None, dtype):
            raise ValueError(f"dtype: it is {wanted}, but that of out is {dtype}")
        staged = None
        if not library.takes_writes(out) or (dtype == "bool" and not is_mask):
            if isinstance(out, np.ndarray) and not out.flags.writeable:
                raise ValueError(f"{name}: it is read-only")
            order = order if order and len(order) == out.ndim else None
            staged = library.empty(out, out.shape, "int8" if dtype == "bool" else dtype, order)
        if staged is None:
            self._results.append(lambda: out)
            return self.borrow(out, name, True)

        def copied_back() -> Array:
            library.assign(out, staged)
            return out

        library.assign(staged, out)
        self._results.append(copied_back)
        return self.borrow(staged, name, True)

    def stand_in(self) -> Array:
        """A small array by which another Place finds the same device and library."""
        return None if self._gpu is None else self._library.beside(self._leader, np.zeros(1, np.float32))

    def finish(self) -> list[Array]:
        """Follows the work, and returns the results."""
        if self._gpu is not None:
            keep_alive(self.stream, self._borrowed)
        for other in self._others:
            _native.follow(other, self.stream)
        return [result() for result in self._results]
