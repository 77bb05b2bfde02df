"""The other ways to run a whole step. Each makes its inputs, and returns the ways that it has."""

import ctypes
import math
import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from harness import Device
from step_graph import Graph, Offsets

SPELLINGS = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "truediv": "{} / {}",
    "lt": "{} < {}",
    "sqrt": "std::sqrt({})",
    "minimum": "{0} < {1} ? {0} : {1}",
    "maximum": "{0} > {1} ? {0} : {1}",
    "where": "{} ? {} : {}",
}


@dataclass
class Prepared:
    """Each of the `calls` returns the results without the margin."""

    inputs: list[Any]
    calls: list[Callable[[], list[Any]]]
    device: Device
    to_host: Callable[[Any], Any] = np.asarray


class PlainCode:
    """The statements that a user would write for the point `i`, with all filters inlined."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.lines: list[str] = []
        self.value = cache(self._value)
        origin = (0,) * len(graph.shape)
        stores = [f"y{k}[i] = {self.value(n, origin)};" for k, n in enumerate(graph.results)]
        self.body = "\n".join(self.lines + stores)
        self.bounds = [(low, size - high) for size, (low, high) in zip(graph.shape, graph.margin, strict=True)]
        self.index = " + ".join(f"i{a} * {math.prod(graph.shape[a + 1 :])}" for a in range(len(graph.shape)))
        inputs = [f"const T* __restrict__ x{n}" for n in range(graph.inputs)]
        self.parameters = ", ".join(inputs + [f"T* __restrict__ y{n}" for n in range(len(graph.results))])
        self.header = f"using T = {'double' if graph.type == 'float64' else 'float'};\n"

    def _value(self, n: int, at: Offsets) -> str:
        term = self.graph.terms[n]
        if term.op == "number":
            return f"T({term.value!r})"
        if term.op == "load":
            code = f"x{term.array}[i + {sum(k * math.prod(self.graph.shape[a + 1 :]) for a, k in enumerate(at))}]"
        elif term.op == "filter":
            places = [(tuple(map(sum, zip(at, offsets, strict=True))), weight) for offsets, weight in term.taps]
            code = " + ".join(f"T({weight!r}) * {self.value(term.operands[0], place)}" for place, weight in places)
        else:
            code = SPELLINGS[term.op].format(*(self.value(operand, at) for operand in term.operands))
        self.lines.append(f"const auto v{len(self.lines)} = {code};")
        return f"v{len(self.lines) - 1}"

    def interiors(self, outputs: list[Any]) -> list[Any]:
        return [y[tuple(slice(*bound) for bound in self.bounds)] for y in outputs]


def plain_loop(graph: Graph) -> Prepared:
    code = PlainCode(graph)
    loops = "".join(f"for (long i{a} = {low}; i{a} < {high}; ++i{a})\n" for a, (low, high) in enumerate(code.bounds))
    source = f'#include <cmath>\n{code.header}extern "C" void step({code.parameters}) {{\n'
    source += f"{loops}{{ const long i = {code.index};\n{code.body} }} }}"
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-fno-math-errno", "-shared", "-fPIC", "-xc++", "-", "-o", f"{folder}/step.so"]
        subprocess.run([os.environ.get("CXX", "c++"), *flags], input=source, text=True, check=True)
        step = ctypes.CDLL(f"{folder}/step.so").step
    rng = np.random.default_rng(1)
    arrays = [rng.random(graph.shape).astype(graph.type) for _ in range(graph.inputs + len(graph.results))]
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
    results = code.interiors(arrays[graph.inputs :])

    def call() -> list[Any]:
        step(*pointers)
        return results

    return Prepared(arrays[: graph.inputs], [call], Device())


def plain_kernel(graph: Graph) -> Prepared:
    """A thread for each point, with several shapes of block."""
    import cupy

    code = PlainCode(graph)
    rank = len(graph.shape)
    source = f'{code.header}extern "C" __global__ void step({code.parameters}) {{\n'
    for a, (low, high) in enumerate(code.bounds):
        source += "const int i{0} = blockIdx.{1} * blockDim.{1} + threadIdx.{1};\n".format(a, "xyz"[rank - 1 - a])
        source += f"if (i{a} < {low} || i{a} >= {high}) return;\n"
    kernel = cupy.RawKernel(f"{source}const int i = {code.index};\n{code.body.replace('std::', '')} }}", "step")
    arrays = [cupy.random.random(graph.shape, dtype=graph.type) for _ in range(graph.inputs + len(graph.results))]
    results = code.interiors(arrays[graph.inputs :])

    def call(block: Offsets) -> list[Any]:
        kernel(tuple(-(-size // n) for size, n in zip(graph.shape[::-1], block, strict=True)), block, arrays)
        return results

    blocks = {block[:rank] for block in [(256, 1, 1), (128, 2, 1), (64, 4, 1), (32, 8, 1), (32, 4, 2), (64, 2, 2)]}
    device = Device(lambda _: cupy.cuda.Device().synchronize())
    return Prepared(arrays[: graph.inputs], [partial(call, block) for block in blocks], device, cupy.asnumpy)


def torch_compile(graph: Graph) -> Prepared:
    import torch
    from torch.fx.experimental.proxy_tensor import make_fx

    inputs = [torch.rand(graph.shape, dtype=getattr(torch, graph.type), device="cuda") for _ in range(graph.inputs)]
    traced = make_fx(lambda *arrays: graph.evaluate(torch, *arrays), tracing_mode="fake")(*inputs)
    device = Device(lambda _: torch.cuda.synchronize())
    return Prepared(inputs, [partial(torch.compile(traced, dynamic=False), *inputs)], device, lambda x: x.cpu().numpy())


def jax_jit(graph: Graph) -> Prepared:
    import jax

    jax.config.update("jax_enable_x64", True)
    inputs = [jax.random.uniform(jax.random.key(n), graph.shape, graph.type) for n in range(graph.inputs)]
    return Prepared(
        inputs, [partial(jax.jit(partial(graph.evaluate, jax.numpy)), *inputs)], Device(jax.block_until_ready)
    )


WAYS = {
    "host": {"plain loop": plain_loop},
    "gpu": {"plain kernel": plain_kernel, "torch.compile": torch_compile, "JAX": jax_jit},
}
