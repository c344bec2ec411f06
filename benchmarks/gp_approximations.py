"""The sparse GP and the GP classifier, from points to predictions."""

import importlib.util

import gpytorch
import numpy as np
import torch
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process import kernels as theirs

import kmref
from benchmarks.harness import Row, relative_difference

DIMS, LENGTH, NOISE = 6, 1.5, 0.05


def data(n, m):
    rng = np.random.default_rng(7)
    X = rng.normal(size=(n + m, DIMS))
    return X[:n], np.sin(X[:n, 0] + X[:n, 1] * X[:n, 2]) + 0.2 * rng.normal(size=n), X[n:]


class Model(gpytorch.models.ExactGP):
    def __init__(self, X, y, S):
        super().__init__(X, y, gpytorch.likelihoods.GaussianLikelihood().double())
        base = gpytorch.kernels.RBFKernel().double()
        base.lengthscale, self.likelihood.noise = torch.tensor([LENGTH, NOISE], dtype=X.dtype)
        self.kernel = gpytorch.kernels.InducingPointKernel(base, S, self.likelihood)

    def forward(self, X):
        return gpytorch.distributions.MultivariateNormal(X.new_zeros(len(X)), self.kernel(X))


def sparse_row(n, inducing, method, m=0):
    """With no test points, the objective alone. GPyTorch has that for VFE only."""
    X, y, Z = data(n, m)
    S, kernel = X[:inducing], kmref.RBF(LENGTH)
    tensors = [torch.from_numpy(array) for array in (X, y, S, Z)]
    model = Model(*tensors[:3])

    def ours():
        fit = kmref.fit_sparse_gp(kernel, X, y, inducing=S, noise_variance=NOISE, method=method)
        return (fit.mean(Z), fit.variance(Z)) if m else fit.objective

    @torch.no_grad()
    def by_gpytorch():
        model.train()  # which forgets the last fit
        if not m:
            bound = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
            return n * bound(model(tensors[0]), tensors[1])
        with gpytorch.settings.sgpr_diagonal_correction(method == "fitc"):
            posterior = model.eval()(tensors[3])
            return posterior.mean.numpy(), posterior.variance.numpy()

    def differ(ours, theirs):
        """Without its correction, GPyTorch leaves K − Q out of the variance."""
        rows = slice(1 if method == "vfe" else 2)
        return relative_difference(np.atleast_1d(ours)[rows], np.atleast_1d(theirs)[rows])

    peers = {"GPyTorch": by_gpytorch}
    if importlib.util.find_spec("GPy"):
        peers["GPy"] = by_gpy(X, y, S, Z, method)
    job = f"mean and variance at {m:,} points" if m else "objective"
    name = f"sparse GP by {method.upper()}, n = {n:,}, {inducing} inducing points, {job}"
    return Row(name, ours, peers, agreement=1e-3, differ=differ)  # GPy adds a jitter


def by_gpy(X, y, S, Z, method):
    """Its inference alone, without the gradients that a model would compute as well."""
    import GPy

    kinds = GPy.inference.latent_function_inference
    kernel, noise = GPy.kern.RBF(DIMS, 1, LENGTH), GPy.likelihoods.Gaussian(variance=NOISE)

    def fit():
        inference = kinds.FITC() if method == "fitc" else kinds.VarDTC()
        posterior, objective, _ = inference.inference(kernel, X, S, noise, y[:, None])
        if not len(Z):
            return objective.item()
        return [column[:, 0] for column in posterior._raw_predict(kernel, Z, S)]

    return fit


def million_row():
    X, y, _ = data(10**6, 0)
    given = {"inducing": X[:200], "noise_variance": NOISE}
    return Row(
        "sparse GP by VFE, n = 1,000,000, 200 inducing points",
        lambda: kmref.fit_sparse_gp(kmref.RBF(LENGTH), X, y, **given).objective,
        {},
        slow=True,
    )


def classifier_row(n, m, scale):
    X, y, Z = data(n, m)
    model = GaussianProcessClassifier(scale * theirs.RBF(LENGTH), optimizer=None)
    kernel = scale * kmref.RBF(LENGTH)
    return Row(
        f"GP classifier of variance {scale:g}, fit and probability, n = {n:,}, m = {m:,}",
        lambda: kmref.fit_gp_classifier(kernel, X, y > 0).probability(Z),
        {"scikit-learn": lambda: model.fit(X, y > 0).predict_proba(Z)[:, 1]},
        agreement=1e-3,  # it approximates the integral
    )


def tuning_row(n):
    X, y, _ = data(n, 0)
    model, kernel = GaussianProcessClassifier(1.0 * theirs.RBF()), 1.0 * kmref.RBF()
    return Row(
        f"tune a GP classifier, n = {n:,}",
        lambda: kmref.tune_gp(kernel, X, y > 0, likelihood="logistic").log_marginal_likelihood,
        {"scikit-learn": lambda: model.fit(X, y > 0).log_marginal_likelihood_value_},
        agreement=1e-6,
    )


def rows():
    yield sparse_row(200, 20, "vfe", 50)
    yield sparse_row(5000, 100, "vfe")
    yield sparse_row(5000, 100, "fitc", 1000)
    yield sparse_row(30_000, 300, "vfe", 1000)
    yield million_row()
    yield classifier_row(40, 40, 4.0)
    yield classifier_row(400, 400, 100.0)
    yield classifier_row(2000, 500, 4.0)
    yield tuning_row(400)
