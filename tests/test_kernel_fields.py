"""A kernel's parameters are its fields: one that is kept elsewhere, or misplaced, is refused."""

import copy
import pickle
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import kmref
from kmref import RBF, Kernel, Linear, Matern
from kmref.arithmetic import FormulaError, dist, dot, exp, sqdist
from tests.own_kernels import kernel_of

X = np.random.default_rng(0).normal(size=(3, 3))


def test_a_formula_follows_a_global_that_changes():
    settings = {"degree": 2}
    kind = type(kernel_of(lambda x, z, a: dot(x, z) ** settings["degree"]))
    assert kind()([2]) == 16
    settings["degree"] = 3
    assert kind()([2]) == kmref.exact.gram(kind(), [2]) == 64


def test_a_parameter_read_from_self_has_its_derivative():
    @dataclass(frozen=True)
    class Method(Kernel):
        width: float = 2.0
        smooth: bool = True

        def formula(self, x, z, width, smooth):
            return exp(-sqdist(x, z, self.width) / 2) if self.smooth else exp(-dist(x, z, width))

    for mine, same in (Method(), RBF(2)), (Method(smooth=False), Matern(0.5, 2)):
        np.testing.assert_allclose(*(kmref.kernel_gradient(k, X) for k in (mine, same)), rtol=1e-14)


def test_a_number_derived_beforehand_is_refused():
    @dataclass(frozen=True)
    class Derived(Kernel):
        width: float = 2.0

        def __post_init__(self):
            object.__setattr__(self, "rate", self.width**-2)

        def formula(self, x, z, width):
            return exp(-self.rate * sqdist(x, z, 1))

    with pytest.raises(FormulaError, match=r"self\.rate.*inside the formula"):
        Derived()(X)


class Doubled(RBF):
    def __init__(self, half):
        super().__init__(2 * half)


@dataclass(frozen=True, eq=False)
class ByHand(Kernel):
    width: float

    def __init__(self, width):
        object.__setattr__(self, "width", width)

    @staticmethod
    def formula(x, z, width):
        return exp(-sqdist(x, z, width))


@pytest.mark.parametrize("kind", [Doubled, ByHand])
def test_an_init_that_only_sets_fields_is_a_value(kind):
    kernel = kind(2)
    assert pickle.loads(pickle.dumps(kernel)) == copy.copy(kernel) == kind(2.0) != kind(3)
    assert len({kernel, kind(2), kind(3)}) == 2
    assert kernel.with_parameters(kind(3).parameters) == kind(3)
    with pytest.raises(ValueError, match="must be positive"):
        kind(-1)


def test_parameters_outside_the_fields_are_refused():
    class Stored(Kernel):
        def __init__(self, width):
            self.width = width

    class Undecorated(Kernel):
        width: float = 1.0
        formula = staticmethod(ByHand.formula)

    class Shadowing(RBF):
        lengthscale = 5.0

    @dataclass(frozen=True)
    class NotStatic(Kernel):
        def formula(x, z):
            return dot(x, z)

    uses = lambda: Stored(2), lambda: Undecorated(2), lambda: Undecorated()(X), Shadowing
    for use in (*uses, lambda: NotStatic()(X)):
        with pytest.raises(FormulaError, match=r"@dataclass\(frozen=True\)"):
            use()


FRAME = pd.DataFrame({"age": [20.0, 35, 50, 61], "income": [1e4, 5e4, 3e4, 9e4]})
LENGTHS, Y = pd.Series({"income": 2e4, "age": 10.0}), np.array([1, -1, 1, -1])
ENTRY_POINTS = {
    "k(X)": lambda k, X: k(X),
    "k(X, Z)": lambda k, X: k(X.to_numpy(), X),
    "diag": lambda k, X: k.diag(X),
    "exact.gram": kmref.exact.gram,
    "exact.diag": kmref.exact.diag,
    "exact.fit_ridge": lambda k, X: kmref.exact.fit_ridge(k, X, Y, ridge=1),
    "exact.fit_gp": lambda k, X: kmref.exact.fit_gp(k, X, Y, noise_variance=1),
    "exact.pca_eigenvalues": lambda k, X: kmref.exact.pca_eigenvalues(k, X, 1),
    "kernel_gradient": kmref.kernel_gradient,
    "fit_ridge": lambda k, X: kmref.fit_ridge(k, X, Y, ridge=1),
    "predict": lambda k, X: kmref.fit_ridge(k, X.to_numpy(), Y, ridge=1).predict(X),
    "ridge_path": lambda k, X: kmref.ridge_path(k, X, Y, ridges=[1]),
    "fit_ridge_cg": lambda k, X: kmref.fit_ridge_cg(k, X, Y, ridge=1, rng=0),
    "variance": lambda k, X: kmref.fit_gp(k, X.to_numpy(), Y, noise_variance=1).variance(X),
    "tune_gp": lambda k, X: kmref.tune_gp(k, X, Y, noise_variance=1, fixed=list(k.parameters)),
    "sample_prior": lambda k, X: kmref.sample_prior(k, X, 1, rng=0),
    "fit_svm": lambda k, X: kmref.fit_svm(k, X, Y, C=1),
    "svm_dual_matrix": lambda k, X: kmref.svm_dual_matrix(k, X, Y),
    "fit_perceptron": lambda k, X: kmref.fit_perceptron(k, X, Y),
    "fit_pca": lambda k, X: kmref.fit_pca(k, X, components=1),
    "mmd": lambda k, X: kmref.mmd(k, X.to_numpy(), X),
    "hsic": lambda k, X: kmref.hsic(Linear(), k, Y, X),
    "matvec": lambda k, X: kmref.matvec(k, X, None, Y),
    "nystrom": lambda k, X: kmref.nystrom(k, X, rank=2, rng=0),
    "random_fourier": lambda k, X: kmref.random_fourier(k, dims=2, features=4, rng=0)(X),
    "audit": lambda k, X: kmref.audit(np.eye(4), k, X),
}


@pytest.mark.parametrize("use", ENTRY_POINTS.values(), ids=ENTRY_POINTS)
def test_named_lengthscales_must_match_the_columns(use):
    kernel = 2 * RBF(LENGTHS)
    use(kernel, FRAME[LENGTHS.index])
    with pytest.raises(ValueError, match=r"has the columns \('age', 'income'\)"):
        use(kernel, FRAME)


def test_names_stay_with_the_kernel():
    kernel = RBF(LENGTHS)
    changed = kernel.with_parameters({"lengthscale[0]": 3})
    for same in changed, pickle.loads(pickle.dumps(kernel)), RBF.from_gamma(LENGTHS):
        assert same.column_names == ("income", "age")
    unnamed = pd.DataFrame(FRAME.to_numpy())
    assert np.array_equal(kernel(unnamed), RBF(pd.Series([2e4, 10]))(FRAME))
    with pytest.raises(ValueError, match="names its columns both"):
        (kernel + RBF(LENGTHS[::-1]))(unnamed)
