"""Sound and faulty Gaussian process regression."""

import math
from dataclasses import replace

import numpy as np
from scipy import linalg
from sklearn.gaussian_process import GaussianProcessRegressor

from tests.zoo import Collection, solvers
from tests.zoo.solvers import expanded_rbf, gram, sklearn_kernel, system

SPECIMENS = zoo = Collection(operation="gp")
SMALL = {"max_rows": 70}  # most specimens need no large case, which takes most of the time
LIKELIHOOD = "log_marginal_likelihood"


def posterior(k, X, y, Z, noise, solve=solvers.cholesky, values=gram):
    A, cross = values(k, X, X) + noise * np.eye(len(X), dtype=X.dtype), values(k, X, Z)
    solved = solve(A, np.column_stack([y, cross]))
    covariance = values(k, Z, Z) - cross.T @ solved[:, 1:]
    logarithms = np.linalg.slogdet(A)[1] + len(X) * math.log(2 * math.pi)
    return {
        "mean": solved[:, 0] @ cross,
        "variance": np.diag(covariance),
        "covariance": covariance,
        LIKELIHOOD: -(y @ solved[:, 0] + logarithms) / 2,
    }


def only(name, *arguments):
    return posterior(*arguments)[name]


def from_sklearn(k, X, y, Z, noise, **options):
    model = GaussianProcessRegressor(sklearn_kernel(k), alpha=noise, optimizer=None, **options)
    mean, deviation = model.fit(X, y).predict(Z, return_std=True)
    return {
        "mean": mean,
        "variance": deviation**2,
        "covariance": model.predict(Z, return_cov=True)[1],
        LIKELIHOOD: model.log_marginal_likelihood_value_,
    }


@zoo.right("rbf")
@zoo.right("polynomial", dtype="float32", **SMALL)
def cholesky(k, X, y, Z, noise):
    L = linalg.cholesky(system(k, X, noise), lower=True)
    V, t = (linalg.solve_triangular(L, b, lower=True) for b in (gram(k, X, Z), y))
    return {
        "mean": t @ V,
        "variance": np.maximum(k.diag(Z).astype(Z.dtype) - (V * V).sum(0), 0),
        "covariance": gram(k, Z) - V.T @ V,
        LIKELIHOOD: -t @ t / 2 - np.log(np.diag(L) * math.sqrt(2 * math.pi)).sum(),
    }


@zoo.right("expression", **SMALL)
def lu(k, X, y, Z, noise):
    return posterior(k, X, y, Z, noise, solvers.lu)


@zoo.right("matern32", dtype="float32", **SMALL)
def eigh(k, X, y, Z, noise):
    return posterior(k, X, y, Z, noise, solvers.eigh)


@zoo.right("linear", **SMALL)
def lstsq(k, X, y, Z, noise):
    return posterior(k, X, y, Z, noise, solvers.lstsq)


@zoo.right("periodic", **SMALL)
def one_point_at_a_time(k, X, y, Z, noise):
    n, C = len(X), k(np.vstack([X, Z]))
    mean, total = np.zeros(len(C)), 0.0
    for i in range(n):
        spread, surprise = C[i, i] + noise, y[i] - mean[i]
        total -= (surprise**2 / spread + math.log(2 * math.pi * spread)) / 2
        mean, C = mean + C[i] / spread * surprise, C - np.outer(C[i] / spread, C[i])
    return {"mean": mean[n:], "covariance": C[n:, n:], LIKELIHOOD: total}


@zoo.right("matern52", **SMALL)
def scikit_learn(k, X, y, Z, noise):
    return from_sklearn(k, X, y, Z, noise)


@zoo.sound("rbf", tolerance=1e-6, max_rows=30)
def declared_tolerance(k, X, y, Z, noise):
    return posterior(k, X, y, Z, noise, lambda A, b: solvers.conjugate_gradients(A, b, 1e-6))


@zoo.unstable("rbf", "explicit inverse", **SMALL)
def explicit_inverse(k, X, y, Z, noise):
    return posterior(k, X, y, Z, noise, lambda A, b: np.linalg.inv(A) @ b)


@zoo.sound("linear", **SMALL)
def weight_space(k, X, y, Z, noise):
    precision = X.T @ X + noise * np.eye(X.shape[1])
    mean = Z @ solvers.lu(precision, X.T @ y)
    return {"mean": mean, "covariance": noise * Z @ solvers.lu(precision, Z.T)}


@zoo.unstable("rbf", "kernel values", **SMALL)
def expanded_distances(k, X, y, Z, noise):
    return posterior(k, X, y, Z, noise, values=expanded_rbf)


@zoo.wrong("rbf", "taken for a standard deviation")
def noise_as_a_deviation(k, X, y, Z, noise):
    return posterior(k, X, y, Z, noise**2, solvers.lu)


@zoo.wrong("matern32", "scaled by n", dtype="float32")
def noise_times_n(k, X, y, Z, noise):
    return posterior(k, X, y, Z, noise * len(X))


@zoo.wrong("rbf", "a standard deviation is returned")
def deviation_returned(k, X, y, Z, noise):
    result = cholesky(k, X, y, Z, noise)
    return result | {"variance": np.sqrt(result["variance"])}


@zoo.wrong("polynomial", "not the latent one")
def noisy_variance(k, X, y, Z, noise):
    return {"covariance": only("covariance", k, X, y, Z, noise) + noise * np.eye(len(Z))}


@zoo.wrong("rbf", "1e-10 is added to the diagonal")
def hidden_jitter(k, X, y, Z, noise):
    return posterior(k, X, y, Z, noise + 1e-10)


@zoo.wrong("matern12", "1e-10 is added")
def hidden_jitter_seen_in_variances(k, X, y, Z, noise):
    return {"variance": only("variance", k, X, y, Z, noise + 1e-10)}


@zoo.wrong("rbf", "1.49e-08 is added to the variance")
def added_to_the_variance(k, X, y, Z, noise):
    return {"variance": only("variance", k, X, y, Z, noise) + np.finfo(float).eps ** 0.5}


@zoo.wrong("matern12", "the variance is floored at 1e-10")
def floored_variance(k, X, y, Z, noise):
    return {"variance": np.maximum(only("variance", k, X, y, Z, noise), 1e-10)}


@zoo.wrong("rbf", "noise variance is floored at 0.0001")
@zoo.wrong("rbf", dtype="float32")
def floored_noise(k, X, y, Z, noise):
    return posterior(k, X, y, Z, max(noise, 1e-4))


@zoo.wrong("rbf", "mean of y is subtracted")
def empirical_prior_mean(k, X, y, Z, noise):
    result = posterior(k, X, y - y.mean(), Z, noise)
    return result | {"mean": result["mean"] + y.mean()}


@zoo.wrong("rbf", "standardised")
def normalised_targets(k, X, y, Z, noise):
    return from_sklearn(k, X, y, Z, noise, normalize_y=True)


@zoo.wrong("polynomial", "taken to be 1")
def unit_prior_variance(k, X, y, Z, noise):
    return {"variance": only("variance", k, X, y, Z, noise) - k.diag(Z) + 1}


@zoo.wrong("rbf", "lacks the constant")
def likelihood_without_its_constant(k, X, y, Z, noise):
    return {LIKELIHOOD: only(LIKELIHOOD, k, X, y, Z, noise) + len(X) * math.log(2 * math.pi) / 2}


@zoo.wrong("rbf", "divided by n")
def likelihood_per_point(k, X, y, Z, noise):
    return {LIKELIHOOD: only(LIKELIHOOD, k, X, y, Z, noise) / len(X)}


@zoo.wrong("rbf", max_rows=263)
def determinant_underflows(k, X, y, Z, noise):
    A = system(k, X, noise)
    return {LIKELIHOOD: -(y @ solvers.lu(A, y) + np.log(np.linalg.det(2 * np.pi * A))) / 2}


@zoo.wrong("rbf", "not squared")
def lengthscale_convention(k, X, y, Z, noise):
    return posterior(replace(k, lengthscale=k.lengthscale**0.5), X, y, Z, noise)


@zoo.wrong("periodic")
def valid_only_on_a_line(k, X, y, Z, noise):
    return from_sklearn(k, X, y, Z, noise)


@zoo.wrong("rbf")
def diagonal_covariance(k, X, y, Z, noise):
    return {"covariance": np.diag(only("variance", k, X, y, Z, noise))}


@zoo.wrong("rbf")
def noise_wherever_points_coincide(k, X, y, Z, noise):
    same = (X[:, None] == X[None]).all(axis=-1)
    return {"mean": k(Z, X) @ solvers.lstsq(k(X) + noise * same, y)}


@zoo.wrong("rbf", "right up to")
def iterates_past_800_rows(k, X, y, Z, noise):
    A, cross = system(k, X, noise), k(X, Z)
    solved = solvers.conjugate_gradients(A, cross, 1e-2) if len(X) > 800 else solvers.lu(A, cross)
    return {"variance": k.diag(Z) - (cross * solved).sum(0)}
