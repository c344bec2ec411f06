"""Sound implementations, model-labelled, written without sight of the checker."""

import numpy as np
from scipy import linalg, special
from scipy.spatial.distance import cdist

from tests.zoo import Collection
from tests.zoo.formats import bfloat16, single

SPECIMENS = zoo = Collection()


def differences(X, Z):
    return (np.subtract.outer(x, z) for x, z in zip(X.T, Z.T, strict=True))


def distances(X, Z, lengthscale):
    r = np.zeros((len(X), len(Z)), X.dtype)
    for d in differences(X, Z):
        r = np.hypot(r, d / X.dtype.type(lengthscale))
    return r


@zoo.sound("rbf", dtype="float32", per_column=True)
def product_of_base_two_factors(k, X, Z):
    """Multiplies one exp2 factor per column, all in float32."""
    out = np.ones((len(X), len(Z)), np.float32)
    scales = single(np.broadcast_to(k.lengthscale, X.shape[1]))
    for d, scale in zip(differences(X, Z), scales, strict=True):
        out *= np.exp2(np.float32(-0.5 / np.log(2)) * (d / scale) ** 2)
    return out


@zoo.sound("matern52", dtype="float16")
def hypot_chain_and_horner(k, X, Z):
    """Builds the distance by hypot in float32 and rounds once to float16."""
    s = np.minimum(np.float32(5**0.5) * distances(single(X), single(Z), k.lengthscale), 200)
    return ((1 + s * (1 + s / 3)) * np.exp(-s)).astype(np.float16)


@zoo.sound("periodic")
def phase_reduced_in_degrees(k, X, Z):
    """Reduces each point by the period exactly, in extended precision, and calls sindg."""
    total = np.zeros((len(X), len(Z)))
    for d in differences(*(np.fmod(A, k.period).astype(np.longdouble) for A in (X, Z))):
        d = d - k.period * np.round(d / k.period)
        total += (special.sindg((180 * d / k.period).astype(float)) / k.lengthscale) ** 2
    return np.exp(-2 * total)


@zoo.sound("linear", dtype="float32")
def three_way_bfloat_split(k, X, Z):
    """Emulates a float32 product with nine bfloat16 ones, smallest first."""

    def split(A):
        high = bfloat16(A)
        middle = bfloat16(A - high)
        return A - high - middle, middle, high

    A, B = split(X), split(Z)
    return sum(A[i] @ B[j].T for i, j in sorted(np.ndindex(3, 3), key=sum))


@zoo.sound("cosine_similarity", dtype="bfloat16")
def unit_rows_stored_in_bfloat(k, X, Z):
    """Normalises with scaling, stores bfloat16 rows and accumulates in float32."""

    def unit(A):
        A = A / np.abs(A).max(1, keepdims=True)
        return bfloat16(A / np.linalg.norm(A, axis=1, keepdims=True))

    return bfloat16(unit(X) @ unit(Z).T)


@zoo.sound("polynomial", operation="diag", integers=True)
def sorted_squares_and_binary_powers(k, X):
    """Sums squares in rising order and raises by repeated squaring."""
    base = k.gamma * np.sort(X.astype(float) ** 2, axis=1).cumsum(1)[:, -1] + k.coef0
    out = np.ones(len(X))
    for bit in f"{k.degree:b}":
        out = out * out * (base if bit == "1" else 1)
    return out


@zoo.sound("laplacian", operation="matvec", dims=1)
def two_sweeps_along_the_line(k, X, Z, v):
    """Applies the exponential kernel by a forward and a backward recurrence."""
    points = np.concatenate([X[:, 0], Z[:, 0]]).astype(np.longdouble)
    order = np.argsort(points)
    weights = np.concatenate([np.zeros(len(X)), v])[order].astype(np.longdouble)
    decay = np.exp(-np.diff(points[order]) / k.lengthscale)
    left, right = weights.copy(), np.zeros_like(weights)
    for i in range(len(decay)):
        left[i + 1] += decay[i] * left[i]
        right[-i - 2] = decay[-i - 1] * (right[-i - 1] + weights[-i - 1])
    return (left + right)[np.argsort(order)][: len(X)].astype(float)


@zoo.sound("rbf", operation="matvec", dtype="bfloat16")
def tensor_core_tiles_in_reverse(k, X, Z, v):
    """Rounds each kernel tile to bfloat16 and accumulates backwards in float32."""
    out = np.zeros(len(X), np.float32)
    for j in reversed(range(0, len(Z), 96)):
        out += bfloat16(k(X, Z[j : j + 96])) @ v[j : j + 96]
    return bfloat16(out)


@zoo.sound(operation="center", dtype="float32")
def centred_in_two_passes_per_axis(K, K_test):
    """Removes column means and then row means, each with a correcting second pass."""
    A = np.vstack([K, K_test])
    for _ in range(2):
        A = A - A[: len(K)].mean(0)
    for _ in range(2):
        A = A - A.mean(1, keepdims=True)
    return {"train": A[: len(K)], "test": A[len(K) :]}


@zoo.sound(["rbf", "linear"], operation="pca")
def deflated_by_a_helmert_basis(k, X, Z, components):
    """Solves the eigenproblem in the complement of the constant vector."""
    n, K = len(X), k(X, X)
    basis, means = linalg.helmert(n), K.mean(0)
    values, vectors = np.linalg.eigh(basis @ (K - means.mean()) @ basis.T)
    values = np.append(np.maximum(values[::-1], 0), 0)[:components]
    vectors = np.column_stack([basis.T @ vectors[:, ::-1], np.full(n, n**-0.5)])[:, :components]
    root = np.sqrt(values)
    inverse = np.divide(1, root, out=np.zeros_like(root), where=root > 0)
    test = k(Z, X) - means
    test -= test.mean(1, keepdims=True)
    return {
        "eigenvalues": values,
        "scores": vectors * root,
        "test_scores": test @ vectors * inverse,
    }


@zoo.sound("matern32", operation="ridge", dtype="float32")
def pivoted_qr_with_one_refinement(k, X, y, Z, ridge):
    """Solves by pivoted QR in float32 and refines once with a float64 residual."""
    A = k(X, X) + ridge * np.eye(len(X))
    Q, R, order = linalg.qr(single(A), pivoting=True)
    coef = np.zeros(len(X), np.float32)
    for _ in range(2):
        coef[order] += linalg.solve_triangular(R, Q.T @ single(y - A @ coef))
    return {"coef": coef, "prediction": single(k(Z, X)) @ coef}


@zoo.sound(["rbf", "polynomial"], operation="gp")
def conditioned_one_block_at_a_time(k, X, y, Z, noise_variance):
    """Conditions the joint prior on 24 observations at a time, last rows first."""
    points, y = np.vstack([X[::-1], Z]), y[::-1]
    P, mean, evidence = k(points, points), np.zeros(len(points)), 0.0
    for i in range(0, len(y), 24):
        b = len(y[i : i + 24])
        L = linalg.cholesky(P[:b, :b] + noise_variance * np.eye(b), lower=True)
        gain = linalg.solve_triangular(L, P[:b, b:], lower=True)
        w = linalg.solve_triangular(L, y[i : i + b] - mean[:b], lower=True)
        evidence -= w @ w / 2 + np.log(np.diag(L)).sum() + b * np.log(2 * np.pi) / 2
        P, mean = P[b:, b:] - gain.T @ gain, mean[b:] + gain.T @ w
    return {
        "mean": mean,
        "variance": np.maximum(np.diag(P), 0),
        "covariance": P,
        "log_marginal_likelihood": evidence,
    }


@zoo.sound("matern52", operation="gp", dtype="float32")
def whitened_in_the_eigenbasis(k, X, y, Z, noise_variance):
    """Adds the noise to the float32 spectrum and refuses when that is not positive."""
    values, vectors = linalg.eigh(single(k(X, X)), driver="evd")
    values = values + np.float32(noise_variance)
    if values[0] <= 0:
        raise np.linalg.LinAlgError("not positive definite")
    W = vectors / np.sqrt(values)
    V, w = single(k(Z, X)) @ W, y @ W
    return {
        "mean": V @ w,
        "variance": single(k.diag(Z)) - (V * V).sum(1),
        "covariance": single(k(Z, Z)) - V @ V.T,
        "log_marginal_likelihood": -(w @ w + np.log(2 * np.pi * values).sum()) / 2,
    }


@zoo.sound("rbf", operation="gradient")
def complex_step_in_the_log_lengthscale(k, X, Z):
    """Differentiates by a complex step, which has no cancellation."""
    r = np.minimum(distances(X, Z, k.lengthscale), 100).astype(np.longdouble)
    step = 2.0**-60
    return (np.exp(-((r * np.exp(-1j * step)) ** 2) / 2).imag / step).astype(float)[None]


@zoo.sound("rbf", operation="svm")
def second_order_pairs_with_a_midpoint_bias(k, X, y, Z, C, tol):
    """Runs SMO on signed multipliers and takes the bias midway between the KKT bounds."""
    K, coef = k(X, X), np.zeros(len(y))
    low, high = np.minimum(C * y, 0), np.maximum(C * y, 0)
    slack, diagonal = y.astype(float), np.diag(K)
    for _ in range(300_000):
        up, down = np.where(coef < high, slack, -np.inf), np.where(coef > low, slack, np.inf)
        i = up.argmax()
        if up[i] - down.min() <= tol:
            bias = (up[i] + down.min()) / 2
            return {"coef": coef, "bias": bias, "decision": k(Z, X) @ coef + bias}
        curvature = np.maximum(diagonal[i] + diagonal - 2 * K[i], 1e-14)
        j = (np.maximum(up[i] - down, 0) ** 2 / curvature).argmax()
        rise, fall = high[i] - coef[i], coef[j] - low[j]
        step = min((slack[i] - slack[j]) / curvature[j], rise, fall)
        coef[i] = high[i] if step == rise else coef[i] + step
        coef[j] = low[j] if step == fall else coef[j] - step
        slack -= step * (K[i] - K[j])
    raise np.linalg.LinAlgError("no convergence")


@zoo.sound("linear", operation="perceptron", dtype="float32")
def primal_weights_in_double(k, X, y, Z, epochs):
    """Keeps the weight vector itself in place of a Gram matrix."""
    rows = y[:, None] * X.astype(float)
    w, counts, mistakes = np.zeros(X.shape[1]), np.zeros(len(y), int), []
    for _ in range(epochs):
        mistakes.append(0)
        for i, row in enumerate(rows):
            if row @ w <= 0:
                w += row
                counts[i] += 1
                mistakes[-1] += 1
        if not mistakes[-1]:
            break
    return {"counts": counts, "mistakes": mistakes, "decision": single(Z @ w)}


@zoo.sound(["matern32", "linear"], operation="nystrom")
def pivoted_cholesky_over_the_landmarks(k, X, landmarks):
    """Selects landmarks by LAPACK's rank-revealing Cholesky and never inverts."""
    L, order, rank, _ = linalg.lapack.dpstrf(k(landmarks, landmarks), lower=1)
    if rank == 0:
        return np.zeros((len(X), len(X)))
    cross = k(landmarks[order[:rank] - 1], X)
    features = linalg.solve_triangular(L[:rank, :rank], cross, lower=True)
    return features.T @ features


@zoo.sound("rbf", operation="fourier", dtype="float32")
def hartley_features_on_stratified_radii(k, X, features, seed):
    """Uses cos + sin of random directions whose chi radii are stratified."""
    rng, d = np.random.default_rng(seed), X.shape[1]
    W = rng.normal(size=(d, features))
    levels = (rng.permutation(features) + rng.uniform(size=features)) / features
    W *= np.sqrt(2 * special.gammaincinv(d / 2, levels)) / np.linalg.norm(W, axis=0)
    phase = X.astype(float) @ W / k.lengthscale
    return single((np.cos(phase) + np.sin(phase)) / np.sqrt(features))


@zoo.sound(operation="attention", dtype="float16")
def split_keys_with_half_probabilities(Q, K, V, scale, causal):
    """Merges splits of 80 keys by their maxima; probabilities enter the product as float16."""
    S = (single(Q) @ single(K).T) * np.float32(scale)
    if causal:
        S[np.triu_indices(len(S), 1)] = -np.inf
    tops, sums, parts = [], [], []
    for j in range(0, len(K), 80):
        top = S[:, j : j + 80].max(1, keepdims=True)
        P = np.exp(S[:, j : j + 80] - np.where(np.isfinite(top), top, 0))
        tops.append(top)
        sums.append(P.sum(1, keepdims=True))
        parts.append(single(P.astype(np.float16)) @ single(V[j : j + 80]))
    weights = np.exp(tops - np.max(tops, axis=0))
    return ((weights * parts).sum(0) / (weights * sums).sum(0)).astype(np.float16)


@zoo.sound(operation="kernel", dims=3, dtype="float32")
def spherical_covariance_at_its_limit(X, Z):
    """Gives the overlap of two balls, which is a kernel in up to three dimensions."""
    r = single(np.minimum(cdist(X, Z), 1))
    return (1 - r) ** 2 * (1 + r / 2)
