"""Sound and faulty posterior draws and linear attention, which are judged statistically."""

import numpy as np

from tests.zoo import Collection

SPECIMENS = zoo = Collection()
DRAWS, LINEAR = {"operation": "gp_samples"}, {"operation": "linear_attention"}


def posterior(k, X, y, Z, noise):
    A, cross, prior = (M.astype(X.dtype) for M in (k(X) + noise * np.eye(len(X)), k(X, Z), k(Z)))
    W = np.linalg.solve(A, cross)
    return y @ W, prior - cross.T @ W


def root(C):
    values, vectors = np.linalg.eigh(C)
    return vectors * np.sqrt(np.maximum(values, 0))


def sampler(name, factor=lambda C, noise: root(C), normal=np.random.Generator.standard_normal):
    def draw(k, X, y, Z, noise, count, seed):
        mean, C = posterior(k, X, y, Z, noise)
        z = normal(np.random.default_rng(seed), (count, len(Z))).astype(X.dtype)
        return mean + z @ factor(C, noise).T

    draw.__name__ = name
    return draw


def antithetic(rng, shape):
    z = rng.standard_normal(shape)
    z[1::2] = -z[: 2 * (len(z) // 2) : 2]
    return z


def jittered(C, noise):
    return root(C + 1e-6 * np.eye(len(C)))


def centred(rng, shape):
    z = rng.standard_normal(shape)
    return z - z.mean(axis=0) if len(z) > 1 else z


zoo.right("rbf", **DRAWS)(sampler("by_eigenvectors"))
zoo.right("matern32,linear", dtype="float32", **DRAWS)(sampler("by_eigenvectors"))
zoo.right("rbf", **DRAWS)(sampler("by_cholesky", lambda C, noise: np.linalg.cholesky(C)))
zoo.right("laplacian", **DRAWS)(sampler("in_antithetic_pairs", normal=antithetic))
zoo.right("rbf", jitter=1e-6, **DRAWS)(sampler("declared_jitter", jittered))


def matheron(k, X, y, Z, noise, count, seed, simulated=1):
    rng, n = np.random.default_rng(seed), len(X)
    f = rng.standard_normal((count, n + len(Z))) @ root(k(np.vstack([X, Z]))).T
    observed = f[:, :n] + simulated * noise**0.5 * rng.standard_normal((count, n))
    return f[:, n:] + (y - observed) @ np.linalg.solve(k(X) + noise * np.eye(n), k(X, Z))


zoo.right("matern52", max_rows=300, **DRAWS)(matheron)
for suspect, function in {
    "observation noise": sampler("noisy", lambda C, noise: root(C + noise * np.eye(len(C)))),
    "on its own": sampler("marginals", lambda C, noise: np.diag(abs(C.diagonal()) ** 0.5)),
    "transposed": sampler("upper_factor", lambda C, noise: np.linalg.cholesky(C).T),
    "square root": sampler("no_root", lambda C, noise: C),
    "seed is ignored": sampler(
        "one_seed", normal=lambda _, s: np.random.default_rng(0).normal(size=s)
    ),
}.items():
    zoo.wrong("rbf", suspect, **DRAWS)(function)
for function in (
    sampler("hidden_jitter", jittered),
    sampler("two_percent_too_wide", lambda C, noise: 1.02 * root(C)),
    sampler("uniform_noise", normal=lambda rng, shape: 3**0.5 * rng.uniform(-1, 1, shape)),
    sampler("centred_draws", normal=centred),
    sampler("rank_100", lambda C, noise: root(C) * (np.arange(len(C))[::-1] < 100)),
):
    zoo.wrong("rbf", **DRAWS)(function)


@zoo.wrong("rbf", "Matheron", **DRAWS)
def matheron_without_noise(*arguments):
    return matheron(*arguments, simulated=0)


def performer(name, half=0.5, root=0.5, floor=0.0, epsilon=0.0, corner=0, directions=None):
    def attend(Q, K, V, scale, causal, features, seed):
        rng, shape = np.random.default_rng(seed), (features, Q.shape[1])
        W = (directions or np.random.Generator.standard_normal)(rng, shape).astype(Q.dtype)
        q, k = scale**root * Q, scale**root * K
        A, B = q @ W.T, k @ W.T - half * (k * k).sum(axis=1, keepdims=True)
        A, B = np.exp(A - A.max(axis=1, keepdims=True)) + floor, np.exp(B - B.max()) + floor
        if not causal:
            return A @ (B.T @ V) / ((A @ B.sum(axis=0))[:, None] + epsilon)
        E = np.tril(A @ B.T, corner)
        return E @ V / (E.sum(axis=1, keepdims=True) + epsilon)

    attend.__name__ = name
    return attend


def orthogonal(rng, shape, lengths=True):
    count, d = shape
    turns, R = np.linalg.qr(rng.standard_normal((-(-count // d), d, d)))
    rows = (turns * np.sign(R.diagonal(0, 1, 2))[:, None]).reshape(-1, d)[:count]
    return rows * np.sqrt(rng.chisquare(d, (count, 1)) if lengths else 1)


zoo.right(**LINEAR)(performer("positive_features"))
zoo.right(dtype="float32", **LINEAR)(performer("hyperbolic_features", directions=antithetic))
zoo.right(dtype="float32", **LINEAR)(performer("orthogonal_features", directions=orthogonal))


@zoo.right(dtype="float32", max_rows=300, **LINEAR)
def running_sums(Q, K, V, scale, causal, features, seed):
    W = np.random.default_rng(seed).standard_normal((Q.shape[1], features), dtype=Q.dtype)
    A, B = (np.exp(scale**0.5 * X @ W - scale / 2 * (X * X).sum(1)[:, None]) for X in (Q, K))
    terms = B[:, :, None] * np.column_stack([V, np.ones(len(V), V.dtype)])[:, None]
    sums = np.cumsum(terms, axis=0) if causal else terms.sum(axis=0, keepdims=True)
    found = (A[:, None] @ sums)[:, 0]
    return found[:, :-1] / found[:, -1:]


zoo.wrong(suspect="is missing", **LINEAR)(performer("no_norm", half=0))
zoo.wrong(suspect="without the half", dtype="float32", **LINEAR)(performer("whole_norm", half=1))
zoo.wrong(suspect="its root", **LINEAR)(performer("scale_on_both_sides", root=1))
zoo.wrong(**LINEAR)(performer("epsilon_in_the_denominator", epsilon=1e-6))
zoo.wrong(**LINEAR)(performer("floor_under_the_features", floor=1e-6))
zoo.wrong(dtype="float32", **LINEAR)(performer("sees_the_next_key", corner=1))
zoo.wrong(**LINEAR)(performer("unit_directions", directions=lambda r, s: orthogonal(r, s, False)))
zoo.wrong(**LINEAR)(
    performer("directions_too_long", directions=lambda r, s: 1.1 * r.normal(size=s))
)


@zoo.wrong(dtype="float32", **LINEAR)
def chunks_forget_the_past(Q, K, V, scale, causal, features, seed):
    attend, step = performer(""), 512 if causal else max(len(Q), len(K))
    parts = ([A[i : i + step] for A in (Q, K, V)] for i in range(0, len(Q), step))
    return np.vstack([attend(*part, scale, causal, features, seed) for part in parts])
