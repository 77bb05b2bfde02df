"""PyTorch's gradients through filters and fused functions."""

import gc
import weakref

import pytest

import faltung

WALLS = [(faltung.wall("odd_reflect", 1.5), faltung.extrapolate(2)), ("reflect", "constant")]


@pytest.fixture(params=["torch-cpu", "torch-gpu"])
def learnt(request, torch):
    """Makes random tensors that require gradients."""
    if request.param == "torch-gpu" and faltung.gpu_count() == 0:
        pytest.skip("there is no GPU")
    torch.manual_seed(1)
    device = "cuda" if request.param == "torch-gpu" else "cpu"
    return lambda *shape, dtype=torch.float64: torch.randn(shape, dtype=dtype, device=device, requires_grad=True)


@pytest.mark.parametrize("function", [faltung.correlate, faltung.convolve])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"boundary": WALLS, "fill": 2.0, "alpha": -0.5},
        {"boundary": "mirror", "stride": (2, 1), "dilation": (1, 2), "extent": "full"},
        {"boundary": "nearest", "upsample": 2, "window": [(1, 7), (0, 4), (0, 2)]},
        {"boundary": WALLS, "fill": 1.0, "stride": 2, "adjoint": True},
    ],
)
def test_filters_pass_gradcheck(torch, learnt, function, options):
    assert torch.autograd.gradcheck(
        lambda x, w: function(x, w, axes=(0, 1), **options), (learnt(5, 4, 2), learnt(3, 2))
    )


@pytest.mark.parametrize("function", [faltung.correlate, faltung.convolve])
@pytest.mark.parametrize("kinds", [(1, 1), (0, 1), (1, 0)])
def test_complex_filters_pass_gradcheck(torch, learnt, function, kinds):
    x, w = (learnt(n, dtype=torch.complex128 if kind else torch.float64) for n, kind in zip((6, 3), kinds, strict=True))
    assert torch.autograd.gradcheck(lambda x, w: function(x, w, boundary="reflect", alpha=1 - 2j), (x, w))


def test_other_forms_have_gradients_for_their_inputs_alone(torch, learnt):
    g = faltung.gaussian(0.5)
    assert torch.autograd.gradcheck(
        lambda x: faltung.correlate(x, faltung.separable(g, g), boundary="reflect"), learnt(5, 6)
    )
    with pytest.raises(TypeError, match="only dense weights"):
        faltung.correlate(learnt(5, 6), faltung.star(learnt(3), learnt(3)))
    with pytest.raises(ValueError, match="renormalize"):
        faltung.correlate(learnt(5), g, missing="renormalize")
    with pytest.raises(TypeError, match="requires a gradient"):
        faltung.correlate(x := learnt(5), g, out=x.detach().clone())


def test_fused_functions_pass_gradcheck(torch, learnt):
    def network(x, scale, first, second):
        @faltung.fuse
        def layers(x, scale, bias):
            hidden = faltung.tanh(faltung.correlate(x, first, boundary=WALLS) * scale + bias)
            y = faltung.convolve(hidden, second, boundary="wrap") + faltung.correlate(x, first, boundary="mirror")
            return y, faltung.reduce(hidden * x, "sum"), x > 0

        return layers(x, scale, 0.25)[:2]

    first = learnt(3, 2)
    assert torch.autograd.gradcheck(network, (learnt(5, 4), learnt(4), first, first.detach().clone().requires_grad_()))


def test_a_gradient_is_that_of_the_function_as_it_ran(torch, learnt):
    taps = [2.0]
    x = learnt(4, dtype=torch.float32)
    y = faltung.fuse(lambda x: faltung.correlate(x, taps))(x)
    taps[0] = 5.0
    y.sum().backward()
    assert x.grad.tolist() == [2] * 4 and x.grad.dtype == torch.float32


def test_a_result_is_freed_without_the_cycle_collector(learnt):
    gc.disable()
    try:
        result = weakref.ref(faltung.fuse(lambda x: x * x)(learnt(4)))
        assert result() is None
    finally:
        gc.enable()


def test_a_body_may_compute_its_weights(learnt, torch):
    def step(x, k):
        return faltung.fuse(lambda u: faltung.correlate(u, k) * faltung.correlate(u, k[1:].exp()))(x)

    assert torch.autograd.gradcheck(step, (learnt(6), learnt(3)))


def test_no_gradient_is_lost_in_silence(learnt):
    x, k, v = learnt(6), learnt(3), learnt()
    for weights, options in [([v, v], {}), ([1], {"alpha": v}), ([1, 1], {"boundary": faltung.wall("constant", v)})]:
        with pytest.raises(TypeError, match="requires a gradient"):
            faltung.correlate(x, weights, **options)
        with pytest.raises(TypeError, match="requires a gradient"):
            faltung.fuse(lambda u, weights=weights, options=options: faltung.correlate(u, weights, **options))(x)
    with pytest.raises(TypeError, match="requires a gradient"):
        faltung.pullback(lambda u: faltung.correlate(u, k))(x, x)
