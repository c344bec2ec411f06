"""Sound and faulty random Fourier features. Some sound ones have dependent features."""

import numpy as np
from scipy import special
from scipy.linalg import hadamard
from scipy.stats import qmc

from tests.zoo import Collection

SPECIMENS = zoo = Collection(operation="fourier")


def normal(k, X, count, rng):
    return rng.normal(size=(X.shape[1], count)) / k.lengthscale


def with_phases(X, W, rng, turn=2 * np.pi):
    count = W.shape[1]
    angles = X @ W.astype(X.dtype) + rng.uniform(0, turn, count).astype(X.dtype)
    return np.cos(angles) * (2 / count) ** 0.5


def in_pairs(X, W):
    angles = X @ W.astype(X.dtype)
    return np.hstack([np.cos(angles), np.sin(angles)]) / W.shape[1] ** 0.5


@zoo.right("rbf")
def scikit_learn(k, X, features, seed):
    from sklearn.kernel_approximation import RBFSampler

    return RBFSampler(gamma=k.gamma, n_components=features, random_state=seed).fit_transform(X)


@zoo.right("rbf", dtype="float32")
@zoo.right("rbf", dtype="float16", max_rows=64)
def textbook(k, X, features, seed):
    rng = np.random.default_rng(seed)
    return with_phases(X, normal(k, X, features, rng), rng)


@zoo.right("laplacian", dtype="float32")
def cauchy_pairs_of_twice_the_width(k, X, features, seed):
    W = np.random.default_rng(seed).standard_cauchy((X.shape[1], features))
    return in_pairs(X - X.mean(0), W / k.lengthscale)


@zoo.sound("matern")
def student(k, X, features, seed):
    rng = np.random.default_rng(seed)
    scales = np.sqrt(2 * k.nu / rng.chisquare(2 * k.nu, features // 2))
    return in_pairs(X, normal(k, X, features // 2, rng) * scales)


@zoo.right("rbf", dims=(1, 3))
def scrambled_sobol(k, X, features, seed):
    points = qmc.Sobol(X.shape[1], rng=seed).random(features // 2) + 2.0**-31
    return in_pairs(X, special.ndtri(points).T / k.lengthscale)


@zoo.right("rbf", dims=(3, 8))
def fastfood(k, X, features, seed):
    rng, H, count = np.random.default_rng(seed), hadamard(8), -(-features // 8)
    G = rng.normal(size=(count, 1, 8))
    mixed = H[rng.permuted(np.tile(np.arange(8), (count, 1)), axis=1)]
    V = (H * G) @ mixed * rng.choice([-1, 1], (count, 1, 8))
    V *= np.sqrt(rng.chisquare(8, (count, 8, 1))) / np.linalg.norm(V, axis=2, keepdims=True)
    return with_phases(X, V.reshape(-1, 8).T[: X.shape[1], :features] / k.lengthscale, rng)


@zoo.right("rbf", dims=2)
def importance_weighted(k, X, features, seed):
    """Frequencies from a wider normal, with weights that undo it: about twice the variance."""
    rng = np.random.default_rng(seed)
    W = 2 * rng.normal(size=(2, features))
    return with_phases(X, W / k.lengthscale, rng) * 2 * np.exp(-3 * (W * W).sum(0) / 16)


@zoo.wrong("rbf", "about 1.05")
def five_percent_wide(k, X, features, seed):
    return textbook(k, X / 1.05, features, seed)


@zoo.wrong("laplacian", dtype="float32")
def five_percent_narrow(k, X, features, seed):
    return cauchy_pairs_of_twice_the_width(k, X * 1.05, features, seed)


@zoo.wrong("rbf", "rescaled by √2")
def root_of_gamma(k, X, features, seed):
    return textbook(k, X / 2**0.5, features, seed)


@zoo.wrong("rbf", "√(1/D)")
def factor_of_two_missing(k, X, features, seed):
    return textbook(k, X, features, seed) / 2**0.5


@zoo.wrong("rbf", "phase is missing")
def no_phase(k, X, features, seed):
    rng = np.random.default_rng(seed)
    return with_phases(X, normal(k, X, features, rng), rng, turn=0)


@zoo.wrong("rbf")
def phase_up_to_one(k, X, features, seed):
    rng = np.random.default_rng(seed)
    return with_phases(X, normal(k, X, features, rng), rng, turn=1)


@zoo.wrong("laplacian", "frequencies are normal")
def normal_for_cauchy(k, X, features, seed):
    return textbook(k, X, features, seed)


@zoo.wrong("matern12")
def student_column_by_column(k, X, features, seed):
    W = np.random.default_rng(seed).standard_t(2 * k.nu, (X.shape[1], features // 2))
    return in_pairs(X, W / k.lengthscale)


@zoo.wrong("matern32")
def one_scale_for_all_features(k, X, features, seed):
    rng = np.random.default_rng(seed)
    return in_pairs(X, normal(k, X, features // 2, rng) * np.sqrt(3 / rng.chisquare(3)))


@zoo.wrong("rbf")
def all_frequencies_of_one_length(k, X, features, seed):
    W = np.random.default_rng(seed).normal(size=(X.shape[1], features // 2))
    return in_pairs(X, W * X.shape[1] ** 0.5 / np.linalg.norm(W, axis=0) / k.lengthscale)


@zoo.wrong("rbf", "seed is ignored")
def fixed_seed(k, X, features, seed):
    return textbook(k, X, features, 0)


@zoo.wrong("rbf")
def redrawn_for_each_block(k, X, features, seed):
    starts = range(0, len(X), 1024)
    return np.vstack([textbook(k, X[i : i + 1024], features, seed + i) for i in starts])


@zoo.wrong("rbf")
def divides_by_one_too_few(k, X, features, seed):
    return textbook(k, X, features, seed) * (features / (features - 1)) ** 0.5
