"""Ridge regression and Gaussian processes: what a fit accepts, keeps and refuses."""

import pickle
from dataclasses import FrozenInstanceError, dataclass

import numpy as np
import pandas as pd
import pytest

import kmref
from kmref import RBF, Linear, PrecisionError, exact
from kmref.arithmetic import sqdist

both_tiers = pytest.mark.parametrize("tier", [kmref, exact], ids=["float64", "exact"])


every_fit = pytest.mark.parametrize(
    "fit",
    [
        lambda *data: kmref.fit_ridge(*data, ridge=0.1).predict,
        lambda *data: kmref.fit_ridge_mean_loss(*data, alpha=0.1).predict,
        lambda *data: kmref.ridge_path(*data, ridges=[0.1]).predict,
        lambda *data: kmref.fit_gp(*data, noise_variance=0.1).mean,
        lambda *data: kmref.fit_gp(*data, noise_variance=0.1).variance,
        lambda *data: kmref.fit_gp(*data, noise_variance=0.1).covariance,
        lambda *data: kmref.fit_gp(*data, noise_variance=0.1).interval,
        lambda *data: exact.fit_ridge(*data, ridge=0.1).predict,
        lambda *data: exact.fit_gp(*data, noise_variance=0.1).mean,
        lambda *data: exact.fit_gp(*data, noise_variance=0.1).variance,
        lambda *data: exact.fit_gp(*data, noise_variance=0.1).covariance,
        lambda *data: exact.fit_gp(*data, noise_variance=0.1).interval,
    ],
)


@dataclass(frozen=True)
class Parabola(kmref.Kernel):
    """Not a kernel."""

    lengthscale: float = 1.0

    @staticmethod
    def formula(x, z, lengthscale):
        return 1 - sqdist(x, z, lengthscale)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 1, 1], "only one class"),
        ([1, 2, 3], "3 classes"),
        ([0, 1, np.nan], r"y\[2\] is missing"),
        (["a", np.nan, "b"], r"y\[1\] is missing"),
        (pd.array(["a", "b", None]), r"y\[2\] is missing"),
        ([0, 1], "length 2 but X has 3"),
        ([[0], [1], [0]], "one label per point"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        kmref.fit_least_squares_classifier(RBF(), [0, 1, 2], y, ridge=1)


@every_fit
def test_bad_data(fit):
    for arguments, error, message in [
        ((RBF(), [0, 1], [1]), ValueError, "y has length 1 but X has 2 rows"),
        ((RBF(), [0, 1], [1, np.nan]), ValueError, r"y\[1\] is NaN"),
        ((RBF(), [], []), ValueError, "X has no rows"),
        ((RBF(), [0], 1.0), ValueError, "y must hold"),
        ((RBF((1, 2)), [0], [1]), ValueError, "2 lengthscales"),
        ((kmref.CosineSimilarity(), [1, 0], [1, 1]), ValueError, "row 1 is a zero vector"),
        (("rbf", [0], [1]), TypeError, "kernel must be"),
    ]:
        with pytest.raises(error, match=message):
            fit(*arguments)


@every_fit
def test_new_points(fit):
    frame = pd.DataFrame({"a": [0.0, 1.0], "b": [2.0, 1.0]})
    output = fit(RBF(), frame, pd.Series([1.0, 2.0]))
    np.testing.assert_array_equal(output(frame), output(frame.to_numpy()))
    assert np.size(output(np.empty((0, 2)))) == 0
    with pytest.raises(ValueError, match=r"columns \('b', 'a'\)"):
        output(frame[["b", "a"]])
    with pytest.raises(ValueError, match="Z has 1 columns"):
        output([0, 1])


@every_fit
def test_a_fit_is_frozen_and_owns_its_data(fit):
    X, y = np.array([[0.0], [1.0]]), np.array([1.0, 2.0])
    output = fit(RBF(), X, y)
    before = output([0.3])
    assert (X.tolist(), y.tolist()) == ([[0], [1]], [1, 2])
    X[:], y[:] = 5, 6
    np.testing.assert_array_equal(output([0.3]), before)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(output))([0.3]), before)
    with pytest.raises(FrozenInstanceError):
        output.__self__.y = y
    with pytest.raises(ValueError, match="read-only"):
        output.__self__.coef[0] = 0


SMALL = RBF(), [0, 1], [1, 2]


def tuned(**options):
    return kmref.tune_gp(*SMALL, noise_variance=0.1, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kmref.fit_ridge(*SMALL, ridge=-1), "ridge must be 0 or more"),
        (lambda: kmref.fit_ridge_mean_loss(*SMALL, alpha=np.nan), "alpha is NaN"),
        (lambda: kmref.ridge_path(*SMALL, ridges=[]), "one or more"),
        (lambda: kmref.ridge_path(*SMALL, ridges=[1, -1]), "ridges must be 0 or more"),
        (lambda: kmref.fit_gp(*SMALL, noise_variance=[1, -1]), "noise_variance must be 0 or more"),
        (lambda: kmref.fit_gp(*SMALL, noise_variance=[1, 1, 1]), "each of the 2 rows of X"),
        (lambda: kmref.fit_gp(RBF(), [0], [[[1]]], noise_variance=1), "one row per point"),
        (lambda: kmref.fit_gp(*SMALL, noise_variance=[1, 2]).interval([0]), "per-point noise"),
        (lambda: kmref.fit_gp(*SMALL, noise_variance=1).interval([0], 95), "below 1"),
        (lambda: kmref.sample_prior(RBF(), [0], 0, rng=0), "count must be"),
        (lambda: tuned(fixed=["gamma"]), "no parameter 'gamma' among"),
        (lambda: tuned(bounds={"lengthscale": (2, 3)}), r"bounds\['lengthscale'\]"),
        (lambda: tuned(max_evaluations=2), "no maximum within"),
        (lambda: kmref.fit_ridge(RBF(), np.arange(1e6), np.ones(10**6), ridge=1), "fit_ridge_cg"),
        (lambda: kmref.kernel_gradient(RBF(), np.arange(1e6)), "GB of memory"),
    ],
)
def test_bad_options(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kmref.fit_ridge(RBF(), [0, 0], [1, 2], ridge=0), r"kmref\.exact\.fit_ridge"),
        (
            lambda: kmref.fit_gp(RBF(), [0, 1e-7], [1, 2], noise_variance=0),
            r"4e\+14.*exact\.fit_gp",
        ),
        (lambda: kmref.fit_ridge(1e-310 * RBF(), [0], [1e-300], ridge=0), "rescale the kernel"),
        (lambda: kmref.fit_ridge(1e308 * RBF(), [0], [1], ridge=1e308), "rescale the kernel"),
        (lambda: kmref.fit_ridge(1e200 * RBF(), [0], [1e-200], ridge=0), "out of float64's range"),
        (lambda: kmref.fit_ridge(1e-200 * RBF(), [0], [1e200], ridge=0), "out of float64's range"),
        (lambda: kmref.fit_ridge(RBF(), [0], [1e200], ridge=1).objective, "overflows"),
        (lambda: kmref.fit_ridge(Linear(), [1], [1e200], ridge=1).predict([1e200]), "overflows"),
        (lambda: kmref.ridge_path(RBF(), [0], [1e200], ridges=[1]).loo_error, "overflows"),
        (
            lambda: kmref.fit_gp(RBF(), [0], [1e200], noise_variance=1).log_marginal_likelihood,
            "over",
        ),
    ],
)
def test_what_float64_cannot_deliver_is_refused(call, message):
    with pytest.raises(PrecisionError, match=message):
        call()


@both_tiers
def test_a_formula_that_is_no_kernel_is_named(tier):
    fit = tier.fit_gp(Parabola(), [0], [1], noise_variance=0)
    for call in (fit.variance, fit.covariance, lambda Z: kmref.sample_prior(Parabola(), Z, rng=0)):
        with pytest.raises(ValueError, match="not positive semidefinite"):
            call([3, 0])
    with pytest.raises(ValueError, match="not positive"):
        tier.fit_gp(Parabola(), [0, 3], [1, 1], noise_variance=0.1)
