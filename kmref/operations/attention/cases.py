"""Queries, keys and values. Each regime is there for some kind of fault in attention."""

import math

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope

# Queries and keys, for the regimes that are about shape. Blocked code slips at a block's edge.
_SHAPES = {
    "two_tokens": (2, 2),
    "one_query": (1, 7),
    "one_key": (4, 1),
    "ragged_blocks": (35, 67),
    "whole_blocks": (64, 128),
}
_LARGE_SHAPES = {
    "many_blocks": (301, 523),
    "long": (24, 5003),
    "tall": (5003, 3),
    "rising": (70, 1031),
    "slowly_rising": (24, 1031),
    "long_and_flat": (3, 5003),
    "causal_blocks": (259, 259),
    "long_causal": (1031, 1031),
}
# The size of every logit, for the regimes that are about that. All but the first are negative.
_LEVELS = {
    "offset_logits": (100, 800, 20, 3e4),
    "negative_logits": (120, 800, 30),
    "below_the_mask": (1e5, 1e7),
    "huge_logits": (1e10, 1e13),
}
SMALL = (
    "ordinary",
    "flat",
    "peaked",
    "lattice",
    "zero_rows",
    "large_logits",
    *_LEVELS,
    "above_the_mask",
    "mixed_rows",
    "tiny_values",
    "huge_values",
    "unbalanced",
    "many_columns",
    *_SHAPES,
)
LARGE = tuple(_LARGE_SHAPES)


def is_fair(case: Case, precision: Precision) -> bool:
    """Whether the logits, scaled or not, and the sum of the values fit the subject's format."""
    Q, K, V = (np.abs(case[name]) for name in "QKV")
    reach = max(float((Q @ K.max(axis=0)).max()), Q.max(), K.max()) * max(case["scale"], 1)
    return bool(max(reach, V.sum(axis=0).max()) < precision.huge / 4)


def draw_tokens(dice: Dice, scope: Scope, regime: str, causal: bool | None = None) -> Case | None:
    """A causal case is square, so that no way of aligning queries with keys is blamed."""
    n, m = (_SHAPES | _LARGE_SHAPES).get(regime) or (dice.integer(2, 7), dice.integer(2, 7))
    if causal is None and regime in (*_LARGE_SHAPES, "one_query", "one_key"):
        causal = "causal" in regime
    causal = regime.endswith("the_mask") or dice.pick((False, True)) if causal is None else causal
    n, m = scope.rows(m if causal else n), scope.rows(m)
    usual = (33, 67, 130, 259) if regime == "many_columns" else (2, 3, 1, 4, 8, 16)
    d = dice.pick(scope.dims or ((64, 32) if m > 8 else usual))
    e = d if scope.dims else dice.pick((d, 1, 3, 2))
    # Never 1 or 1/√d, which code may assume.
    scale = float(f"{dice.pick((0.6, 1.3, 0.35, 2.3)) / math.sqrt(d):.2g}")
    scale = 0.8 if abs(scale - 1) < 0.1 else scale
    if regime == "above_the_mask":  # near 1, so that QKᵀ and the logits can both fill the format
        scale = dice.pick((0.8, 1.3))
    rng = dice.rng()
    Q, K, V = rng.normal(size=(n, d)), rng.normal(size=(m, d)), rng.normal(size=(m, e))
    Q, K, V = _shaped(dice, scope, regime, Q, K, V, scale, causal)
    arrays = {name: scope.precision.round(A) for name, A in zip("QKV", (Q, K, V), strict=True)}
    case = Case({**arrays, "scale": scale, "causal": causal}, regime, scope.layout(dice))
    return case if is_fair(case, scope.precision) else None


def _shaped(
    dice: Dice, scope: Scope, regime: str, Q: F64, K: F64, V: F64, scale: float, causal: bool
) -> tuple[F64, F64, F64]:
    huge, n, m = scope.precision.huge, len(Q), len(K)
    far = 1e30 if huge > 1e300 else 1e12 if huge > 1e30 else 30.0
    match regime:
        case "flat" | "long_and_flat":  # the logits are accurate, so errors in the average show
            Q, V = Q / 64, np.abs(V)
        case "lattice":  # tied maxima, and logits of exactly 0
            Q, K, V = (dice.quarters(*A.shape) for A in (Q, K, V))
        case "zero_rows":  # which code may take for padding
            Q[dice.integer(0, n - 1)] = K[dice.integer(0, m - 1)] = 0
        case "large_logits":
            Q = Q * dice.pick((30, 300, 1000))
        case _ if regime in _LEVELS:
            level = dice.pick(_LEVELS[regime])
            root = math.sqrt(min(level, huge / 16 * min(scale, 1)) / scale)
            Q[:, 0] = root if regime == "offset_logits" else -root
            K[:, 0] = root * (1 + (K[:, 0] / 8 if dice.pick((True, False)) else K[:, 0] / root**2))
        case "above_the_mask":  # a hidden key leads the visible ones by as much as the format holds
            root = math.sqrt(min(dice.pick((1e5, 1e7)), huge / 5 * min(scale, 1)) / scale)
            Q[:, 0], K[:, 0] = root, np.linspace(-root, root, m)
        case "mixed_rows":  # one shift cannot serve them all
            Q[dice.integer(0, n - 1)] *= 1000
            K[-1] *= dice.pick((1, 3))
        case "tiny_values" | "huge_values":
            V = V / far if regime == "tiny_values" else V * far
        case "unbalanced":
            Q, K = (Q * far, K / far) if dice.pick((True, False)) else (Q / far, K * far)
        case "rising":  # each block of keys brings a new maximum
            Q[:, 0], K[:, 0] = 1 / scale, np.linspace(0, 12, m)
        case "slowly_rising":  # at another rate for each query; the values show early keys' weight
            age = np.linspace(1, 0, m)
            Q, V = Q / 64, np.abs(V) * age[:, None] ** 3
            Q[:, 0], K[:, 0] = np.geomspace(0.25, 64, n) / scale, -age
        case _ if regime == "peaked" or m > 8:
            Q, K = _aimed(dice, Q, K, scale, causal)
            V[-1] += np.copysign(2, V[-1])  # near the mean, its loss would not show
    return Q, K, V


def _aimed(dice: Dice, Q: F64, K: F64, scale: float, causal: bool) -> tuple[F64, F64]:
    """Most queries look at one key. Among many keys, a dropped one would otherwise not show."""
    n, m, rng = len(Q), len(K), dice.rng()
    K = K / np.linalg.norm(K, axis=1, keepdims=True)
    own = np.arange(n)
    if causal:  # itself, the next token, which it must not see, or any earlier one
        targets = np.choose(rng.integers(3, size=n), [own, (own + 1) % m, rng.integers(own + 1)])
    else:
        edges = [edge for k in range(4, 13) for edge in (2**k - 1, 2**k) if edge < m]
        targets = np.resize([m - 1, 0, *edges[::-1], *rng.permutation(m)], n)
    strength = np.resize([1.5, 1.5, 1.5, 3, 0.2], (n, 1)) * math.log(m + 1) / scale
    return strength * K[targets] + Q / 16, K
