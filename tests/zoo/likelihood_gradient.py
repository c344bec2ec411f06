"""Sound and faulty gradients of a GP's log marginal likelihood."""

import numpy as np
from scipy import linalg
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import WhiteKernel

import kmref
from tests.zoo import Collection, gp, solvers
from tests.zoo.solvers import sklearn_kernel, system

SPECIMENS = zoo = Collection(operation="likelihood_gradient", max_rows=70)


def slopes(k, X, noise):
    by_noise = noise * np.eye(len(X))
    return np.concatenate([kmref.kernel_gradient(k, X), [by_noise]]).astype(X.dtype)


def traces(k, X, y, noise, solve=solvers.cholesky, jitter=0.0):
    A = system(k, X, noise + jitter)
    a, inverse = solve(A, y), solve(A, np.eye(len(X), dtype=X.dtype))
    return np.tensordot(slopes(k, X, noise), np.outer(a, a) - inverse) / 2


@zoo.right("rbf", max_rows=None)
@zoo.right("expression", dtype="float32")
@zoo.right("matern52", per_column=True)
def cholesky(k, X, y, noise):
    return traces(k, X, y, noise)


@zoo.right("polynomial")
def one_solve_for_each_parameter(k, X, y, noise):
    A = system(k, X, noise)
    a = solvers.lu(A, y)
    return [(a @ dA @ a - np.trace(solvers.lu(A, dA))) / 2 for dA in slopes(k, X, noise)]


@zoo.right("rational_quadratic")
def eigh(k, X, y, noise):
    return traces(k, X, y, noise, solvers.eigh)


@zoo.sound("rbf")
def explicit_inverse(k, X, y, noise):
    return traces(k, X, y, noise, lambda A, b: linalg.inv(A) @ b)


@zoo.right("matern32")
def scikit_learn(k, X, y, noise):
    prior = sklearn_kernel(k) + WhiteKernel(noise)
    model = GaussianProcessRegressor(prior, alpha=0, optimizer=None).fit(X, y)
    return model.log_marginal_likelihood(prior.theta, eval_gradient=True)[1]


@zoo.right("rbf", jitter=1e-8)
@zoo.wrong("matern12", "1e-08 is added")
def jittered(k, X, y, noise):
    return traces(k, X, y, noise, jitter=1e-8)


@zoo.wrong("rbf", "negative log likelihood")
def negated(k, X, y, noise):
    return -traces(k, X, y, noise)


@zoo.wrong("rbf", "for noise_variance, the derivative is by the parameter")
def by_the_noise_itself(k, X, y, noise):
    return traces(k, X, y, noise) / [1, noise]


@zoo.wrong("matern52", "for noise_variance, the derivative is doubled")
def by_the_log_deviation(k, X, y, noise):
    return traces(k, X, y, noise) * [1, 2]


@zoo.wrong("rbf")
def one_triangle_of_the_inverse(k, X, y, noise):
    A = system(k, X, noise)
    a, inverse = solvers.cholesky(A, y), linalg.lapack.dpotri(linalg.cholesky(A))[0]
    return np.tensordot(slopes(k, X, noise), np.outer(a, a) - inverse) / 2


@zoo.wrong("rbf")
def central_differences(k, X, y, noise):
    def at(a, b):
        moved = k.with_parameters({"lengthscale": k.lengthscale * np.exp(a)})
        return gp.only(gp.LIKELIHOOD, moved, X, y, X[:1], noise * np.exp(b))

    return np.array([at(1e-4, 0) - at(-1e-4, 0), at(0, 1e-4) - at(0, -1e-4)]) / 2e-4


@zoo.wrong("rbf", max_rows=263)
def random_trace_past_128_rows(k, X, y, noise):
    if len(X) <= 128:
        return traces(k, X, y, noise)
    A, V = system(k, X, noise), np.random.default_rng(0).choice([-1.0, 1.0], (len(X), 64))
    a = solvers.lu(A, y)
    return np.tensordot(slopes(k, X, noise), np.outer(a, a) - solvers.lu(A, V) @ V.T / 64) / 2
