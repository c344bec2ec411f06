"""Arrays of other libraries and byte orders, in the public functions."""

import ml_dtypes
import numpy as np
import pandas as pd
import pytest

import kmref
from kmref.runtime.foreign import format_of
from kmref.runtime.validation import number, real_array

X = np.array([[0.5, 1.0], [-2.0, 0.25], [3.0, 1.5]])  # exact in every format


def torch_tensor(values, dtype, **options):
    torch = pytest.importorskip("torch")
    return torch.tensor(values, dtype=getattr(torch, dtype), **options)


def jax_array(values, dtype):
    return pytest.importorskip("jax.numpy").asarray(values, dtype=dtype)


KINDS = {
    "big-endian": (lambda a: a.astype(">f4"), "float32"),
    "big-endian double": (lambda a: a.astype(">f8"), "float64"),
    "bfloat16": (lambda a: a.astype(ml_dtypes.bfloat16), "bfloat16"),
    "frame": (lambda a: pd.DataFrame(a.astype("float32")), "float32"),
    "mixed frame": (lambda a: pd.DataFrame(a).astype({1: "float32"}), "float32"),
    "nullable frame": (lambda a: pd.DataFrame(a).astype("Float32"), "float32"),
    "frame with telling names": (
        lambda a: pd.DataFrame(a).rename(columns={0: "detach", 1: "toarray"}),
        "float64",
    ),
    "lists": (lambda a: a.tolist(), "float64"),
    "mixed rows": (lambda a: [a[0], *a[1:].astype("float32")], "float32"),
    "torch bfloat16": (lambda a: torch_tensor(a, "bfloat16"), "bfloat16"),
    "torch with gradients": (lambda a: torch_tensor(a, "float32", requires_grad=True), "float32"),
    "torch rows": (lambda a: list(torch_tensor(a, "bfloat16", requires_grad=True)), "bfloat16"),
    "jax bfloat16": (lambda a: jax_array(a, "bfloat16"), "bfloat16"),
}


@pytest.mark.parametrize(("make", "name"), KINDS.values(), ids=KINDS)
def test_every_kind_of_array_gives_its_values_and_its_format(make, name):
    assert np.array_equal(real_array(make(X), "X"), X)
    assert format_of(make(X)).name == name
    k = kmref.RBF(2.0)
    assert np.array_equal(k(make(X)), k(X))
    report = kmref.audit(make(k(X)), k, make(X))
    assert (report.verdict, report.precision.dtype) == ("right", name)


def test_a_tensor_serves_as_one_number():
    assert number(torch_tensor(0.5, "bfloat16", requires_grad=True), "ridge") == 0.5


def test_a_tensor_of_large_integers_is_not_rounded():
    with pytest.raises(ValueError, match="cannot hold exactly"):
        real_array(torch_tensor([2**53 + 1], "int64"), "X")


def test_an_array_on_a_device_is_fetched():
    class OnDevice:
        __cuda_array_interface__ = None

        def get(self):
            return X.astype("float16")

    assert np.array_equal(real_array(OnDevice(), "X"), X)
    assert format_of(OnDevice()).name == "float16"


def test_eight_bits_convert_but_are_not_judged():
    tensor = torch_tensor(X, "float8_e4m3fn")
    assert np.array_equal(real_array(tensor, "X"), X)
    with pytest.raises(TypeError, match="float8_e4m3fn keeps too few digits"):
        format_of(tensor)


def test_records_are_refused():
    with pytest.raises(TypeError, match="not records"):
        real_array(np.zeros(3, [("a", "f8"), ("b", "f8")]), "X")


def test_labels_and_assertions_take_tensors():
    y = torch_tensor([1, -1, 1], "bfloat16", requires_grad=True)
    assert kmref.fit_svm(kmref.RBF(), X, y).predict(X).tolist() == [1, -1, 1]
    kmref.testing.assert_close(y, [1, -1, 1], within=0)


def test_differences_are_not_taken_in_bfloat16():
    with pytest.raises(kmref.PrecisionError, match="f returns bfloat16"):
        kmref.empirical_ntk(lambda theta, Z: (Z @ theta).astype(ml_dtypes.bfloat16), [1, 2], X)
