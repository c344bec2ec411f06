"""Sound and faulty sparse GPs."""

import numpy as np
from scipy import linalg

from tests.zoo import Collection

SPECIMENS = zoo = Collection(operation="sparse_gp")
FITC = {"operation": "fitc"}


def blocks(k, X, Z, S):
    """k(S, S), k(S, X), k(S, Z), k(Z, Z) and the diagonal of k(X, X), in the points' dtype."""
    return [K.astype(X.dtype) for K in (k(S), k(S, X), k(S, Z), k(Z), k.diag(X))]


def lower(L, B):
    return linalg.solve_triangular(L, B, lower=True)


def outputs(mean, covariance, misfit, log_determinant, n, trace):
    objective = -(misfit + log_determinant + n * np.log(2 * np.pi) + trace) / 2
    variance = covariance.diagonal()
    return {"mean": mean, "variance": variance, "covariance": covariance, "objective": objective}


def whitened(k, X, y, Z, S, v, *, fitc=False, jitter=0.0, trace=1.0, prior=True, floor=None):
    W, C, T, K, diagonal = blocks(k, X, Z, S)
    L = linalg.cholesky(W + jitter * np.eye(len(S), dtype=X.dtype), lower=True)
    V, U = lower(L, C), lower(L, T)
    r = diagonal - (V * V).sum(axis=0)
    r = r if floor is None else np.maximum(r, floor)
    d = v + r * fitc
    R = linalg.cholesky(np.eye(len(S), dtype=X.dtype) + V / d @ V.T, lower=True)
    c, G = lower(R, V @ (y / d)), lower(R, U)
    determinant = np.log(d).sum() + 2 * np.log(R.diagonal()).sum()
    covariance = (K - U.T @ U) * prior + G.T @ G
    paid = 0 if fitc else trace * r.sum() / v
    return outputs(G.T @ c, covariance, y @ (y / d) - c @ c, determinant, len(y), paid)


@zoo.right(["rbf", "polynomial"])
@zoo.right("matern32", dtype="float32")
def two_choleskys(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, v)


@zoo.right("rbf", **FITC)
@zoo.right("matern52", dtype="float32", **FITC)
def fitc_that_keeps_r_from_0_up(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, v, fitc=True, floor=0)


@zoo.right("rbf", jitter=1e-6)
def declared_jitter(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, v, jitter=1e-6)


@zoo.right("matern52", **FITC)
def fitc_by_qr(k, X, y, Z, S, v):
    """Foster and others' stable form, which never whitens the test points for the mean."""
    W, C, T, K, diagonal = blocks(k, X, Z, S)
    L = linalg.cholesky(W, lower=True)
    d = v + np.maximum(diagonal - (lower(L, C) ** 2).sum(axis=0), 0)
    Q, R = np.linalg.qr(np.vstack([(C / np.sqrt(d)).T, L.T]))
    c, G, U = Q[: len(y)].T @ (y / np.sqrt(d)), lower(R.T, T), lower(L, T)
    determinant = np.log(d).sum() + 2 * np.log(abs(R.diagonal() / L.diagonal())).sum()
    mean = T.T @ linalg.solve_triangular(R, c)
    return outputs(mean, K - U.T @ U + G.T @ G, y @ (y / d) - c @ c, determinant, len(y), 0)


@zoo.right("rbf", max_rows=1100)
def as_a_full_gp(k, X, y, Z, S, v):
    W, C, T, K, diagonal = blocks(k, X, Z, S)
    values, vectors = np.linalg.eigh(W)
    kept = values > len(S) * np.finfo(X.dtype).eps * values[-1]
    V, U = ((vectors[:, kept] / np.sqrt(values[kept])).T @ B for B in (C, T))
    L = linalg.cholesky(V.T @ V + v * np.eye(len(y)), lower=True)
    c, G, trace = lower(L, y), lower(L, V.T @ U), (diagonal.sum() - (V * V).sum()) / v
    return outputs(G.T @ c, K - G.T @ G, c @ c, 2 * np.log(L.diagonal()).sum(), len(y), trace)


@zoo.sound("rbf")
@zoo.sound("matern32", dtype="float32")
def explicit_inverses(k, X, y, Z, S, v):
    """As Titsias prints it, with Σ = (k(S, S) + k(S, X)k(X, S)/v)⁻¹."""
    W, C, T, K, diagonal = blocks(k, X, Z, S)
    inverse, sigma, b = np.linalg.inv(W), np.linalg.inv(W + C @ C.T / v), C @ y / v
    determinant = len(y) * np.log(v) - np.linalg.slogdet(sigma)[1] - np.linalg.slogdet(W)[1]
    covariance, trace = (
        K - T.T @ (inverse - sigma) @ T,
        diagonal.sum() - np.trace(inverse @ C @ C.T),
    )
    misfit = y @ y / v - b @ sigma @ b
    return outputs(T.T @ sigma @ b, covariance, misfit, determinant, len(y), trace / v)


@zoo.wrong("rbf", "1e-06 is added to the diagonal of k(inducing)")
@zoo.wrong("matern32", dtype="float32", jitter=1e-3)
def hidden_jitter(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, v, jitter=1e-6)


@zoo.wrong("rbf", "1e-10 is added", **FITC)
def fitc_with_a_tiny_jitter(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, v, fitc=True, jitter=1e-10)


@zoo.wrong("rbf", 'operation="fitc"')
def fitc_for_vfe(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, v, fitc=True)


@zoo.wrong("rbf", 'operation="sparse_gp"', **FITC)
def vfe_for_fitc(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, v)


@zoo.wrong("rbf", "lacks the trace term")
def no_trace_term(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, v, trace=0)


@zoo.wrong("rbf", "subset of regressors")
def subset_of_regressors(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, v, prior=False)


@zoo.failing("rbf", **FITC)
def floor_under_r(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, v, fitc=True, floor=1e-12)


@zoo.failing("rbf")
def floor_under_the_noise(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, max(v, 1e-8))


@zoo.wrong("rbf", "noise_variance is squared")
def noise_as_a_deviation(k, X, y, Z, S, v):
    return whitened(k, X, y, Z, S, v * v)


@zoo.wrong("rbf")
def last_block_dropped(k, X, y, Z, S, v):
    rows = len(y) if len(y) <= 4096 else len(y) // 4096 * 4096
    return whitened(k, X[:rows], y[:rows], Z, S, v)


@zoo.wrong("rbf")
def near_inducing_points_merged(k, X, y, Z, S, v):
    apart = ~np.tril(k(S) > 1 - 1e-5, -1).any(axis=1)
    return whitened(k, X, y, Z, S[apart], v)
