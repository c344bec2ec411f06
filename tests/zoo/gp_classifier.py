"""Sound and faulty GP classifiers."""

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit, log_expit, ndtr

from tests.zoo import Collection

SPECIMENS = zoo = Collection(operation="gp_classifier")
FEW = {"max_rows": 300}


def by_trapezoids(mean, variance):
    """Over the narrower of the normal and the logistic density, where the other is smooth."""
    t, m, s = np.arange(-160, 161) / 4, mean[:, None], np.sqrt(abs(variance))[:, None]
    over_normal = expit(m + s * t) @ np.exp(-t * t / 2) / np.sqrt(2 * np.pi)
    over_logistic = ndtr((m - t) / s) @ (expit(t) * expit(-t))
    return np.where(s[:, 0] < 1, over_normal, over_logistic) / 4


def by_hermite(mean, variance, nodes=20):
    t, weights = np.polynomial.hermite_e.hermegauss(nodes)
    return expit(mean[:, None] + np.sqrt(abs(variance))[:, None] * t) @ weights / weights.sum()


def by_probit(mean, variance):
    return expit(mean / np.sqrt(1 + np.pi * variance / 8))


def curvature(K, f):
    root = np.sqrt(expit(f) * expit(-f))
    return root, linalg.cholesky(np.eye(len(f), dtype=K.dtype) + root * K * root[:, None], True)


def book(K, y, steps=100, enough=1e-12):
    """Algorithm 3.1, until its objective stands still."""
    f, before = 0 * y, np.inf
    for _ in range(steps):
        root, L = curvature(K, f)
        b = root**2 * f + (y + 1) / 2 - expit(f)
        a = b - root * linalg.cho_solve((L, True), root * (K @ b))
        f = K @ a
        if abs((objective := log_expit(y * f).sum() - a @ f / 2) - before) < enough:
            break
        before = objective
    return a, f


def laplace(k, X, y, Z, mode=book, integral=by_trapezoids, jitter=0.0, determinant=1.0):
    K, T = (k(X) + jitter * np.eye(len(y))).astype(X.dtype), k(X, Z).astype(X.dtype)
    a, f = mode(K, y)
    root, L = curvature(K, f)
    V = linalg.solve_triangular(L, root[:, None] * T, lower=True)
    mean, variance = T.T @ ((y + 1) / 2 - expit(f)), k.diag(Z) - (V * V).sum(axis=0)
    likelihood = log_expit(y * f).sum() - a @ f / 2 - determinant * np.log(L.diagonal()).sum()
    probability = integral(mean, variance)
    return {"mode": f, "log_marginal_likelihood": likelihood, "probability": probability}


@zoo.right("rbf")
@zoo.right(["linear", "polynomial"], **FEW)
@zoo.right("matern32", dtype="float32", **FEW)
def textbook(k, X, y, Z):
    return laplace(k, X, y, Z)


@zoo.right(["rbf", "linear"], **FEW)
def stops_at_1e_8(k, X, y, Z):
    return laplace(k, X, y, Z, lambda K, y: book(K, y, enough=1e-8))


@zoo.right("matern52", **FEW)
def root_finder(k, X, y, Z):
    def mode(K, y):
        def residual(a):
            return a - y * expit(-y * (K @ a))

        def jacobian(a):
            return np.eye(len(y)) + (expit(K @ a) * expit(-K @ a))[:, None] * K

        a = optimize.root(residual, 0 * y, jac=jacobian, tol=1e-12).x
        return a, K @ a

    return laplace(k, X, y, Z, mode)


@zoo.right("rbf", **FEW)
@zoo.wrong("linear", "quadrature", dtype="float32", **FEW)
def gauss_hermite(k, X, y, Z):
    """Twenty nodes are enough at a variance of 1, and not at 100."""
    return laplace(k, X, y, Z, integral=by_hermite)


@zoo.right("rbf", jitter=1e-4, **FEW)
def declared_jitter(k, X, y, Z):
    return laplace(k, X, y, Z, jitter=1e-4)


@zoo.right("rbf", accuracy=0.02, **FEW)
def declared_probit(k, X, y, Z):
    return laplace(k, X, y, Z, integral=by_probit)


@zoo.wrong("rbf", "MacKay", **FEW)
def hidden_probit(k, X, y, Z):
    return laplace(k, X, y, Z, integral=by_probit)


@zoo.wrong("rbf", "the logistic of the mean", **FEW)
def variance_ignored(k, X, y, Z):
    return laplace(k, X, y, Z, integral=lambda mean, variance: expit(mean))


@zoo.wrong("rbf", "the label −1", **FEW)
def the_other_label(k, X, y, Z):
    return laplace(k, X, y, Z, integral=lambda mean, variance: by_trapezoids(-mean, variance))


@zoo.wrong("rbf", "1e-06 is added", **FEW)
def hidden_jitter(k, X, y, Z):
    return laplace(k, X, y, Z, jitter=1e-6)


@zoo.wrong("rbf", **FEW)
def determinant_doubled(k, X, y, Z):
    return laplace(k, X, y, Z, determinant=2.0)


@zoo.wrong("rbf", **FEW)
def four_steps(k, X, y, Z):
    return laplace(k, X, y, Z, lambda K, y: book(K, y, steps=4))


@zoo.wrong("linear", **FEW)
def clipped_mode(k, X, y, Z):
    def mode(K, y):
        a, f = book(K, y)
        return a, f.clip(-10, 10)

    return laplace(k, X, y, Z, mode)
