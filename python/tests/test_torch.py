"""A jitted function is a step that autograd can follow."""

import gc
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.autograd import gradcheck, gradgradcheck

import flatwork as fw


def drawn(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(sum(shape))).requires_grad_()


OFFSETS, MATRIX = torch.tensor([0, 2, 2, 5]), sp.csr_array(np.array([[1.0, 0, 2], [0, 3, 0]]))
softmax = fw.jit(lambda rows: rows.softmax())
spmv = fw.jit(lambda m, x: m.map(lambda row: row.map(lambda j, a: a * x[j]).sum()).tanh())
affine = fw.jit(lambda p, x, *, name, scale: (scale * (x @ p["w"] + p["b"]).sin(), x.len(), name), static="name")
swap = fw.jit(lambda pairs: pairs.map(lambda a, b: {"product": a * b, "sign": (a > 0, b)}))
energy = fw.jit(lambda x: (x * x).sum() ** 2)


@pytest.mark.parametrize(
    ("f", "shapes"),
    [
        (lambda x: softmax(fw.Rows(OFFSETS, x)).values, [(5,)]),
        (lambda x: softmax(softmax(fw.Rows([1, 3, 4], x))).values, [(6,)]),
        (lambda x: softmax(fw.Rows([1, 3], fw.Rows(OFFSETS, x))).values.values, [(5, 2)]),
        (lambda a, b: softmax([a, b]).values, [(2,), (3,)]),
        (lambda x: spmv(MATRIX, x[::2]), [(6,)]),
        (lambda a, x: spmv(fw.Rows(MATRIX.indptr, (MATRIX.indices, a)), x), [(3,), (3,)]),
        (lambda w, b, x, s: affine({"w": w.T, "b": b}, x, name=(7, 8), scale=s)[0], [(2, 3), (2,), (4, 3), ()]),
        (lambda x: swap(fw.Records((x, x))).fields["product"], [(3,)]),
        (energy, [(2, 2)]),
    ],
)
def test_first_and_second_derivatives(f: Callable[..., Any], shapes: list[tuple[int, ...]]) -> None:
    inputs = [drawn(*shape) for shape in shapes]
    assert gradcheck(f, inputs) and gradgradcheck(f, inputs)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_sparse_and_nested_tensors() -> None:
    dense, x = torch.tensor(MATRIX.toarray(), requires_grad=True), drawn(3)
    found, expected = (
        torch.autograd.grad(y.sum(), (dense, x)) for y in (spmv(dense.to_sparse(), x), (dense @ x).tanh())
    )
    torch.testing.assert_close(found, (expected[0] * (dense != 0), expected[1]))
    values = drawn(5)
    energy(torch.nested.nested_tensor_from_jagged(values, OFFSETS)).backward()
    torch.testing.assert_close(values.grad, 4 * values.dot(values) * values)


def test_results_are_tensors() -> None:
    x = torch.ones(2, 2, dtype=torch.bfloat16, requires_grad=True)
    y, count, name = affine({"w": x, "b": np.zeros(2, np.float32)}, x, name="mine", scale=2)
    assert (y.dtype, y.requires_grad, count.item(), count.requires_grad, name) == (
        torch.float32,
        True,
        2,
        False,
        "mine",
    )
    y.relu_().sum().backward()
    assert x.grad is not None and x.grad.dtype == torch.bfloat16
    with torch.no_grad():
        assert not energy(x).requires_grad
    assert fw.jit(lambda x: x.argmax(axis=1))(x).tolist() == [0, 0]
    assert energy.explain(x).kernels == 1


def test_no_gradient_is_lost_or_stale() -> None:
    x = drawn(3)
    with pytest.raises(TypeError, match="pass it as an argument"):
        fw.jit(lambda y: y * fw.constant(x))(x)
    with pytest.raises(TypeError, match="autograd cannot follow"):
        fw.jit(lambda x: x.map(fw.some))(x)
    loss = energy(y := x.clone())
    y += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_result_does_not_keep_itself_alive() -> None:
    gc.disable()
    try:
        result = weakref.ref(softmax(drawn(3)))
        assert result() is None
    finally:
        gc.enable()
