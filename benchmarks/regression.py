"""Ridge regression and Gaussian processes, from points to predictions."""

from functools import partial

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as theirs
from sklearn.kernel_ridge import KernelRidge

import kmref
from benchmarks.harness import Row, on_one_thread

PEER = "scikit-learn"
DIMS = 10
KERNEL = kmref.RBF(3.0)
NOISE = 0.01


def data(n, m=0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n + m, DIMS))
    return X[:n], np.sin(X[:n].sum(axis=1) / 3) + 0.1 * rng.normal(size=n), X[n:]


def ridge_row(n, m):
    X, y, Z = data(n, m)
    model = KernelRidge(alpha=NOISE, kernel="rbf", gamma=KERNEL.gamma)
    return Row(
        f"ridge fit and predict, n = {n:,}, m = {m:,}",
        lambda: kmref.fit_ridge(KERNEL, X, y, ridge=NOISE).predict(Z),
        {PEER: lambda: model.fit(X, y).predict(Z)},
    )


def gp_row(n, m):
    X, y, Z = data(n, m)
    model = GaussianProcessRegressor(theirs.RBF(KERNEL.lengthscale), alpha=NOISE, optimizer=None)

    def ours():
        fit = kmref.fit_gp(KERNEL, X, y, noise_variance=NOISE)
        return fit.mean(Z), np.sqrt(fit.variance(Z))

    return Row(
        f"GP fit, mean and variance, n = {n:,}, m = {m:,}",
        ours,
        {PEER: lambda: model.fit(X, y).predict(Z, return_std=True)},
    )


def quiet_gp_row(n, m):
    """Nearly free of noise, as in an emulator: the variances are tiny beside the prior's."""
    rng, noise = np.random.default_rng(0), 1e-10
    X, Z = rng.uniform(-1, 1, (n, 2)), rng.uniform(-1, 1, (m, 2))
    y, kernel = np.sin(3 * X).sum(axis=1), kmref.RBF(0.2)
    model = GaussianProcessRegressor(theirs.RBF(0.2), alpha=noise, optimizer=None)
    return Row(
        f"GP fit and variance at a noise of 1e-10, n = {n:,}, m = {m:,}",
        lambda: kmref.fit_gp(kernel, X, y, noise_variance=noise).variance(Z),
        {PEER: lambda: model.fit(X, y).predict(Z, return_std=True)[1] ** 2},
        differ=lambda ours, theirs: np.abs(ours - theirs).max(),
    )


def kernel_gradient_row(n, lengthscale):
    X = data(n)[0]
    kernel, prior = kmref.RBF(lengthscale), theirs.RBF(lengthscale)
    return Row(
        f"kernel gradient, {DIMS if np.ndim(lengthscale) else 'shared'} lengthscales, n = {n:,}",
        partial(kmref.kernel_gradient, kernel, X),
        {PEER: lambda: np.moveaxis(prior(X, eval_gradient=True)[1], 2, 0)},
    )


def one_point_row(n):
    X, y, Z = data(n, 1)
    fit = kmref.fit_gp(KERNEL, X, y, noise_variance=NOISE)
    model = GaussianProcessRegressor(theirs.RBF(KERNEL.lengthscale), alpha=NOISE, optimizer=None)
    return Row(
        f"GP mean and variance at one point, n = {n:,}",
        lambda: (fit.mean(Z), np.sqrt(fit.variance(Z))),
        {PEER: partial(model.fit(X, y).predict, Z, return_std=True)},
    )


def gradient_row(n):
    X, y, _ = data(n)
    lengthscales = np.linspace(2, 4, DIMS)
    kernel = kmref.RBF(lengthscales)
    prior = theirs.RBF(lengthscales) + theirs.WhiteKernel(NOISE)
    model = GaussianProcessRegressor(prior, alpha=0, optimizer=None).fit(X, y)

    def ours():
        fit = kmref.fit_gp(kernel, X, y, noise_variance=NOISE)
        return list(kmref.likelihood_gradient(fit).values())

    return Row(
        f"likelihood gradient, {DIMS} lengthscales, n = {n:,}",
        ours,
        {PEER: lambda: model.log_marginal_likelihood(prior.theta, eval_gradient=True)[1]},
    )


def path_row(n, m):
    X, y, Z = data(n, m)
    ridges = np.logspace(-4, 2, 30)
    models = [KernelRidge(alpha=ridge, kernel="rbf", gamma=KERNEL.gamma) for ridge in ridges]
    return Row(
        f"ridge path of {len(ridges)} values, n = {n:,}",
        lambda: kmref.ridge_path(KERNEL, X, y, ridges=ridges).predict(Z),
        {PEER: lambda: [model.fit(X, y).predict(Z) for model in models]},
    )


def co2_row():
    t, ppm = kmref.datasets.co2()
    y = ppm - ppm.mean()

    def covariance(rbf, periodic, rational_quadratic):
        seasons = 2.4**2 * rbf(90) * periodic
        return 66**2 * rbf(67) + seasons + 0.66**2 * rational_quadratic + 0.18**2 * rbf(0.134)

    kernel = covariance(kmref.RBF, kmref.Periodic(1, 1.3), kmref.RationalQuadratic(0.78, 1.2))
    prior = covariance(
        theirs.RBF, theirs.ExpSineSquared(1.3, 1), theirs.RationalQuadratic(1.2, 0.78)
    )
    model = GaussianProcessRegressor(prior + theirs.WhiteKernel(0.19**2), alpha=0)
    return Row(
        "tune 12 hyperparameters on the CO2 record",
        lambda: kmref.tune_gp(kernel, t, y, noise_variance=0.19**2).log_marginal_likelihood,
        {PEER: lambda: model.fit(t[:, None], y).log_marginal_likelihood_value_},
        agreement=1e-3,
        slow=True,
    )


def joint_row(n, m, draws=0):
    """Draws differ, so for those only the shapes are compared."""
    X, y, Z = data(n, m)
    model = GaussianProcessRegressor(theirs.RBF(KERNEL.lengthscale), alpha=NOISE, optimizer=None)

    def ours():
        fit = kmref.fit_gp(KERNEL, X, y, noise_variance=NOISE)
        return fit.sample(Z, draws, rng=0).T.shape if draws else fit.covariance(Z)

    def peer():
        fit = model.fit(X, y)
        return fit.sample_y(Z, draws).shape if draws else fit.predict(Z, return_cov=True)[1]

    job = f"{draws} draws" if draws else "covariance"
    return Row(f"GP fit and {job}, n = {n:,}, m = {m:,}", ours, {PEER: peer})


def rows():
    return [
        *(
            row(n, m)
            for row in (ridge_row, gp_row)
            for n, m in ((20, 20), (500, 500), (4000, 1000))
        ),
        on_one_thread(ridge_row(1500, 500)),
        on_one_thread(gp_row(1500, 500)),
        quiet_gp_row(100, 1000),
        quiet_gp_row(400, 1000),
        joint_row(180, 450),
        joint_row(180, 450, draws=10),
        one_point_row(1000),
        kernel_gradient_row(500, 3.0),
        kernel_gradient_row(500, np.linspace(2, 4, DIMS)),
        gradient_row(20),
        gradient_row(2000),
        path_row(1000, 200),
        co2_row(),
    ]
