"""Kriging, splines, weights and several targets, from points to predictions."""

import importlib.util

import numpy as np
from scipy.interpolate import RBFInterpolator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as theirs
from sklearn.kernel_ridge import KernelRidge

import kmref
from benchmarks.harness import Row
from benchmarks.regression import KERNEL, NOISE, PEER, data

_OPTIONAL = "pykrige", "gstools"


def field(n, m, d=2):
    """Scattered samples of a sloping landscape."""
    points = np.random.default_rng(0).random((n + m, d))
    return points[:n], np.sin(5 * points[:n]).prod(axis=1) + points[:n, 0], points[n:]


def spline_row(n, m, order, name, d=2, ridge=0.0):
    (X, y, Z), kernel = field(n, m, d), kmref.Polyharmonic(order)
    return Row(
        f"{name} {'smoothing' if ridge else 'interpolation'}, d = {d}, n = {n:,}, m = {m:,}",
        lambda: kmref.fit_ridge(kernel, X, y, ridge=ridge, trend="linear").predict(Z),
        {"SciPy": lambda: RBFInterpolator(X, y, smoothing=ridge, kernel=name.replace(" ", "_"))(Z)},
        agreement=1e-7,
    )


def kriging_row(n, m, trend):
    import gstools
    from pykrige import OrdinaryKriging, UniversalKriging

    (X, y, Z), model = field(n, m), {"psill": 1.0, "range": 0.9, "nugget": NOISE}

    def ours():
        fit = kmref.fit_gp(kmref.Matern(0.5, 0.3), X, y, noise_variance=NOISE, trend=trend)
        return fit.mean(Z), fit.variance(Z) + NOISE

    def pykrige():
        given = *X.T, y, "exponential", model
        if trend == "constant":
            return OrdinaryKriging(*given).execute("points", *Z.T)
        return UniversalKriging(*given, drift_terms=["regional_linear"]).execute("points", *Z.T)

    def by_gstools():
        covariance = gstools.Exponential(dim=2, len_scale=0.3, nugget=NOISE)
        drift = "linear" if trend == "linear" else None
        return gstools.Krige(covariance, X.T, y, drift_functions=drift, pseudo_inv=False)(Z.T)

    name = f"kriging with a {trend} trend, mean and variance, n = {n:,}, m = {m:,}"
    return Row(name, ours, {"PyKrige": pykrige, "GSTools": by_gstools})


def columns(n, m):
    X, y, Z = data(n, m)
    return X, np.column_stack([y**power for power in range(1, 6)]), Z


def weighted_row(n, m):
    (X, Y, Z), weights = columns(n, m), np.random.default_rng(1).uniform(0.5, 2, n)
    model = KernelRidge(alpha=NOISE, kernel="rbf", gamma=KERNEL.gamma)
    return Row(
        f"ridge with weights and 5 targets, n = {n:,}, m = {m:,}",
        lambda: kmref.fit_ridge(KERNEL, X, Y, ridge=NOISE, weights=weights).predict(Z),
        {PEER: lambda: model.fit(X, Y, weights).predict(Z)},
    )


def centred_row(n, m):
    X, Y, Z = columns(n, m)
    prior = theirs.RBF(KERNEL.lengthscale)
    model = GaussianProcessRegressor(prior, alpha=NOISE, optimizer=None, normalize_y=True)

    def ours():
        fit = kmref.fit_gp(KERNEL, X, Y, noise_variance=NOISE, mean=Y.mean(axis=0))
        return fit.mean(Z), np.outer(np.sqrt(fit.variance(Z)), Y.std(axis=0))

    return Row(
        f"GP with a known mean and 5 targets, n = {n:,}, m = {m:,}",
        ours,
        {PEER: lambda: model.fit(X, Y).predict(Z, return_std=True)},
    )


def rows():
    sizes = (50, 50), (400, 400), (2000, 1000)
    # PyKrige's universal kriging takes ten seconds at 1,000 points.
    surveys = (
        (50, 50, "constant"),
        (1000, 1000, "constant"),
        (50, 50, "linear"),
        (300, 300, "linear"),
    )
    return [
        *(spline_row(n, m, 2, "thin plate spline") for n, m in sizes),
        spline_row(1000, 1000, 3, "cubic", d=3, ridge=1e-3),
        *(kriging_row(*each) for each in surveys if all(map(importlib.util.find_spec, _OPTIONAL))),
        *(row(n, m) for row in (weighted_row, centred_row) for n, m in ((50, 50), (1500, 500))),
    ]
