"""Most tests take the fixture `lib`, and so run on each array library and device that is here."""

import importlib
import os
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

import faltung

# JAX would leave no memory to the other libraries.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@dataclass
class Lib:
    name: str
    array: Any
    to_numpy: Any

    def equal(self, result, expected):
        """The result is of this library, and has the values and the dtype of an array of NumPy."""
        like = self.array(np.zeros(1))
        assert type(result) is type(like)
        assert result.__dlpack_device__() == like.__dlpack_device__()
        np.testing.assert_array_equal(self.to_numpy(result), expected, strict=True)


def load(name):
    module, _, device = name.partition("-")
    if (module == "cupy" or device == "gpu") and faltung.gpu_count() == 0:
        pytest.skip("there is no GPU")
    xp = pytest.importorskip(module)
    if module == "numpy":
        return Lib(name, np.array, np.asarray)
    if module == "cupy":
        return Lib(name, xp.array, xp.asnumpy)
    if module == "torch":
        place = "cuda" if device == "gpu" else "cpu"
        return Lib(name, lambda x: xp.tensor(np.array(x), device=place), lambda x: x.cpu().numpy())
    xp.config.update("jax_enable_x64", True)
    jnp = importlib.import_module("jax.numpy")
    return Lib(name, lambda x: jnp.array(x, device=xp.devices(device)[0]), np.asarray)


WRITABLE = ["numpy", "cupy", "torch-cpu", "torch-gpu"]


def pytest_collection_modifyitems(items):
    for item in items:
        if "cupy" in item.fixturenames or re.search(r"\[(cupy|\w+-gpu)", item.name):
            item.add_marker(pytest.mark.gpu)


@pytest.fixture(params=[*WRITABLE, "jax-cpu", "jax-gpu"])
def lib(request):
    return load(request.param)


@pytest.fixture(params=WRITABLE)
def writable(request):
    return load(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def cupy():
    load("cupy")
    return importlib.import_module("cupy")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")
