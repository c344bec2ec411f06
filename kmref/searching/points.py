"""Three factors of a case's points: their structure, a twist on it, and how the sets relate.

Code takes a short cut when it sees structure, and goes wrong either on the structure itself or on
a near miss of it.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order

Rng: TypeAlias = np.random.Generator
Structure: TypeAlias = Callable[[Rng, int, int], F64]  # n points in d columns
Twist: TypeAlias = Callable[[Rng, F64], F64]
Relation: TypeAlias = Callable[[Rng, F64, F64], F64]  # a later set, from the first and a fresh one


def cloud(rng: Rng, n: int, d: int) -> F64:
    return rng.normal(size=(n, d))


def extent(X: F64) -> float:
    """About the distance between two of the points, or else their size."""
    sizes = np.linalg.norm(X - np.median(X, axis=0), axis=1), np.linalg.norm(X, axis=1)
    return float(next((np.median(size[size > 0]) for size in sizes if size.any()), 1.0))


def _even_steps(rng: Rng, n: int, d: int) -> F64:
    step = rng.choice((1, 0.25, 0.1, 1 / n)) * np.arange(1, d + 1)
    return np.asarray(rng.choice((0, 0, 1, -2)) + np.outer(np.arange(n), step), dtype=np.float64)


def _mesh(rng: Rng, n: int, d: int) -> F64:
    """A full grid in the first two columns, if n has a factor."""
    side = max(k for k in range(1, int(n**0.5) + 1) if n % k == 0)
    return np.column_stack([*np.divmod(np.arange(n), side), np.zeros((n, d))])[:, :d]


def _circle(rng: Rng, n: int, d: int) -> F64:
    """Its Gram matrix is circulant, so the eigenvalues come in pairs."""
    angles = 2 * np.pi * np.arange(n) / n
    return np.cos(np.outer(angles, np.arange(d) // 2 + 1) - np.arange(d) % 2 * np.pi / 2)


def _clusters(rng: Rng, n: int, d: int) -> F64:
    """Groups of nearly equal size, one after another, whose eigenvalues nearly tie."""
    groups = int(rng.integers(2, 6))
    return 4 * cloud(rng, groups, d)[np.arange(n) * groups // n] + cloud(rng, n, d) / 8


def _with_spectrum(deviations: Callable[[F64], F64]) -> Structure:
    """Centred points whose principal axes have exactly these standard deviations, by rank."""

    def points(rng: Rng, n: int, d: int) -> F64:
        X = cloud(rng, n, d)
        U, _, Vt = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
        return np.asarray(n**0.5 * U * deviations(np.arange(len(Vt), dtype=np.float64)) @ Vt)

    return points


def _over_their(norm: int, X: F64) -> F64:
    return np.asarray(X / np.linalg.norm(X, ord=norm, axis=1, keepdims=True))


def _standardised(rng: Rng, n: int, d: int) -> F64:
    X = cloud(rng, n, d)
    return (X - X.mean(axis=0)) / X.std(axis=0) if n > 1 else X


def _whole(low: int, high: int) -> Structure:
    return lambda rng, n, d: rng.integers(low, high + 1, (n, d)).astype(np.float64)


STRUCTURES: dict[str, Structure] = {
    "": cloud,
    "even steps": _even_steps,
    "sorted rows": lambda rng, n, d: in_order(cloud(rng, n, d)),
    "a mesh": _mesh,
    "the unit box": lambda rng, n, d: rng.random((n, d)),
    "small integers": _whole(-4, 4),
    "pixel values": _whole(0, 255),
    "large counts": lambda rng, n, d: _whole(0, 10 ** int(rng.integers(3, 8)))(rng, n, d),
    "zeros and ones": _whole(0, 1),
    "signs": lambda rng, n, d: np.copysign(1.0, cloud(rng, n, d)),
    "one-hot rows": lambda rng, n, d: np.equal.outer(rng.integers(d, size=n), range(d)) * 1.0,
    "mostly zeros": lambda rng, n, d: cloud(rng, n, d) * (rng.random((n, d)) < rng.uniform(0, 0.3)),
    "unit rows": lambda rng, n, d: _over_their(2, cloud(rng, n, d)),
    "rows that sum to 1": lambda rng, n, d: _over_their(1, rng.exponential(size=(n, d))),
    "standardised columns": _standardised,
    "a circle": _circle,
    "clusters": _clusters,
    "repeated rows": lambda rng, n, d: np.repeat(cloud(rng, n // 2 + 1, d), 2, axis=0)[:n],
    "heavy tails": lambda rng, n, d: rng.standard_t(1.5, (n, d)),
    "nearly tied axes": _with_spectrum(lambda rank: 1 - rank / 2e3 / (1 + rank / 1e3)),
    "axes that fall off": _with_spectrum(lambda rank: 0.03**rank),
}
# These are most often met in one column.
SERIES = "even steps", "sorted rows"


def _edited(edit: Callable[[Rng, F64], object]) -> Twist:
    def twist(rng: Rng, X: F64) -> F64:
        edit(rng, X := X.copy())
        return X

    return twist


def _inner(rng: Rng, X: F64) -> int:
    """A row that a test of the first rows, the last or the middle one would not see."""
    n = len(X)
    return int(rng.integers(n // 2 + 1, n - 1)) if n > 4 else n // 2


def _gaps(rng: Rng, X: F64) -> None:
    X[_inner(rng, X) :] += rng.integers(1, 4) * (X[-1] - X[-min(2, len(X))])


def _moved(row: Callable[[Rng, F64], int], far: float = 0.3) -> Twist:
    def move(rng: Rng, X: F64) -> None:
        X[row(rng, X)] += far * extent(X) * rng.choice((-1, 1), X.shape[1]) / X.shape[1] ** 0.5

    return _edited(move)


def _other_tail(rng: Rng, X: F64) -> None:
    tail = X[len(X) * 3 // 4 :]
    tail += 2 * extent(X) * cloud(rng, *tail.shape) / X.shape[1] ** 0.5


def blurred(size: float) -> Twist:
    """Each number is off by about this share of itself."""
    return lambda rng, X: X * (1 + size * rng.uniform(-1, 1, X.shape))


def offset(size: float) -> Twist:
    return lambda rng, X: X + size


def twins(gap: float) -> Twist:
    """The last row is this far from the first."""
    return _edited(lambda rng, X: np.copyto(X[-1], X[0] + gap * np.eye(1, X.shape[1])[0]))


def holding(value: float) -> Twist:
    """One number is this one, which the code may take for a mark."""
    return _edited(lambda rng, X: X.put(rng.integers(X.size), value))


TWISTS: dict[str, Twist] = {
    "": lambda rng, X: X,
    "a gap after the start": _edited(_gaps),
    "one inner row moved": _moved(_inner),
    "the last row moved": _moved(lambda rng, X: -1),
    "a far first row": _moved(lambda rng, X: 0, far=300),
    "another tail": _edited(_other_tail),
    "the rows reversed": lambda rng, X: X[::-1],
    "the rows shuffled": lambda rng, X: rng.permutation(X),
    "a blur of 1e-3": blurred(1e-3),
    "a blur of 1e-6": blurred(1e-6),
    "a blur of 1e-10": blurred(1e-10),
    "the first row again": twins(0.0),
    "a zero row": _edited(lambda rng, X: X[_inner(rng, X)].fill(0)),
    "zero rows at the end": _edited(lambda rng, X: X[-1 - len(X) // 4 :].fill(0)),
    "a constant column": _edited(lambda rng, X: X[:, -1].fill(rng.choice((0, 1, 0.7)))),
    "a column twice": _edited(lambda rng, X: np.copyto(X[:, -1], X[:, 0])),
    "no positive number": lambda rng, X: 0.0 - np.abs(X),
    "an offset": lambda rng, X: X + rng.choice((30, 2000)),
}


def _in_range(rng: Rng, X: F64, Z: F64) -> F64:
    return np.asarray(X[0] + rng.random(Z.shape) * (X[rng.integers(len(X), size=len(Z))] - X[0]))


def _beyond(rng: Rng, X: F64, Z: F64) -> F64:
    gap: F64 = np.ptp(X, axis=0) + extent(X) * rng.choice((0.1, 1, 10))
    return Z + gap if rng.integers(2) else Z - gap


def _spliced(keep: Callable[[F64], tuple[slice, ...] | list[int]]) -> Relation:
    def relation(rng: Rng, X: F64, Z: F64) -> F64:
        Z = Z.copy()
        Z[keep(X)] = X[keep(X)]
        return Z

    return relation


# These make a set with as many rows as the first.
SQUARE: dict[str, Relation] = {
    "sets of one size": lambda rng, X, Z: Z,
    "equal sets": lambda rng, X, Z: X,
    "sets that differ in one row": lambda rng, X, Z: _moved(_inner)(rng, X),
    "nearly equal sets": lambda rng, X, Z: blurred(rng.choice((5e-6, 1e-9)))(rng, X),
    "a reordered set": lambda rng, X, Z: X[::-1] if rng.integers(2) else rng.permutation(X),
    "a lagged set": lambda rng, X, Z: np.vstack([X[1:], Z[:1]]),
    "every other row": lambda rng, X, Z: np.vstack([X[::2], Z])[: len(X)],
    "a shifted set": lambda rng, X, Z: X + extent(X) / 8,
    "sets with the same ends": _spliced(lambda X: [0, -1]),
    "sets with one first column": _spliced(lambda X: np.s_[:, :1]),
}
RELATIONS: dict[str, Relation] = {
    "": lambda rng, X, Z: Z,
    "a set among the first": _in_range,
    "a set beyond the first": _beyond,
    "sets that begin alike": lambda rng, X, Z: np.vstack([X, Z])[: len(Z)],
    "rows of the first set": lambda rng, X, Z: X[rng.integers(len(X), size=len(Z))],
    **SQUARE,
}
