"""Queries, keys and values. Each regime is there for some kind of fault in attention."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.laws import (
    Array,
    Case,
    Points,
    Positive,
    Regime,
)


@dataclass(frozen=True)
class AttentionCase(Case):
    Q: Annotated[F64, Points("n d")]
    K: Annotated[F64, Points("m d")]
    V: Annotated[F64, Array("m e")]
    scale: Annotated[float, Positive()]
    causal: bool


# It makes a regime of normal Q, K and V, by changing them in place.
Reshape: TypeAlias = Callable[[Dice, Precision, AttentionCase], None]


def in_range(case: AttentionCase, precision: Precision) -> bool:
    """Whether the logits, scaled or not, and the sum of the values fit the subject's format."""
    Q, K, V = np.abs(case.Q), np.abs(case.K), np.abs(case.V)
    largest = max(float((Q @ K.max(axis=0)).max()), Q.max(), K.max()) * max(case.scale, 1)
    return bool(max(largest, V.sum(axis=0).max()) < precision.huge / 4)


def with_new_future(case: AttentionCase) -> AttentionCase:
    """The case with the second half of its tokens replaced by larger ones."""
    half = len(case.K) // 2
    Q, K, V = (np.vstack([A[:half], -32 * A[half:]]) for A in (case.Q, case.K, case.V))
    return replace(case, Q=Q, K=K, V=V)


def _peaked(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    """Most queries look at one key. Among many keys, a dropped one would otherwise not show."""
    Q, K, V, rng = case.Q, case.K, case.V, dice.rng()
    n, m, own = len(Q), len(K), np.arange(len(Q))
    K /= np.linalg.norm(K, axis=1, keepdims=True)
    if case.causal:  # itself, the next token, which it must not see, or any earlier one
        targets = np.choose(rng.integers(3, size=n), [own, (own + 1) % m, rng.integers(own + 1)])
    else:
        edges = [edge for k in range(4, 13) for edge in (2**k - 1, 2**k) if edge < m]
        targets = np.resize([m - 1, 0, *edges[::-1], *rng.permutation(m)], n)
    strength = np.resize([1.5, 1.5, 1.5, 3, 0.2], (n, 1)) * math.log(m + 1) / case.scale
    Q[:] = strength * K[targets] + Q / 16
    V[-1] += np.copysign(2, V[-1])  # near the mean, its loss would not show


def _peaked_if_long(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    if len(case.K) > 8:
        _peaked(dice, precision, case)


def _flat(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    """The logits are accurate, so errors in the average show."""
    case.Q[:], case.V[:] = case.Q / 64, np.abs(case.V)


def _lattice(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    """Tied maxima, and logits of exactly 0."""
    for A in (case.Q, case.K, case.V):
        A[:] = dice.quarters(*A.shape)


def _zero_rows(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    """Code may take them for padding."""
    case.Q[dice.integer(0, len(case.Q) - 1)] = case.K[dice.integer(0, len(case.K) - 1)] = 0


def _large_logits(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    case.Q[:] *= dice.pick((30, 300, 1000))


def _logits_near(*levels: float) -> Reshape:
    def reshape(dice: Dice, precision: Precision, case: AttentionCase) -> None:
        level, K = dice.pick(levels), case.K
        root = math.sqrt(min(abs(level), precision.huge / 16 * min(case.scale, 1)) / case.scale)
        case.Q[:, 0] = math.copysign(root, level)
        K[:, 0] = root * (1 + (K[:, 0] / 8 if dice.pick((True, False)) else K[:, 0] / root**2))

    return reshape


def _above_the_mask(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    """A hidden key leads the visible ones by as much as the format holds."""
    level = min(dice.pick((1e5, 1e7)), precision.huge / 5 * min(case.scale, 1))
    root = math.sqrt(level / case.scale)
    case.Q[:, 0], case.K[:, 0] = root, np.linspace(-root, root, len(case.K))


def _mixed_rows(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    """One shift cannot serve them all."""
    case.Q[dice.integer(0, len(case.Q) - 1)] *= 1000
    case.K[-1] *= dice.pick((1, 3))


def _far(precision: Precision) -> float:
    return 1e30 if precision.huge > 1e300 else 1e12 if precision.huge > 1e30 else 30.0


def _tiny_values(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    case.V[:] /= _far(precision)


def _huge_values(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    case.V[:] *= _far(precision)


def _unbalanced(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    large, small = dice.pick(((case.Q, case.K), (case.K, case.Q)))
    large *= _far(precision)
    small /= _far(precision)


def _rising(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    """Each block of keys brings a new maximum."""
    case.Q[:, 0], case.K[:, 0] = 1 / case.scale, np.linspace(0, 12, len(case.K))


def _slowly_rising(dice: Dice, precision: Precision, case: AttentionCase) -> None:
    """At another rate for each query. The values show the weight of the early keys."""
    age = np.linspace(1, 0, len(case.K))
    case.Q[:], case.V[:] = case.Q / 64, np.abs(case.V) * age[:, None] ** 3
    case.Q[:, 0], case.K[:, 0] = np.geomspace(0.25, 64, len(case.Q)) / case.scale, -age


def _regime(
    name: str,
    reshape: Reshape = _peaked_if_long,
    *,
    shape: tuple[int, ...] = (),
    causal: bool | None = None,
    widths: tuple[int, ...] = (2, 3, 1, 4, 8, 16),
    scales: tuple[float, ...] = (),
) -> Regime[AttentionCase]:
    """`shape` has the queries and the keys. What is not given is drawn.

    A causal case is square, so that no way of aligning queries with keys is blamed.
    """

    def draw(dice: Dice, scope: Scope, regime: Regime[AttentionCase]) -> AttentionCase | None:
        n, m = shape or (dice.integer(2, 7), dice.integer(2, 7))
        masked = dice.pick((False, True)) if causal is None else causal
        n, m = scope.rows(m if masked else n), scope.rows(m)
        d = dice.pick(scope.dims or ((64, 32) if m > 8 else widths))
        e = d if scope.dims else dice.pick((d, 1, 3, 2))
        # Never 1 or 1/√d, which code may assume.
        scale = float(f"{dice.pick((0.6, 1.3, 0.35, 2.3)) / math.sqrt(d):.2g}")
        scale = dice.pick(scales) if scales else 0.8 if abs(scale - 1) < 0.1 else scale
        rng = dice.rng()
        Q, K, V = rng.normal(size=(n, d)), rng.normal(size=(m, d)), rng.normal(size=(m, e))
        reshape(dice, scope.precision, AttentionCase(Q, K, V, scale, masked))
        Q, K, V = map(scope.precision.round, (Q, K, V))
        case = AttentionCase(Q, K, V, scale, masked, layout=scope.layout(dice))
        return case if in_range(case, scope.precision) else None

    return Regime(name, draw, shape=shape, columns=(min(widths), math.inf))


def _if_its_future_fits(dice: Dice, scope: Scope, case: AttentionCase) -> AttentionCase | None:
    return case if in_range(with_new_future(case), scope.precision) else None


SMALL = (
    _regime("ordinary"),
    _regime("flat", _flat),
    _regime("peaked", _peaked),
    _regime("lattice", _lattice),
    _regime("zero_rows", _zero_rows),
    _regime("large_logits", _large_logits),
    _regime("offset_logits", _logits_near(100, 800, 20, 3e4)),
    _regime("negative_logits", _logits_near(-120, -800, -30)),
    _regime("below_the_mask", _logits_near(-1e5, -1e7), causal=True),
    _regime("huge_logits", _logits_near(-1e10, -1e13)),
    # With a scale near 1, QKᵀ and the logits can both fill the format.
    _regime("above_the_mask", _above_the_mask, causal=True, scales=(0.8, 1.3)),
    _regime("mixed_rows", _mixed_rows),
    _regime("tiny_values", _tiny_values),
    _regime("huge_values", _huge_values),
    _regime("unbalanced", _unbalanced),
    _regime("many_columns", widths=(33, 67, 130, 259)),
    _regime("two_tokens", shape=(2, 2)),
    _regime("one_query", shape=(1, 7), causal=False),
    _regime("one_key", shape=(4, 1), causal=False),
    _regime("ragged_blocks", shape=(35, 67)),
    _regime("whole_blocks", shape=(64, 128)),
)
LARGE = (
    _regime("many_blocks", shape=(301, 523), causal=False),
    _regime("long", shape=(24, 5003), causal=False),
    _regime("tall", shape=(5003, 3), causal=False),
    _regime("rising", _rising, shape=(70, 1031), causal=False),
    _regime("slowly_rising", _slowly_rising, shape=(24, 1031), causal=False),
    _regime("long_and_flat", _flat, shape=(3, 5003), causal=False),
    _regime("causal_blocks", shape=(259, 259), causal=True),
    _regime("long_causal", shape=(1031, 1031), causal=True),
)
CAUSAL = (
    _regime("ordinary", causal=True).then(_if_its_future_fits),
    _regime("peaked", _peaked, causal=True).then(_if_its_future_fits),
    _regime("ragged_blocks", shape=(35, 67), causal=True).then(_if_its_future_fits),
)
