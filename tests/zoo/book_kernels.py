"""The Gram matrices of the kernels that are drawn on request, as NumPy users write them."""

import numpy as np
from scipy.special import expit, xlogy
from sklearn.metrics.pairwise import chi2_kernel

import kmref
from kmref.cases.families import BUILT_IN
from tests.zoo import Collection

SPECIMENS = Collection()


def distance(X, Z, lengthscale=1.0):
    scale = np.asarray(lengthscale, X.dtype)
    return np.sqrt(np.square(X[:, None] / scale - Z / scale).sum(axis=-1))


def piecewise_polynomial(k, X, Z, square=lambda j: j**2 + 4 * j + 3):
    r, q = distance(X, Z, k.lengthscale), k.order
    j, t = X.shape[1] // 2 + q + 1, np.minimum(r, 1)
    cubic = (j**3 + 9 * j**2 + 23 * j + 15) * t**3 + (6 * j**2 + 36 * j + 45) * t**2
    factors = (
        1,
        (j + 1) * t + 1,
        (square(j) * t**2 + (3 * j + 6) * t + 3) / 3,
        (cubic + (15 * j + 45) * t + 15) / 15,
    )
    return (1 - t) ** (j + q) * factors[q]


def spherical(k, X, Z):
    r = distance(X, Z, k.lengthscale)
    return np.where(r < 1, 1 - 1.5 * r + 0.5 * r**3, 0)


def arc_cosine(k, X, Z):
    a, b = (np.linalg.norm(P, axis=1, keepdims=True) for P in (X, Z))
    angle = 2 * np.arctan2(distance(X / a, Z / b), distance(X / a, -Z / b))
    sin, cos, rest = np.sin(angle), np.cos(angle), np.pi - angle
    J = rest, sin + rest * cos, 3 * sin * cos + rest * (1 + 2 * cos**2)
    return (a * b.T) ** k.order * J[k.order] / np.pi


def chi_squared(k, X, Z):
    sums = X[:, None] + Z
    return np.exp(-k.gamma * ((X[:, None] - Z) ** 2 / np.where(sums > 0, sums, 1)).sum(axis=-1))


def polyharmonic(k, X, Z):
    r = distance(X, Z)
    logarithm = 1 if k.order % 2 else np.log(np.where(r > 0, r, 1))
    return (-1) ** (k.order // 2 + 1) * r**k.order * logarithm


def cosine(k, X, Z):
    return np.cos(2 * np.pi * ((X[:, None] - Z) / np.asarray(k.period, X.dtype)).sum(axis=-1))


def tanimoto(k, X, Z):
    return X @ Z.T / (np.vecdot(X, X)[:, None] + np.vecdot(Z, Z) - X @ Z.T)


def powered_exponential(k, X, Z):
    return np.exp(-(distance(X, Z, k.lengthscale) ** k.power))


def brownian(k, X, Z):
    return np.minimum(X[:, None], Z).prod(axis=-1)


def delta(k, X, Z):
    return (X[:, None] == Z).all(axis=-1).astype(X.dtype)


def sigmoid(k, X, Z):
    return np.tanh(k.gamma * X @ Z.T + k.coef0)


def matern_inf(k, X, Z):
    return np.exp(-(distance(X, Z, k.lengthscale) ** 2) / 2)


SOUND = {name: globals()[name] for name in BUILT_IN if name in globals()}
for family, function in SOUND.items():
    SPECIMENS.right(family)(function)


@SPECIMENS.unstable(kmref.ArcCosine(0))
def angle_from_its_cosine(k, X, Z):
    return clipped_cosine(k, X, Z, most=1)


@SPECIMENS.wrong("piecewise_polynomial")
def a_wrong_coefficient(k, X, Z):
    return piecewise_polynomial(k, X, Z, square=lambda j: j + 4 * j + 3)


@SPECIMENS.wrong("powered_exponential")
def floored_distance(k, X, Z):
    return np.exp(-(np.maximum(distance(X, Z, k.lengthscale), 1e-18) ** k.power))


@SPECIMENS.wrong("matern")
def family_cut_short(k, X, Z):
    return (kmref.RBF(k.lengthscale) if k.nu > 20 else k)(X, Z)


@SPECIMENS.wrong("matern12")
def rounded_distances(k, X, Z):
    return np.exp(-np.sqrt(np.round(distance(X, Z) ** 2, 9)) / k.lengthscale)


@SPECIMENS.wrong("cosine")
def one_period_of_the_norm(k, X, Z):
    return np.cos(2 * np.pi * distance(X, Z, k.period))


@SPECIMENS.wrong("delta")
def white_noise(k, X, Z):
    return np.eye(len(X)) if np.array_equal(X, Z) else np.zeros((len(X), len(Z)))


@SPECIMENS.wrong("chi_squared")
def padded_sums(k, X, Z):
    return np.exp(-k.gamma * ((X[:, None] - Z) ** 2 / (X[:, None] + Z + 1e-12)).sum(axis=-1))


@SPECIMENS.wrong("tanimoto")
def padded_union(k, X, Z):
    return X @ Z.T / (np.vecdot(X, X)[:, None] + np.vecdot(Z, Z) - X @ Z.T + 1e-12)


@SPECIMENS.wrong(kmref.Polyharmonic(2))
def unguarded_logarithm(k, X, Z):
    with np.errstate(all="ignore"):
        return distance(X, Z) ** 2 * np.log(distance(X, Z))


@SPECIMENS.wrong(kmref.ArcCosine(0))
def clipped_cosine(k, X, Z, most=1 - 1e-7):
    norms = np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(Z, axis=1))
    return 1 - np.arccos(np.clip(X @ Z.T / norms, -most, most)) / np.pi


@SPECIMENS.wrong("sigmoid")
def offset_without_its_sign(k, X, Z):
    return np.tanh(k.gamma * X @ Z.T + abs(k.coef0))


@SPECIMENS.wrong("brownian")
def sum_of_minima(k, X, Z):
    return np.minimum(X[:, None], Z).sum(axis=-1)


# Right formulas that cancel. None may be called wrong.


def expanded(X, Z, lengthscale=1.0):
    A, B = X / lengthscale, Z / lengthscale
    return np.sqrt(np.maximum(np.vecdot(A, A)[:, None] + np.vecdot(B, B) - 2 * A @ B.T, 0))


@SPECIMENS.sound("powered_exponential")
def power_of_an_expanded_distance(k, X, Z):
    return np.exp(-(expanded(X, Z, k.lengthscale) ** k.power))


@SPECIMENS.sound("polyharmonic")
def spline_of_an_expanded_distance(k, X, Z):
    r, sign = expanded(X, Z), (-1) ** (k.order // 2 + 1)
    return sign * (r**k.order if k.order % 2 else xlogy(r**k.order, r))


@SPECIMENS.sound("cosine")
def cosine_from_its_two_features(k, X, Z):
    a, b = (P @ np.full(P.shape[1], 2 * np.pi / k.period) for P in (X, Z))
    return np.outer(np.cos(a), np.cos(b)) + np.outer(np.sin(a), np.sin(b))


@SPECIMENS.sound("brownian")
def minimum_by_a_distance(k, X, Z):
    return ((X[:, None] + Z - abs(X[:, None] - Z)) / 2).prod(axis=-1)


@SPECIMENS.sound("chi_squared")
def chi_squared_by_harmonic_means(k, X, Z):
    sums = X[:, None] + Z
    return np.exp(-k.gamma * (sums - 4 * X[:, None] * Z / np.where(sums > 0, sums, 1)).sum(axis=-1))


@SPECIMENS.sound("arc_cosine")
def arcs_from_the_cosine(k, X, Z):
    norms = np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(Z, axis=1))
    angle = np.arccos(np.clip(X @ Z.T / norms, -1, 1))
    sin, cos, rest = np.sin(angle), np.cos(angle), np.pi - angle
    J = rest, sin + rest * cos, 3 * sin * cos + rest * (1 + 2 * cos**2)
    return norms**k.order * J[k.order] / np.pi


@SPECIMENS.sound("sigmoid")
def tanh_by_the_logistic(k, X, Z):
    return 2 * expit(2 * (k.gamma * X @ Z.T + k.coef0)) - 1


@SPECIMENS.right("chi_squared")
def chi_squared_of_scikit_learn(k, X, Z):
    return chi2_kernel(X.copy(), Z.copy(), gamma=k.gamma)
