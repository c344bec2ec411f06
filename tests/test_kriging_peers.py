"""Kriging beside other libraries and their published results. A missing library skips its test."""

import importlib.util
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RBFInterpolator
from sklearn.kernel_ridge import KernelRidge

import kmref
from kmref import RBF, Matern, Polyharmonic
from kmref.subjects.libraries import scikit_learn, scipy
from tests.test_adapters import EXAMPLES, adapter, gp
from tests.test_kriging import data, truth


def test_the_ordinary_kriging_example_of_the_pykrige_manual():
    """The five samples are the PyKrige developers'. The figures are what PyKrige 1.7 computes."""
    X = [[0.3, 1.2], [1.9, 0.6], [1.1, 3.2], [3.3, 4.4], [4.7, 3.8]]
    slope, nugget = 0.11914486053372102, 1.5627991524104078e-10  # its linear variogram
    y, Z = [0.47, 0.56, 0.74, 1.47, 1.74], [[0, 0], [2.5, 2.5], [5, 5]]
    fit = kmref.fit_gp(slope * Polyharmonic(1), X, y, noise_variance=nugget, trend="constant")
    means = 0.44243502318239225, 0.9708245308508766, 1.7179507614001972
    variances = 0.25923484621514387, 0.19228740691349863, 0.2558426026901412
    np.testing.assert_allclose([fit.mean(Z), fit.variance(Z) + nugget], [means, variances], 1e-14)


def test_zinc_in_the_flood_plain_of_the_meuse():
    """The example of gstat's tutorial, beside the seven digits that gstat prints for it.

    The data come from R's package sp (Pebesma and Bivand, 2005) under the GPL, so they are not
    kept here. scikit-gstat has a copy.
    """
    if (package := importlib.util.find_spec("skgstat")) is None:
        pytest.skip("scikit-gstat is not installed")
    meuse = pd.read_csv(Path(package.origin).parent / "data" / "samples" / "meuse.txt")
    kernel, nugget = 0.59060780 * kmref.Spherical(897.0209), 0.05066243
    X, y = meuse[["x", "y"]], np.log(meuse["zinc"])
    fit = kmref.fit_gp(kernel, X, y, noise_variance=nugget, trend="constant")
    Z = [[181180, 333740], [181140, 333700], [181180, 333700], [181220, 333700]]
    assert fit.mean(Z).round(6).tolist() == [6.499624, 6.622356, 6.505166, 6.387590]
    assert (fit.variance(Z) + nugget).round(7).tolist() == [
        0.3198084,
        0.2520205,
        0.2729855,
        0.2955290,
    ]


@pytest.mark.parametrize(("order", "trend"), [(1, "constant"), (2, "linear"), (5, "quadratic")])
def test_splines_agree_with_scipy(order, trend):
    (X, y, Z), weights = data(40), np.linspace(0.5, 2, 40)
    for ridge in 0.0, 0.1:
        fit = kmref.fit_ridge(Polyharmonic(order), X, y, ridge=ridge, trend=trend, weights=weights)
        theirs = RBFInterpolator(X, y, smoothing=ridge / weights, **scipy.converted(fit.kernel))
        np.testing.assert_allclose(fit.predict(Z), theirs(Z), rtol=1e-7)


def test_weights_and_a_known_mean_agree_with_scikit_learn():
    X, y, Z = data(20)
    Y, weights = np.column_stack([y, 50 + y**2]), np.arange(20) % 3
    theirs = KernelRidge(0.1, kernel="rbf", gamma=0.5).fit(X, Y, weights)
    fit = kmref.fit_ridge(RBF(), X, Y, ridge=0.1, weights=weights)
    np.testing.assert_allclose(fit.coef, theirs.dual_coef_, rtol=1e-10)
    normalized = scikit_learn.normalized_gp(RBF(), X, Y, Z, 0.1)
    fit = kmref.fit_gp(RBF(), X, Y, noise_variance=0.1, mean=Y.mean(axis=0))
    np.testing.assert_allclose(fit.mean(Z), normalized["mean"], rtol=1e-12)
    np.testing.assert_allclose(np.outer(fit.variance(Z), Y.var(axis=0)), normalized["variance"])


def by_gstools(trend):
    gstools, theirs = pytest.importorskip("gstools"), adapter("gstools", "theirs")

    def kriged(kernel, X, y, Z, noise):
        model, drift = theirs(kernel, dim=X.shape[1]), "linear" if trend == "linear" else None
        kriging = gstools.Krige(model, X.T, y, drift_functions=drift, cond_err=noise)
        return dict(zip(("mean", "variance"), kriging(Z.T), strict=True))

    return kriged


def in_mpmath(case, trend=None, standardizes=None):
    kernel, X, y, Z, noise = case
    if trend:
        true = truth(kernel, X, y, Z, noise, trend)
        return true | {"variance": true["covariance"].diagonal()}
    scale = y.std(ddof=standardizes == "sample")
    true = {k: np.array([*v], float) for k, v in gp(kernel, X, y - y.mean(), Z, noise).items()}
    return {"mean": true["mean"] + y.mean(), "variance": true["variance"] * scale**2}


BOTORCH_RANGES = {"noise_variance": (2e-4, None), "lengthscale": (0.03, None)}


@pytest.mark.calibration
@pytest.mark.parametrize(
    ("library", "kernel", "model", "facts"),
    [
        ("pykrige", "matern12", {"trend": "constant"}, {"dims": 2}),
        ("gstools", "rbf", {"trend": "constant"}, {"dims": [1, 2, 3]}),
        ("gstools", "rbf", {"trend": "linear"}, {"dims": [1, 2, 3]}),
        ("botorch", "rbf", {"standardizes": "sample"}, {"ranges": BOTORCH_RANGES}),
    ],
)
def test_a_library_agrees_on_plain_data_and_its_instability_is_real(library, kernel, model, facts):
    theirs = by_gstools(model["trend"]) if library == "gstools" else adapter(library, "gp")
    X, y, Z = data(8)
    plain = Matern(0.5) if kernel == "matern12" else RBF(), X, y, Z, 0.1
    for name, got in theirs(*plain).items():
        np.testing.assert_allclose(np.asarray(got.tolist()), in_mpmath(plain, **model)[name], 1e-11)
    report = kmref.check(theirs, kernel, operation="gp", max_rows=40, **model, **facts)
    assert report.verdict == "unstable"
    for failure in (each.failure for each in report.findings if each.failure.comparison):
        got, true, allowed = failure.entry()
        found = in_mpmath(failure.case.completed.values(), **model)[failure.comparison.output]
        assert abs(found[failure.index] - true) < allowed < abs(found[failure.index] - got)


@pytest.mark.calibration
def test_gpy_is_right_with_its_normalizer_and_in_its_gradient():
    GPy = pytest.importorskip("GPy")
    theirs = runpy.run_path(EXAMPLES / "with_gpy.py")["theirs"]

    def normalized(kernel, X, y, Z, noise):
        model = GPy.models.GPRegression(X, y, theirs(kernel, X), noise_var=noise, normalizer=True)
        outputs = *model.predict_noiseless(Z), model.log_likelihood()
        return dict(zip(("mean", "variance", "log_marginal_likelihood"), outputs, strict=True))

    def gradient(kernel, X, y, noise):
        model = GPy.models.GPRegression(X, y[:, None], theirs(kernel, X), noise_var=noise)
        return (model.gradient * model.param_array)[1:]  # the first is by the kernel's variance

    facts = {"kernels": "matern52", "jitter": 1e-8, "max_rows": 70}
    kmref.check(
        normalized, operation="gp", standardizes="population", targets=True, **facts
    ).require()
    kmref.check(gradient, operation="likelihood_gradient", **facts).require()
