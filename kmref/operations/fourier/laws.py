"""Laws of the operation `fourier`, whose answer is random.

They assume only that seeds are independent, and that (ΦΦᵀ)[i, j] has the mean k(x_i, x_j) and a
variance of at most V·k(0)²/D. Features may depend on one another in any way. Independent ones
have V ≤ 1.5, and V = 16 is allowed, or 2d in many columns.

If errors e₁, e₂, ... are independent with E e² ≤ σ², the product of the e²/σ² is a supermartingale,
and by Ville's inequality it ever reaches 1/δ with a chance of δ at most. So a law calls again while
the geometric mean of the errors looks large, and fails only if that product gets to 1/δ.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from kmref.approximations.spectra import has_density
from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.geometries import GEOMETRIES
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.kernels import Kernel, Laplacian, Matern
from kmref.laws.comparison import THRESHOLD, Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Difficulty, Operation
from kmref.laws.subject import Subject
from kmref.methods.fourier import random_fourier
from kmref.operations.shared.lengths import length

FALSE_ALARM = 1e-12  # for each case, and so 1e-9 for a thousand cases
_MOST_TRIES = 24
_COLUMNS = 8
# To convict on this regime takes hundreds of calls, so it is not shrunk or tried in two layouts.
_WIDE = "pooled_in_16_columns"


def _own(kernel: Kernel, X: F64, features: int, seed: int) -> F64:
    """Each form in turn, since all must be unbiased."""
    radial = not any(isinstance(part, Laplacian) for part in kernel.parts())
    return random_fourier(
        kernel,
        dims=X.shape[1],
        features=features,
        rng=seed,
        form="phase" if seed % 2 else "pairs",
        orthogonal=radial and seed % 4 > 1 and X.shape[1] < 20,
    )(X)


def _difficulty(case: Case, precision: Precision) -> Difficulty:
    """A rough kernel has heavy tails, and an honest draw from them can overflow."""
    parts = case["kernel"].parts()
    orders = [getattr(p, "nu", 0.5) for p in parts if isinstance(p, Matern | Laplacian)]
    rough = orders and (min(orders) < 0.1 or precision.u > 2.0**-53)
    shapes = [value for name, value in case["kernel"].parameters.items() if "alpha" in name]
    extreme = any(not 0.1 < value < precision.huge**0.5 for value in shapes)
    return Difficulty.DELICATE if rough or extreme else Difficulty.ORDINARY


FOURIER = Operation(
    "fourier",
    {"kernel": "", "X": "n d", "features": "", "seed": ""},
    {"Phi": "n width"},
    own=_own,
    public=True,
    valid=lambda case: has_density(case["kernel"]) and case.regime != _WIDE,
    difficulty=_difficulty,
)

# The rows and features of a case, and how many calls are averaged into one estimate.
_PLANS = {
    "one_row": (1, 2**12, 1),
    "tall": (4099, 2**10, 1),
    "many_columns": (5, 2**11, 1),
    "few_features": (4, 2**2, 2**9),
    "some_features": (5, 2**6, 2**7),
    "pooled": (4, 2**12, 2**7),
    _WIDE: (4, 2**13, 2**5),
    "many_features": (6, 2**16, 1),
}
_USUAL = 6, 2**13, 1
_WITH_DENSITY = "rbf", "laplacian", "matern", "rational_quadratic"


def _sample(
    dice: Dice, scope: Scope, regime: str, n: int, dims: int | None
) -> tuple[Kernel, F64] | None:
    if scope.harsh:
        scope = replace(scope, kernels=_WITH_DENSITY)
    for _ in range(8):
        sample = scope.sample(dice, GEOMETRIES[regime], n, dims=dims)
        if sample and has_density(sample[0]):
            return sample[0], sample[1][0]
    return None


def _draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
    n, features, _ = _PLANS.get(regime, _USUAL)
    dims = {"few_features": 2, "many_columns": 67, _WIDE: 16}.get(regime)
    sample = _sample(dice, scope, regime if regime in GEOMETRIES else "ordinary", n, dims)
    if sample is None:
        return None
    kernel, X = sample
    if regime.startswith(("ordinary", "pooled")):  # a slip shows best at a lengthscale or two
        ray = X[1] - X[0] + X[2] / 4
        steps = 2.0 ** np.linspace(-4, 4, 33)
        falls = kernel(0 * ray[None], steps[:, None] * ray)[0] / kernel.diag(ray[None])
        step = steps[np.argmax(falls[:-1] - falls[1:])]
        X = np.vstack([X[:-2], scope.precision.round(X[0] + np.outer([step, -step], ray))])
    seed = dice.integer(0, 2**30)
    arguments = {"kernel": kernel, "X": X, "features": features, "seed": seed}
    layout = "rows" if regime == _WIDE else scope.layout(dice)
    return Case(arguments, regime, layout) if scope.is_fair(kernel, X) else None


def columns_of(case: Case) -> slice:
    """The columns of ΦΦᵀ that are judged."""
    return slice(None, None, -(-len(case["X"]) // _COLUMNS))


def truth(case: Case) -> F64:
    kernel: Kernel = case["kernel"]
    return kernel(case["X"], case["X"][columns_of(case)])


def estimate(subject: Subject, case: Case, turn: int = 0, calls: int = 1) -> F64:
    """The mean of ΦΦᵀ over `calls` seeds, which no other turn uses."""
    first = case["seed"] + turn * calls
    maps = (subject(case, seed=seed)["Phi"] for seed in range(first, first + calls))
    return np.asarray(sum(Phi @ Phi[columns_of(case)].T for Phi in maps) / calls)


def _variance(case: Case) -> float:
    return float(case["kernel"].diag(case["X"][:1])[0])


def _deviation(case: Case, calls: int) -> float:
    """σ, the most that the standard deviation of an estimate may be."""
    return _variance(case) * math.sqrt(max(16, 2 * case["X"].shape[1]) / (case["features"] * calls))


def _rounding(case: Case, rounding: Rounding) -> F64:
    """A rounded ω·x is the angle of a nearby point, whose features are √(2k(0) − 2k(δ)) away."""
    X, variance = np.abs(case["X"]), _variance(case)
    X = np.maximum(X, X.mean(axis=0))  # the code may centre the points first
    moves = X * rounding.summing(X.shape[1]) * (rounding.tier is not Tier.FORWARD)
    near = case["kernel"](moves, np.zeros_like(moves[:1]))[:, 0] / variance if variance else X[:, 0]
    gaps = np.sqrt(2 * np.maximum(1 - near, 0)) + 8 * rounding.u
    return np.asarray(variance * (gaps[:, None] + gaps[columns_of(case)]))


def _persistent(error: Callable[[int], F64], deviation: float, slack: F64) -> tuple[F64, F64]:
    """The geometric mean of `error(turn)`, with its usual sign, and the most that it may be."""
    logs, total = np.zeros(()), np.zeros(())
    for tries in range(1, _MOST_TRIES + 1):
        found = error(tries - 1)
        logs, total = logs + np.log(np.maximum(np.abs(found) - slack, 0)), total + found
        typical, odds = np.exp(logs / tries), found.size / FALSE_ALARM
        limit, final = (deviation * odds ** (0.5 / count) for count in (tries, _MOST_TRIES))
        if not (typical <= limit).all():
            break
        if (typical <= final).all():
            limit = final
            break
    size = np.where(typical == 0, np.minimum(np.abs(total) / tries, slack), typical + slack)
    return np.copysign(size, total), (limit + slack) / THRESHOLD


def _mean(subject: Subject, case: Case, calls: int = 1) -> Iterator[Comparison]:
    true = truth(case)
    error, bound = _persistent(
        lambda turn: estimate(subject, case, turn, calls) - true,
        _deviation(case, calls),
        _rounding(case, subject.rounding),
    )
    yield Comparison("Phi", true + error, true, bound, label="typical ΦΦᵀ", scale=_variance(case))


def pooled_calls(case: Case) -> int:
    return _PLANS.get(case.regime, _USUAL)[2]


def _unbiased(subject: Subject, case: Case) -> Iterator[Comparison]:
    return _mean(subject, case, pooled_calls(case))


def _rate(subject: Subject, case: Case) -> Iterator[Comparison]:
    true = truth(case)

    def rms(errors: F64) -> F64:
        return length(errors, axis=None) / math.sqrt(errors.size)

    error, bound = _persistent(
        lambda turn: rms(estimate(subject, case, turn) - true),
        _deviation(case, 1),
        rms(_rounding(case, subject.rounding)),
    )
    yield Comparison("Phi", error, 0.0, bound, label="typical rms error", scale=_variance(case))


def _repeatable(subject: Subject, case: Case) -> Iterator[Comparison]:
    first, again = estimate(subject, case), estimate(subject, case)
    bound, label = 2 * _rounding(case, subject.rounding), "ΦΦᵀ of a second call"
    yield Comparison("Phi", again, first, bound, label=label, scale=_variance(case))


LAWS = (
    Law(
        "fourier.value",
        "(ΦΦᵀ)[i, j] is within a concentration bound of k(x_i, x_j)",
        FOURIER,
        _draw,
        _mean,
        (*GEOMETRIES, "one_row"),
        ("tall",),
        rounds=1,
    ),
    Law(
        "fourier.unbiased",
        "the mean of ΦΦᵀ over seeds is K, for any number of features",
        FOURIER,
        _draw,
        _unbiased,
        ("some_features",),
        ("few_features", "pooled", _WIDE),
        rounds=1,
        examples=3,
    ),
    Law(
        "fourier.rate",
        "the error of ΦΦᵀ falls as 1/√features",
        FOURIER,
        _draw,
        _rate,
        ("one_row", "ordinary", "many_features"),
        rounds=1,
        examples=5,
    ),
    Law("fourier.seed", "a seed fixes the features", FOURIER, _draw, _repeatable, examples=5),
)
