"""Laws of kmref's own kernels: accuracy, closure and invariances."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from kmref import exact
from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.matrices import draw_one_set
from kmref.cases.regimes import GENTLE, REGIMES
from kmref.cases.scope import Scope
from kmref.kernels import Kernel, Matern
from kmref.kernels.bounds import matrix_bound
from kmref.laws.comparison import THRESHOLD, Comparison
from kmref.laws.gram import DIAG, GRAM
from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.reference import positivity
from kmref.laws.subject import Subject
from kmref.runtime.arrays import UNIT_ROUNDOFF

Draw = Callable[[Dice, Scope, str], Case | None]

OWN_GRAM = replace(GRAM, name="own gram", public=False)
_DIAG = replace(DIAG, name="own diag", public=False)
_RADIAL = "rbf", "matern12", "matern32", "matern52", "rational_quadratic", "matern"
_STATIONARY = (*_RADIAL, "laplacian", "periodic")
# Enough rows and columns for the tiles, the threads and each way to find a distance.
_FAST_PATHS = {"plain": 20, "long": 300, "clustered": 40, "far_clusters": 40, "constant_rows": 1000}


def _among(families: tuple[str, ...]) -> Draw:
    return lambda dice, scope, regime: draw_one_set(dice, replace(scope, kernels=families), regime)


def _draw_accuracy(dice: Dice, scope: Scope, regime: str) -> Case | None:
    if not regime.startswith("large_"):
        return _among(_STATIONARY)(dice, scope, regime)
    kind = regime.removeprefix("large_")
    families = replace(
        scope, kernels=("rbf", "matern12", "laplacian")[: 3 if kind in REGIMES else 2]
    )
    d = _FAST_PATHS[kind]
    sample = families.sample(dice, kind if kind in REGIMES else "ordinary", 330, dims=d)
    if sample is None:
        return None
    kernel, (X,) = sample
    if kind == "clustered":
        X = X + 30 * X[dice.rng().integers(3, size=len(X))] + 1000
    X[-1] = X[0] + 1e-6 * (X[1] - X[0])
    return Case({"kernel": kernel, "X": X}, regime)


def _accuracy(subject: Subject, case: Case) -> Iterator[Comparison]:
    kernel, X, K = case["kernel"], case["X"], subject(case)["K"]
    yield Comparison("K", K, K.T, 0.0, label="K, against its transpose")
    some = np.unique(np.linspace(0, len(X) - 1, 12).astype(int))
    K, true = K[np.ix_(some, some)], exact.gram(kernel, X[some])
    by_bessel = isinstance(kernel, Matern) and kernel.nu not in (0.5, 1.5, 2.5)
    bound = np.minimum(1e-13 if by_bessel else 4e-15, matrix_bound(kernel, X[some], X[some]))
    yield Comparison("K", K, true, bound / THRESHOLD)


def _same(got: F64, true: F64, bound: F64 | float) -> Iterator[Comparison]:
    yield Comparison("K", got, true, bound)


def _own_bound(kernel: Kernel, X: F64) -> F64:
    return matrix_bound(kernel, X, X)


def _diagonal(subject: Subject, case: Case) -> Iterator[Comparison]:
    kernel, X = case["kernel"], case["X"]
    bound = 2 * np.diag(_own_bound(kernel, X))
    yield Comparison("diagonal", subject(case)["diagonal"], np.diag(kernel(X)), bound)


def _closure(
    name: str,
    statement: str,
    combine: Callable[[Kernel, Kernel], Kernel],
    entries: Callable[..., F64],
) -> Law:
    """The combination has the matrix that `entries` makes from those of its parts, and is PSD."""
    arguments = {"kernel": "", "other": "", "X": "n d"}
    operation = Operation(name, arguments, {"K": "n n"}, lambda a, b, X: combine(a, b)(X))

    def draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
        if (case := draw_one_set(dice, scope, regime)) is None:
            return None
        other = scope.kernel(dice, case["X"].shape[1])
        fair = scope.is_fair(combine(case["kernel"], other) + other, case["X"])
        return case.changed(other=other) if fair else None

    def measure(subject: Subject, case: Case) -> Iterator[Comparison]:
        kernel, other, X, K = case["kernel"], case["other"], case["X"], subject(case)["K"]
        bound = _own_bound(combine(kernel, other), X)
        yield Comparison("K", K, entries(kernel(X), other(X)), 2 * bound)
        yield positivity("K", K, bound, lambda: bound)

    return Law(f"closure.{name}", statement, operation, draw, measure, GENTLE)


def _cosines(K: F64, _: F64) -> F64:
    norms: F64 = np.sqrt(np.diag(K))
    return K / norms[:, None] / norms


def _translation(subject: Subject, case: Case) -> Iterator[Comparison]:
    X = case["X"]  # on a lattice, so that the shift is exact
    shifted = subject(case, X=X + 2.0**30 * np.arange(1, X.shape[1] + 1))["K"]
    return _same(shifted, subject(case)["K"], 2 * _own_bound(case["kernel"], X))


def _draw_on_grid(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = _among(_STATIONARY)(dice, scope, regime)
    return case and case.changed(X=np.round(case["X"] * 1024) / 1024)


def _draw_isotropic(dice: Dice, scope: Scope, regime: str) -> Case | None:
    families = (*_RADIAL, "linear", "polynomial", "cosine_similarity", "exp_dot")
    return _among(families)(dice, replace(scope, harsh=False), regime)


def _rotation(subject: Subject, case: Case) -> Iterator[Comparison]:
    kernel, X = case["kernel"], case["X"]
    d = X.shape[1]
    Q = np.linalg.qr(np.random.default_rng(d).normal(size=(d, d)))[0]
    # Turning a point rounds each coordinate relative to the whole point.
    turned = replace(subject.unstable, u=(d + 2) * UNIT_ROUNDOFF)
    bound = matrix_bound(kernel, X, X, turned)
    return _same(subject(case, X=X @ Q)["K"], subject(case)["K"], bound)


LAWS = (
    Law(
        "accuracy.stationary",
        "k(X) is exactly symmetric, and within 4e-15 of the truth (1e-13 for a general Matérn)",
        OWN_GRAM,
        _draw_accuracy,
        _accuracy,
        tuple(REGIMES),
        tuple(f"large_{kind}" for kind in _FAST_PATHS),
        rounds=6,
        examples=100,
    ),
    Law(
        "accuracy.diag", "k.diag(X) is the diagonal of k(X)", _DIAG, draw_one_set, _diagonal, GENTLE
    ),
    _closure("sum", "k₁ + k₂ has the matrix K₁ + K₂, which is PSD", lambda a, b: a + b, np.add),
    _closure(
        "product", "k₁·k₂ has the matrix K₁ ∘ K₂, which is PSD", lambda a, b: a * b, np.multiply
    ),
    _closure(
        "scaling", "c·k has the matrix cK, which is PSD", lambda a, _: 0.3 * a, lambda K, _: 0.3 * K
    ),
    _closure(
        "power", "k³ has the matrix K ∘ K ∘ K, which is PSD", lambda a, _: a**3, lambda K, _: K**3
    ),
    _closure(
        "normalising",
        "a normalised kernel has the matrix of cosines, which is PSD",
        lambda a, _: a.normalized(),
        _cosines,
    ),
    Law(
        "invariance.translation",
        "a stationary kernel is unchanged when all points move together",
        OWN_GRAM,
        _draw_on_grid,
        _translation,
        GENTLE,
    ),
    Law(
        "invariance.rotation",
        "a radial or dot-product kernel is unchanged when all points turn together",
        OWN_GRAM,
        _draw_isotropic,
        _rotation,
        GENTLE,
    ),
)
