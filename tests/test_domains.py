"""Whatever makes points of its own for a kernel keeps them where the kernel has a value."""

from dataclasses import dataclass

import numpy as np
import pytest
from matplotlib.figure import Figure

import kmref
from kmref import RBF, Brownian, ChiSquared, Cosine, Precomputed, Sigmoid, Spherical, plots
from kmref.arithmetic import R, dot, maximum, minimum, total
from kmref.checking.plan import make_plan
from kmref.operations.kernel import KERNEL, symmetry

UNIT = kmref.Domain(least=0, most=1, most_columns=1)
X = np.random.default_rng(0).uniform(0.01, 2, size=(12, 2))
LABELS = np.sign(X[:, 0] - X[:, 1])


@dataclass(frozen=True)
class Bridge(kmref.Kernel, domain=UNIT):
    @staticmethod
    def formula(x: R, z: R) -> R:
        return total(minimum(x, z)) - dot(x, z)


@dataclass(frozen=True)
class Larger(kmref.Kernel, domain=UNIT):
    @staticmethod
    def formula(x: R, z: R) -> R:
        return total(maximum(x, z))


def two_outputs(covariance):
    return Precomputed([[2, covariance], [covariance, 2]]).on(1) * RBF().on(0)


@pytest.mark.parametrize(
    "kernel", [Brownian() * Spherical(), RBF([1, 2]), Bridge(), two_outputs(1)], ids=str
)
def test_check_kernel_asks_inside_the_domain(kernel):
    report = make_plan(kernel, None, KERNEL, max_rows=8).run([symmetry])
    assert report.verdict == "right", str(report)


@pytest.mark.parametrize("kernel", [Larger(), two_outputs(3)], ids=str)
def test_check_kernel_finds_a_witness_inside_the_domain(kernel):
    report = kmref.check_kernel(kernel, max_rows=8, seconds=0)
    w = report.failure.comparison.witness["w"]
    assert w @ kernel(report.failure.case.X) @ w < 0


@pytest.mark.parametrize("fit", [kmref.fit_svm, kmref.fit_gp_classifier])
@pytest.mark.parametrize("kernel", [ChiSquared(), Brownian().on(0) + RBF().on(1)], ids=str)
def test_a_boundary_is_drawn_inside_the_domain(kernel, fit):
    fitted = fit(kernel, X, LABELS)
    ax = plots.boundary(fitted, X, LABELS, resolution=40, ax=Figure().subplots())
    (curve,) = (line.get_xydata() for line in ax.lines if line.get_label() == "f = 0")
    f = getattr(fitted, "decision", fitted)
    assert np.abs(f(curve)).max() < 0.02 * np.abs(f(X)).max()


@pytest.mark.parametrize("gram", [lambda k, X: k(X), kmref.exact.gram, kmref.kernel_gradient])
def test_a_negative_diagonal_cannot_be_normalised(gram):
    with pytest.raises(ValueError, match=r"row 0 has k\(x, x\) < 0"):
        gram(Sigmoid(1, -9).normalized(), X)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: (2 * Cosine([1, 2, 3]))(X), "2 columns but 3 periods"),
        (lambda: Precomputed(np.eye(3))(np.eye(3)), "its points are row numbers"),
        (lambda: kmref.check_kernel(Precomputed(np.eye(3))), "kmref.psd_test"),
    ],
)
def test_points_of_the_wrong_kind_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
