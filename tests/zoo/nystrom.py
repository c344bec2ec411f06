"""Sound and faulty Nyström approximations."""

import numpy as np
from scipy import linalg

from tests.zoo import Collection

SPECIMENS = zoo = Collection(operation="nystrom")


def blocks(k, X, S):
    """k(X, S) and k(S, S), rounded to the dtype of the points."""
    return k(X, S).astype(X.dtype), k(S).astype(X.dtype)


def spectral(k, X, S, inverse):
    C, W = blocks(k, X, S)
    values, vectors = np.linalg.eigh(W)
    return (C @ vectors * inverse(values)) @ (C @ vectors).T


@zoo.right(["rbf", "linear", "polynomial"])
@zoo.right("matern32", dtype="float32")
def truncated_eigenvalues(k, X, S):
    cut = len(S) * np.finfo(X.dtype).eps
    return spectral(k, X, S, lambda values: np.where(values > cut * values[-1], 1 / values, 0))


@zoo.right("rbf")
@zoo.right("matern52", dtype="float32")
def default_eigh(k, X, S):
    C, W = blocks(k, X, S)
    values, vectors = linalg.eigh(W)
    kept = values > len(S) * np.finfo(X.dtype).eps * values[-1]
    features = C @ vectors[:, kept] / np.sqrt(values[kept])
    return features @ features.T


@zoo.right("laplacian")
@zoo.right("rbf", dtype="float32")
def pivoted_cholesky(k, X, S):
    C, W = blocks(k, X, S)
    U, order, rank, _ = linalg.get_lapack_funcs("pstrf", [W])(W)
    F = linalg.solve_triangular(U[:rank, :rank], C[:, order[:rank] - 1].T, trans="T")
    return F.T @ F


@zoo.sound(["rbf", "exp_dot"])
def plain_cholesky(k, X, S):
    C, W = blocks(k, X, S)
    F = linalg.solve_triangular(linalg.cholesky(W, lower=True), C.T, lower=True)
    return F.T @ F


@zoo.sound("expression")
def least_squares(k, X, S):
    C, W = blocks(k, X, S)
    return C @ np.linalg.lstsq(W, C.T)[0]


@zoo.right("rbf", dtype="float16")
def half_precision_entries(k, X, S):
    C, W = (block.astype(np.float32) for block in blocks(k, X, S))
    return (C @ np.linalg.lstsq(W, C.T, rcond=1e-3)[0]).astype(np.float16)


@zoo.unstable("rbf")
@zoo.unstable("matern52", dtype="float32")
def explicit_pseudo_inverse(k, X, S):
    C, W = blocks(k, X, S)
    return C @ np.linalg.pinv(W) @ C.T


@zoo.sound(["rbf", "laplacian"])
@zoo.sound("rbf", dtype="float32")
def scikit_learn(k, X, S):
    from sklearn.kernel_approximation import Nystroem

    name, gamma = ("rbf", k.gamma) if hasattr(k, "gamma") else ("laplacian", 1 / k.lengthscale)
    Phi = Nystroem(name, gamma=gamma, n_components=len(S), random_state=0).fit(S).transform(X)
    return Phi @ Phi.T


@zoo.wrong("rbf", "1e-10 is added")
def hidden_jitter(k, X, S):
    return spectral(k, X, S, lambda values: 1 / (values + 1e-10))


@zoo.wrong("rbf", dtype="float32")
def hidden_jitter_in_float32(k, X, S):
    return spectral(k, X, S, lambda values: 1 / (values + 1e-4))


@zoo.wrong("rbf", "cut off")
@zoo.wrong("matern12")
def coarse_cut_off(k, X, S):
    return spectral(k, X, S, lambda values: np.where(values > 1e-6 * values[-1], 1 / values, 0))


@zoo.wrong("linear")
def absolute_floor(k, X, S):
    return spectral(k, X, S, lambda values: 1 / np.maximum(values, 1e-12))


@zoo.wrong("rbf", "(−1/2)")
def root_for_inverse(k, X, S):
    return spectral(k, X, S, lambda values: np.abs(values) ** -0.5)


@zoo.wrong("rbf", "twice")
def inverse_for_root(k, X, S):
    return spectral(k, X, S, lambda values: values**-2.0)


@zoo.wrong("rbf")
def cholesky_factor_transposed(k, X, S):
    C, W = blocks(k, X, S)
    F = linalg.solve_triangular(linalg.cholesky(W), C.T)
    return F.T @ F


@zoo.wrong("rbf")
def exact_diagonal(k, X, S):
    approximation = truncated_eigenvalues(k, X, S)
    np.fill_diagonal(approximation, 1)
    return approximation


@zoo.wrong("rbf")
def at_most_100_landmarks(k, X, S):
    return truncated_eigenvalues(k, X, S[:100])


@zoo.wrong("rbf")
def first_rows_for_landmarks(k, X, S):
    return truncated_eigenvalues(k, X, X[: len(S)])


@zoo.wrong("rbf", "rescaled by √2")
def lengthscale_slip(k, X, S):
    return truncated_eigenvalues(type(k)(k.lengthscale * 2**0.5), X, S)
