"""Sound and faulty MMD and HSIC."""

import numpy as np

from tests.zoo import Collection

SPECIMENS = zoo = Collection()
MMD, HSIC = {"operation": "mmd"}, {"operation": "hsic"}


def gram(k, X, Z):
    return k(X, Z).astype(X.dtype)


def off_diagonal_mean(K):
    return (K.sum() - K.trace()) / (len(K) * (len(K) - 1))


def three_means(A, B, C):
    cross = 2 * C.mean()
    return {
        "biased": A.mean() + B.mean() - cross,
        "unbiased": off_diagonal_mean(A) + off_diagonal_mean(B) - cross,
    }


@zoo.right("rbf", **MMD)
@zoo.right("linear,matern32", dtype="float32", **MMD)
def by_blocks(k, X, Z):
    return three_means(gram(k, X, X), gram(k, Z, Z), gram(k, X, Z))


@zoo.right("laplacian,polynomial", dtype="float32", **MMD)
def as_an_energy_distance(k, X, Z):
    def distances(A, B):
        return (k.diag(A)[:, None] + k.diag(B)).astype(A.dtype) / 2 - gram(k, A, B)

    found = three_means(distances(X, X), distances(Z, Z), distances(X, Z))
    return {name: -value for name, value in found.items()}


@zoo.sound("rbf", dtype="float32", **MMD)
def in_one_long_sum(k, X, Z):
    A, B, C = (gram(k, *pair) for pair in ((X, X), (Z, Z), (X, Z)))
    a, b, c = (np.cumsum(M)[-1] / M.size for M in (A, B, C))
    return {"biased": a + b - 2 * c}


def expanded(k, X, Z):
    squares = (X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * X @ Z.T
    return np.exp(-k.gamma * np.maximum(squares, 0))


@zoo.unstable("rbf", **MMD)
def expanded_distances(k, X, Z):
    return three_means(expanded(k, X, X), expanded(k, Z, Z), expanded(k, X, Z))


@zoo.wrong("rbf", "clamped", **MMD)
def never_negative(k, X, Z):
    return {name: max(value, 0) for name, value in by_blocks(k, X, Z).items()}


@zoo.wrong("rbf", "not its square", dtype="float32", **MMD)
def the_root(k, X, Z):
    return {"biased": abs(by_blocks(k, X, Z)["biased"]) ** 0.5}


@zoo.wrong("rbf", "when n = m", **MMD)
def paired_when_equally_long(k, X, Z):
    C = k(X, Z)
    cross = off_diagonal_mean(C) if len(X) == len(Z) else C.mean()
    return {"unbiased": off_diagonal_mean(k(X)) + off_diagonal_mean(k(Z)) - 2 * cross}


@zoo.wrong("polynomial", **MMD)
def diagonal_taken_as_1(k, X, Z):
    a, b = ((k(A).sum() - len(A)) / (len(A) * (len(A) - 1)) for A in (X, Z))
    return {"unbiased": a + b - 2 * k(X, Z).mean()}


@zoo.wrong("rbf", **MMD)
def repeated_points_count_as_the_diagonal(k, X, Z):
    a, b = (k(A)[(A[:, None] != A).any(axis=2)].sum() / (len(A) * (len(A) - 1)) for A in (X, Z))
    return {"unbiased": a + b - 2 * k(X, Z).mean()}


@zoo.wrong("rbf", dtype="float32", **MMD)
def mean_of_block_means(k, X, Z):
    def mean(A, B):
        return np.mean([gram(k, A[i : i + 256], B).mean() for i in range(0, len(A), 256)])

    return {"biased": mean(X, X) + mean(Z, Z) - 2 * mean(X, Z)}


@zoo.wrong("rbf", **MMD)
def subsamples_past_1000(k, X, Z):
    return by_blocks(k, X[:1000], Z[:1000])


def song(K, L):
    n, (K, L) = len(K), (M - np.diag(M.diagonal()) for M in (K, L))
    sums = K.sum() * L.sum() / ((n - 1) * (n - 2)) - 2 / (n - 2) * K.sum(0) @ L.sum(0)
    return ((K * L).sum() + sums) / (n * (n - 3))


@zoo.right("rbf", **HSIC)
@zoo.right("linear,matern52", dtype="float32", **HSIC)
def by_traces(k, h, X, Y):
    n, K, L = len(X), gram(k, X, X), gram(h, Y, Y)
    H = (np.eye(n) - 1 / n).astype(X.dtype)
    return {"biased": np.vdot(K @ H, H @ L) / n**2, "unbiased": song(K, L)}


@zoo.right("polynomial", **HSIC)
@zoo.right("rbf", dtype="float32", **HSIC)
def three_terms(k, h, X, Y):
    K, L = gram(k, X, X), gram(h, Y, Y)
    return {"biased": (K * L).mean() + K.mean() * L.mean() - 2 * (K.mean(0) * L.mean(0)).mean()}


@zoo.wrong("rbf", "(n − 1)²", **HSIC)
def over_n_minus_1_squared(k, h, X, Y):
    return {"biased": three_terms(k, h, X, Y)["biased"] * (len(X) / (len(X) - 1)) ** 2}


@zoo.wrong("rbf", "kernel_x is used", dtype="float32", **HSIC)
def one_kernel(k, h, X, Y):
    return by_traces(k, k, X, Y)


@zoo.wrong("rbf", "biased form", **HSIC)
def always_biased(k, h, X, Y):
    return {"unbiased": three_terms(k, h, X, Y)["biased"]}


@zoo.wrong("rbf", **HSIC)
def absolute_value(k, h, X, Y):
    return {"unbiased": abs(song(k(X), h(Y)))}


@zoo.wrong("linear", **HSIC)
def jittered(k, h, X, Y):
    H = np.eye(len(X)) - 1 / len(X)
    return {"biased": np.vdot(H @ (k(X) + 1e-10 * np.eye(len(X))) @ H, h(Y)) / len(X) ** 2}


@zoo.wrong("rbf", dtype="float32", **HSIC)
def centred_by_blocks(k, h, X, Y):
    parts = [three_terms(k, h, X[i : i + 512], Y[i : i + 512]) for i in range(0, len(X), 512)]
    return {"biased": np.mean([part["biased"] for part in parts])}
