"""Certified fits, from points to answer, beside the scripts that one would otherwise write."""

import mpmath
import numpy as np
from flint import arb, arb_mat

import kmref
from benchmarks.harness import Row
from kmref.arithmetic.ball import working_precision

KERNEL = kmref.RBF(1.5)
BITS = 128


def data(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3))
    return X, np.sin(X.sum(axis=1)) + 0.1 * rng.normal(size=n)


def system(number, exp, X, ridge):
    """K + λI as lists, from one triangle."""
    points = [[number(value) for value in row] for row in X.tolist()]
    width = -2 * number(KERNEL.lengthscale) ** 2
    A = [[None] * len(X) for _ in X]
    for i, x in enumerate(points):
        for j, z in enumerate(points[: i + 1]):
            differences = [a - b for a, b in zip(x, z, strict=True)]
            A[i][j] = A[j][i] = exp(sum(t * t for t in differences) / width)
        A[i][i] += ridge
    return A


def by_mpmath(X, y, ridge, bits=BITS):
    with mpmath.workprec(bits):
        A = mpmath.matrix(system(mpmath.mpf, mpmath.exp, X, ridge))
        return [float(a) for a in mpmath.lu_solve(A, y.tolist())]


def by_flint(X, y, ridge, bits=BITS):
    with working_precision(bits):
        A = arb_mat(system(arb, arb.exp, X, ridge))
        return [float(a) for a in A.solve(arb_mat(len(y), 1, y.tolist())).entries()]


def ridge_row(n, ridge, peers, bits=BITS, slow=False):
    X, y = data(n)
    scripts = {"mpmath": by_mpmath, "python-flint": by_flint}
    return Row(
        f"certified ridge, n = {n:,}, ridge {ridge:g}",
        lambda: kmref.exact.fit_ridge(KERNEL, X, y, ridge=ridge).coef,
        {name: lambda name=name: scripts[name](X, y, ridge, bits) for name in peers},
        agreement=0.0,
        slow=slow,
    )


def gp_row(n, m):
    X, y = data(n + m)

    def posterior():
        fit = kmref.exact.fit_gp(KERNEL, X[:n], y[:n], noise_variance=0.01)
        return fit.mean(X[n:]), fit.variance(X[n:]), fit.log_marginal_likelihood

    return Row(f"certified GP mean, variance and likelihood, n = {n}, m = {m}", posterior, {})


def rows():
    return [
        ridge_row(20, 1e-3, ("mpmath", "python-flint")),
        ridge_row(100, 1e-3, ("mpmath", "python-flint")),
        ridge_row(100, 1e-30, ("mpmath", "python-flint"), bits=256),
        ridge_row(1000, 1e-3, ("python-flint",), slow=True),
        gp_row(200, 50),
    ]
