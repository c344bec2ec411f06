"""Faulty centring, PCA, regression and classification.

They are model-labelled, and were written without sight of the checker.
"""

import numpy as np
from scipy import linalg
from sklearn.svm import SVC

from tests.zoo import Collection
from tests.zoo.formats import single

SPECIMENS = zoo = Collection()


def shifted(k, X, noise):
    return k(X, X) + noise * np.eye(len(X))


def centred(K, K_test):
    means = K.mean(0)
    return [A - means - A.mean(1, keepdims=True) + means.mean() for A in (K, K_test)]


def projections(values, vectors, test):
    root = np.sqrt(np.maximum(values, 0))
    inverse = np.divide(1, root, out=np.zeros_like(root), where=root > 0)
    return {
        "eigenvalues": values,
        "scores": vectors * root,
        "test_scores": test @ vectors * inverse,
    }


def libsvm(K, y, C, tol, max_iter=2_000_000):
    fit = SVC(kernel="precomputed", C=C, tol=tol, max_iter=max_iter).fit(K, y)
    coef = np.zeros(len(y))
    coef[fit.support_] = fit.dual_coef_[0]
    return coef, fit.intercept_[0]


@zoo.wrong(operation="center")
def square_test_block_taken_for_training(K, K_test):
    """Centres a block by its own column means whenever it is square."""

    def transform(A):
        means = (A if A.shape[0] == A.shape[1] else K).mean(0)
        return A - means - A.mean(1, keepdims=True) + means.mean()

    return {"train": transform(K), "test": transform(K_test)}


@zoo.wrong(operation="center", dtype="float32")
def block_means_averaged_without_weights(K, K_test):
    """Averages the column means of 256-row blocks as if the last were full."""
    K, K_test = K.astype(float), K_test.astype(float)
    means = np.mean([K[i : i + 256].mean(0) for i in range(0, len(K), 256)], axis=0)
    train, test = (A - means - A.mean(1, keepdims=True) + means.mean() for A in (K, K_test))
    return {"train": single(train), "test": single(test)}


@zoo.wrong(["linear", "rbf"], operation="pca")
def eigenvalues_cut_at_an_absolute_floor(k, X, Z, components):
    """Zeroes eigenvalues under 1e-10, whatever the scale of the matrix."""
    train, test = centred(k(X, X), k(Z, X))
    values, vectors = linalg.eigh(train)
    values, vectors = values[::-1][:components], vectors[:, ::-1][:, :components]
    return projections(np.where(values < 1e-10, 0, values), vectors, test)


@zoo.wrong("laplacian", operation="pca", dtype="float32")
def large_problems_get_a_short_sketch(k, X, Z, components):
    """Switches above 500 rows to a randomised solver with two power steps."""
    train, test = centred(k(X, X), k(Z, X))
    basis = np.eye(len(X))
    if len(X) > 500:
        basis = np.random.default_rng(0).normal(size=(len(X), components + 10))
        for _ in range(3):
            basis = linalg.qr(train @ basis, mode="economic")[0]
    values, vectors = linalg.eigh(basis.T @ train @ basis)
    out = projections(values[::-1][:components], basis @ vectors[:, ::-1][:, :components], test)
    return {name: single(a) for name, a in out.items()}


@zoo.wrong("matern32", operation="ridge")
def ridge_floored_for_safety(k, X, y, Z, ridge):
    """Raises a positive ridge to at least 1e-8 without saying so."""
    coef = linalg.solve(shifted(k, X, max(ridge, 1e-8) if ridge else 0), y, assume_a="pos")
    return {"coef": coef, "prediction": k(Z, X) @ coef}


@zoo.wrong("matern52", operation="ridge", tolerance=1e-6)
def conjugate_gradients_give_up_silently(k, X, y, Z, ridge):
    """Returns the 200th iterate whether or not it meets the declared tolerance."""
    A = shifted(k, X, ridge)
    coef, r, p = np.zeros(len(y)), y.copy(), y.copy()
    for _ in range(200):
        before = r @ r
        if before <= 1e-12 * (y @ y):
            break
        Ap = A @ p
        step = before / (p @ Ap)
        coef, r = coef + step * p, r - step * Ap
        p = r + (r @ r) / before * p
    return {"coef": coef, "prediction": k(Z, X) @ coef}


@zoo.wrong("rbf", operation="ridge", dtype="float32")
def repeated_rows_merged_without_their_counts(k, X, y, Z, ridge):
    """Averages the targets of repeated rows but leaves their ridge undivided."""
    points, group = np.unique(X, axis=0, return_inverse=True)
    targets = np.bincount(group.ravel(), y) / np.bincount(group.ravel())
    coef = linalg.solve(shifted(k, points, ridge), targets, assume_a="pos")
    return {"prediction": single(k(Z, points) @ coef)}


@zoo.wrong("rbf", operation="gp")
def determinant_formed_before_its_logarithm(k, X, y, Z, noise_variance):
    """Multiplies the Cholesky diagonal out and clamps the product when it underflows."""
    L = linalg.cholesky(shifted(k, X, noise_variance), lower=True)
    w = linalg.solve_triangular(L, y, lower=True)
    half = np.log(np.clip(np.prod(np.diag(L)), 1e-300, 1e300))
    return {"log_marginal_likelihood": -w @ w / 2 - half - len(y) * np.log(2 * np.pi) / 2}


@zoo.wrong("matern52", operation="gp")
def variance_floored_as_in_single_precision(k, X, y, Z, noise_variance):
    """Applies a float32 variance floor of 1e-6 in float64."""
    L = linalg.cholesky(shifted(k, X, noise_variance), lower=True)
    V, w = (linalg.solve_triangular(L, B, lower=True) for B in (k(X, Z), y))
    return {"mean": V.T @ w, "variance": np.maximum(k.diag(Z) - (V * V).sum(0), 1e-6)}


@zoo.wrong(["rbf", "polynomial"], operation="gp", dtype="float32")
def variance_capped_by_the_training_diagonal(k, X, y, Z, noise_variance):
    """Caps the posterior variance by the training prior's, which needs stationarity."""
    L = linalg.cholesky(shifted(k, X, noise_variance), lower=True)
    V, w = (linalg.solve_triangular(L, B, lower=True) for B in (k(X, Z), y))
    variance = np.clip(k.diag(Z) - (V * V).sum(0), 0, k.diag(X).max())
    return {"mean": single(V.T @ w), "variance": single(variance)}


@zoo.wrong("matern32", operation="gp")
def covariance_updated_only_within_batches(k, X, y, Z, noise_variance):
    """Predicts 128 test points at a time and leaves the prior between batches."""
    L = linalg.cholesky(shifted(k, X, noise_variance), lower=True)
    V, w = (linalg.solve_triangular(L, B, lower=True) for B in (k(X, Z), y))
    covariance = np.array(k(Z, Z))
    for i in range(0, len(Z), 128):
        batch = slice(i, i + 128)
        covariance[batch, batch] -= V[:, batch].T @ V[:, batch]
    return {"mean": V.T @ w, "variance": np.diag(covariance), "covariance": covariance}


@zoo.wrong("rbf", operation="svm")
def bias_averaged_over_bounded_vectors(k, X, y, Z, C, tol):
    """With no free support vector, averages the residuals of the bounded ones."""
    K = k(X, X)
    coef, bias = libsvm(K, y, C, tol)
    support = coef != 0
    if support.any() and not (support & (np.abs(coef) < C)).any():
        bias = (y - K @ coef)[support].mean()
    return {"coef": coef, "bias": bias, "decision": k(Z, X) @ coef + bias}


@zoo.wrong("linear", operation="svm")
def support_vectors_picked_by_absolute_size(k, X, y, Z, C, tol):
    """Predicts from multipliers above 1e-5, though they shrink as the data grow."""
    coef, bias = libsvm(k(X, X), y, C, tol)
    kept = np.where(np.abs(coef) > 1e-5, coef, 0)
    return {"coef": coef, "bias": bias, "decision": k(Z, X) @ kept + bias}


@zoo.wrong("rbf", operation="svm", dtype="float32")
def solver_stops_after_a_thousand_pairs(k, X, y, Z, C, tol):
    """Caps SMO at 1,000 updates and returns what it has."""
    coef, bias = libsvm(k(X, X), y, C, tol, max_iter=1000)
    return {"coef": single(coef), "bias": bias, "decision": single(k(Z, X) @ coef + bias)}


@zoo.wrong("rbf", operation="perceptron")
def ties_detected_with_an_epsilon(k, X, y, Z, epochs):
    """Counts a margin under 1e-12 as a mistake, though far neighbours score less."""
    K, counts, mistakes = k(X, X), np.zeros(len(y), int), []
    for _ in range(epochs):
        before = counts.sum()
        for i in range(len(y)):
            counts[i] += y[i] * (K[i] @ (counts * y)) <= 1e-12
        mistakes.append(counts.sum() - before)
        if not mistakes[-1]:
            break
    return {"counts": counts, "mistakes": mistakes, "decision": k(Z, X) @ (counts * y)}


@zoo.wrong("polynomial", operation="perceptron", dtype="float32")
def scores_stale_across_a_tile_boundary(k, X, y, Z, epochs):
    """Updates cached scores within a tile of 64 rows and refreshes the rest once an epoch."""
    K, counts, mistakes = k(X, X), np.zeros(len(y), int), []
    for _ in range(epochs):
        before, scores = counts.sum(), K @ (counts * y)
        for i in range(len(y)):
            if y[i] * scores[i] <= 0:
                tile = slice(i - i % 64, i - i % 64 + 64)
                counts[i] += 1
                scores[tile] += y[i] * K[i, tile]
        mistakes.append(counts.sum() - before)
        if not mistakes[-1]:
            break
    return {"counts": counts, "mistakes": mistakes, "decision": single(k(Z, X) @ (counts * y))}
