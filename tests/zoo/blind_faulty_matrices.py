"""Faulty kernel values, their products and their derivatives.

They are model-labelled, and were written without sight of the checker.
"""

import numpy as np
from scipy import linalg, special
from scipy.spatial.distance import cdist

from tests.zoo import Collection
from tests.zoo.formats import bfloat16, single

SPECIMENS = zoo = Collection()


def squares(X, Z, lengthscale=1.0):
    return cdist(X, Z, "sqeuclidean") / lengthscale**2


@zoo.wrong("rbf", dtype="float32")
def tiles_culled_by_their_centres(k, X, Z):
    """Skips a pair of tiles whose centroids are far apart, forgetting the tiles' radii."""
    out = np.zeros((len(X), len(Z)), np.float32)
    for i in range(0, len(X), 128):
        for j in range(0, len(Z), 128):
            A, B = X[i : i + 128], Z[j : j + 128]
            if i != j and np.linalg.norm(A.mean(0) - B.mean(0)) > 8 * k.lengthscale:
                continue
            out[i : i + 128, j : j + 128] = np.exp(-squares(A, B, k.lengthscale) / 2)
    return out


@zoo.wrong("matern")
def smooth_matern_replaced_by_its_limit(k, X, Z):
    """Avoids the Bessel function's overflow by returning the RBF for nu above 30."""
    return np.exp(-squares(X, Z, k.lengthscale) / 2) if k.nu > 30 else k(X, Z)


@zoo.wrong("polynomial", dtype="float32")
def general_power_loses_the_sign(k, X, Z):
    """Unrolls degrees up to four; the general path takes the power of the absolute value."""
    base = np.float32(k.gamma) * (X @ Z.T) + np.float32(k.coef0)
    return base**k.degree if k.degree <= 4 else np.abs(base) ** k.degree


@zoo.wrong("cosine_similarity", dtype="float16")
def squared_norms_stored_in_half(k, X, Z):
    """Keeps squared norms in a float16 buffer, so rows longer than 256 give zero."""
    X, Z = single(X), single(Z)
    a, b = (np.sqrt(single((A * A).sum(1).astype(np.float16))) for A in (X, Z))
    return (X @ Z.T / np.maximum(np.outer(a, b), 1e-30)).astype(np.float16)


@zoo.wrong("laplacian", dtype="bfloat16")
def last_partial_slab_of_columns_dropped(k, X, Z):
    """Loops over whole slabs of 64 columns; only the first slab is masked."""
    used = 64 * max(1, X.shape[1] // 64)
    return bfloat16(np.exp(-cdist(X[:, :used], Z[:, :used], "cityblock") / k.lengthscale))


@zoo.wrong("rbf", per_column=True)
def long_lengthscales_pruned_as_irrelevant(k, X, Z):
    """Drops columns whose lengthscale is 10,000 times the shortest, whatever their units."""
    scales = np.broadcast_to(k.lengthscale, X.shape[1])
    keep = scales < 1e4 * scales.min()
    total = np.zeros((len(X), len(Z)))
    for c in np.flatnonzero(keep):
        total += (np.subtract.outer(X[:, c], Z[:, c]) / scales[c]) ** 2
    return np.exp(-total / 2)


@zoo.wrong("rational_quadratic")
def symmetric_path_chosen_by_allclose(k, X, Z):
    """Takes Z to be X when allclose says so, as it does for nearby timestamps."""
    if X.shape == Z.shape and np.allclose(X, Z):
        Z = X
    return k(X, Z)


@zoo.wrong("matern32")
def root_guard_in_raw_units(k, X, Z):
    """Clamps squared distances at 1e-20 before dividing by the lengthscale."""
    s = np.sqrt(3 * np.maximum(squares(X, Z), 1e-20)) / k.lengthscale
    return (1 + s) * np.exp(-s)


@zoo.wrong("exp_dot", dtype="float32")
def exponent_clamped_too_early(k, X, Z):
    """Guards against overflow at 50, although float32 reaches exp(88)."""
    return np.exp(np.minimum(np.float32(k.gamma) * (X @ Z.T), 50))


@zoo.wrong("polynomial", operation="diag", integers=True)
def integer_norms_accumulated_in_int32(k, X):
    """Widens integer rows to int32 only, which suits pixels and wraps for counts."""
    if X.dtype.kind in "iu":
        X = X.astype(np.int32)
    return (k.gamma * np.einsum("ij,ij->i", X, X).astype(float) + k.coef0) ** k.degree


@zoo.wrong("linear", operation="diag", dtype="bfloat16")
def warp_sums_halved_without_the_odd_one(k, X):
    """Reduces the sums of 32-column warps by a tree that needs a power of two of them."""
    parts = np.add.reduceat(X * X, np.arange(0, X.shape[1], 32), axis=1)
    while (half := parts.shape[1] // 2) > 0:
        parts = parts[:, :half] + parts[:, half : 2 * half]
    return bfloat16(parts[:, 0])


@zoo.wrong("rbf", operation="matvec", dtype="float32")
def last_split_overlaps_the_one_before(k, X, Z, v):
    """Clamps the start of the last split of 2,048 sources, so some are added twice."""
    out = np.zeros(len(X), np.float32)
    for j in range(0, len(Z), 2048):
        j = max(0, min(j, len(Z) - 2048))
        out += single(k(X, Z[j : j + 2048])) @ v[j : j + 2048]
    return out


@zoo.wrong("matern52", operation="matvec")
def small_weights_taken_for_zeros(k, X, Z, v):
    """Exploits sparsity with isclose, whose absolute tolerance is 1e-8."""
    return k(X, Z) @ np.where(np.isclose(v, 0), 0, v)


@zoo.wrong("rbf", operation="matvec", dtype="float16")
def atomic_adds_into_a_half_output(k, X, Z, v):
    """Adds each term straight into the float16 output, where long sums stall."""
    out = np.zeros(len(X), np.float16)
    for term in (k(X, Z) * single(v)).T:
        out += term.astype(np.float16)
    return out


@zoo.wrong("rational_quadratic", operation="gradient")
def series_for_alpha_has_a_wrong_second_term(k, X, Z):
    """Expands t/(1+t) - log(1+t) near zero with t**3/3 in place of 2*t**3/3."""
    t = squares(X, Z, k.lengthscale) / (2 * k.alpha)
    K = np.exp(-k.alpha * np.log1p(t))
    series = t * t * (-1 / 2 + t * (1 / 3 + t * (-3 / 4 + t * 4 / 5)))
    gap = np.where(t < 1e-3, series, t / (1 + t) - np.log1p(t))
    parts = {"alpha": k.alpha * K * gap, "lengthscale": 2 * k.alpha * K * t / (1 + t)}
    return np.stack([parts[name] for name in k.parameters])


@zoo.wrong("periodic", operation="gradient", dtype="float32")
def period_derivative_uses_the_wrapped_phase(k, X, Z):
    """Reuses the forward pass's reduced phase as the factor from the chain rule."""
    turns = (X.astype(float)[:, None] - Z[None]) / k.period
    phase = np.pi * (turns - np.round(turns))
    s = 2 * (np.sin(phase) ** 2).sum(-1) / k.lengthscale**2
    by_period = 2 * (phase * np.sin(2 * phase)).sum(-1) / k.lengthscale**2
    parts = {"period": by_period, "lengthscale": 2 * s}
    return single([np.exp(-s) * parts[name] for name in k.parameters])


@zoo.wrong("rbf", operation="nystrom")
def pseudoinverse_cut_for_single_precision(k, X, landmarks):
    """Discards float64 eigenvalues under a float32 cutoff of 1e-7 of the largest."""
    values, vectors = linalg.eigh(k(landmarks, landmarks))
    keep = values > 1e-7 * values[-1]
    features = k(X, landmarks) @ vectors[:, keep] / np.sqrt(values[keep])
    return features @ features.T


@zoo.wrong("matern32", operation="fourier")
def student_frequencies_drawn_per_column(k, X, features, seed):
    """Draws independent t variates, which gives a product of one-dimensional Materns."""
    rng = np.random.default_rng(seed)
    W = rng.standard_t(3, size=(X.shape[1], features)) / k.lengthscale
    return np.sqrt(2 / features) * np.cos(X @ W + rng.uniform(0, 2 * np.pi, features))


@zoo.wrong("rbf", operation="fourier", dtype="float32")
def orthogonal_frequencies_all_of_one_length(k, X, features, seed):
    """Uses orthogonal blocks of length sqrt(d) from 16 columns up, without the chi draw."""
    rng, d = np.random.default_rng(seed), X.shape[1]
    W = rng.normal(size=(d, features))
    if d >= 16:
        for j in range(0, features, d):
            W[:, j : j + d] = np.sqrt(d) * np.linalg.qr(W[:, j : j + d])[0]
    phase = X @ W / k.lengthscale + rng.uniform(0, 2 * np.pi, features)
    return single(np.sqrt(2 / features) * np.cos(phase))


@zoo.wrong(operation="attention", dtype="float16")
def causal_mask_of_minus_ten_thousand(Q, K, V, scale, causal):
    """Masks by adding -10,000, which an outlying logit outweighs."""
    S = np.float32(scale) * (single(Q) @ single(K).T)
    if causal:
        S = S - 1e4 * np.triu(np.ones_like(S), 1)
    return (special.softmax(S, axis=1) @ single(V)).astype(np.float16)


@zoo.wrong(operation="attention", dtype="bfloat16")
def lazy_rescaling_still_moves_the_maximum(Q, K, V, scale, causal):
    """Skips rescaling when a tile's maximum rises by under 0.5, yet adopts that maximum."""
    S = np.float32(scale) * (Q @ K.T)
    if causal:
        S[np.triu_indices(len(S), 1)] = -np.inf
    top, total, out = S[:, :128].max(1, keepdims=True), 0, 0
    for j in range(0, len(K), 128):
        new = np.maximum(top, S[:, j : j + 128].max(1, keepdims=True))
        factor = np.where(new - top < 0.5, 1, np.exp(top - new))
        P = np.exp(S[:, j : j + 128] - new)
        top, total = new, total * factor + P.sum(1, keepdims=True)
        out = out * factor + P @ V[j : j + 128]
    return bfloat16(out / total)


@zoo.wrong(operation="attention", dtype="float32")
def running_maximum_starts_at_zero(Q, K, V, scale, causal):
    """Starts the maximum at 0 and guards the sum, so rows of very negative logits fade."""
    S = np.float32(scale) * (Q @ K.T)
    if causal:
        S[np.triu_indices(len(S), 1)] = -np.inf
    P = np.exp(S - S.max(1, keepdims=True, initial=0))
    return P @ V / (P.sum(1, keepdims=True) + 1e-20)


@zoo.wrong(operation="kernel", dims=3)
def wendland_function_for_a_line_used_in_space(X, Z):
    """Uses the Wendland function that is positive definite in one dimension only."""
    r = cdist(X, Z)
    return np.maximum(1 - r, 0) ** 3 * (3 * r + 1)


@zoo.wrong(operation="kernel", dims=2, dtype="float32")
def gaussian_sparsified_by_a_threshold(X, Z):
    """Zeroes entries under 1e-3, which makes the matrix indefinite."""
    K = single(np.exp(-squares(X, Z) / 2))
    return np.where(K < 1e-3, 0, K)
