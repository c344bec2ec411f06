"""Queries, keys and values. Each regime is there for some kind of fault in attention."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.laws import Regime
from kmref.methods.tokens import reach
from kmref.operations.attention.inputs import AttentionCase, may_be_causal

# It makes a regime of normal Q, K and V, by changing them in place.
Reshape: TypeAlias = Callable[[Dice, Scope, AttentionCase], None]


def with_new_future(case: AttentionCase) -> AttentionCase:
    """The case with the second half of its tokens replaced by larger ones."""
    half = len(case.K) // 2
    Q, K, V = (np.vstack([A[:half], -32 * A[half:]]) for A in (case.Q, case.K, case.V))
    return replace(case, Q=Q, K=K, V=V)


def _peaked(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    """Most queries look at one key. Among many keys, a dropped one would otherwise not show."""
    Q, K, V, rng = case.Q, case.K, case.V, dice.rng()
    n, m = len(Q), len(K)
    own = np.clip(np.arange(n) + reach(n, m, case.causal, scope.alignment) - 1, 0, m - 1)
    K /= np.maximum(np.linalg.norm(K, axis=1, keepdims=True), 1e-300)
    if case.causal:  # itself, the next token, which it must not see, or any earlier one
        targets = np.choose(rng.integers(3, size=n), [own, (own + 1) % m, rng.integers(own + 1)])
    else:
        edges = [edge for k in range(4, 13) for edge in (2**k - 1, 2**k) if edge < m]
        targets = np.resize([m - 1, 0, *edges[::-1], *rng.permutation(m)], n)
    strength = np.resize([1.5, 1.5, 1.5, 3, 0.2], (n, 1)) * math.log(m + 1) / case.scale
    Q[:] = strength * K[targets] + Q / 16
    V[-1] += np.copysign(2, V[-1])  # near the mean, its loss would not show


def _peaked_if_long(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    if len(case.K) > 8:
        _peaked(dice, scope, case)


def _flat(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    """The logits are accurate, so errors in the average show."""
    case.Q[:], case.V[:] = case.Q / 64, np.abs(case.V)


def _lattice(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    """Tied maxima, and logits of exactly 0."""
    for A in (case.Q, case.K, case.V):
        A[:] = dice.quarters(*A.shape)


def _zero_rows(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    """Code may take them for padding."""
    case.Q[dice.integer(0, len(case.Q) - 1)] = case.K[dice.integer(0, len(case.K) - 1)] = 0


def _large_logits(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    case.Q[:] *= dice.pick((30, 300, 1000))


def logits_near(*levels: float) -> Reshape:
    def reshape(dice: Dice, scope: Scope, case: AttentionCase) -> None:
        level, K = dice.pick(levels), case.K
        most = scope.precision.huge / 16 * min(case.scale, 1)
        root = math.sqrt(min(abs(level), most) / case.scale)
        case.Q[:, 0] = math.copysign(root, level)
        K[:, 0] = root * (1 + (K[:, 0] / 8 if dice.pick((True, False)) else K[:, 0] / root**2))

    return reshape


def above_the_mask(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    """A hidden key leads the visible ones by as much as the format holds."""
    level = min(dice.pick((1e5, 1e7)), scope.precision.huge / 5 * min(case.scale, 1))
    root = math.sqrt(level / case.scale)
    case.Q[:, 0], case.K[:, 0] = root, np.linspace(-root, root, len(case.K))


def _mixed_rows(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    """One shift cannot serve them all."""
    case.Q[dice.integer(0, len(case.Q) - 1)] *= 1000
    case.K[-1] *= dice.pick((1, 3))


def far(scope: Scope) -> float:
    return 1e30 if scope.precision.huge > 1e300 else 1e12 if scope.precision.huge > 1e30 else 30.0


def _tiny_values(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    case.V[:] /= far(scope)


def _huge_values(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    case.V[:] *= far(scope)


def _unbalanced(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    large, small = dice.pick(((case.Q, case.K), (case.K, case.Q)))
    large *= far(scope)
    small /= far(scope)


def _rising(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    """Each block of keys brings a new maximum."""
    case.Q[:, 0], case.K[:, 0] = 1 / case.scale, np.linspace(0, 12, len(case.K))


def _slowly_rising(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    """At another rate for each query. The values show the weight of the early keys."""
    age = np.linspace(1, 0, len(case.K))
    case.Q[:], case.V[:] = case.Q / 64, np.abs(case.V) * age[:, None] ** 3
    case.Q[:, 0], case.K[:, 0] = np.geomspace(0.25, 64, len(case.Q)) / case.scale, -age


def regime(
    name: str,
    reshape: Reshape = _peaked_if_long,
    *,
    shape: tuple[int, ...] = (),
    causal: bool | None = None,
    widths: tuple[int, ...] = (2, 3, 1, 4, 8, 16),
    scales: tuple[float, ...] = (),
    oblong: bool = False,
    sampled: bool = False,
) -> Regime[AttentionCase]:
    """`shape` has the queries and the keys. What is not given is drawn.

    A causal case is made square, unless it is `oblong` and the subject has declared its alignment.
    If `sampled`, Q and K come from the scope, so that a search can choose them.
    """

    def draw(dice: Dice, scope: Scope, regime: Regime[AttentionCase]) -> AttentionCase | None:
        n, m = map(scope.rows, shape or (dice.integer(2, 7), dice.integer(2, 7)))
        masked = dice.pick((False, True)) if causal is None else causal
        if masked and not (oblong and may_be_causal(n, m, scope)):
            n, masked = (n, False) if oblong and shape and not causal else (m, True)
        d, rng = dice.pick(scope.dims or ((64, 32) if m > 8 else widths)), dice.rng()
        sets: list[F64] = [rng.normal(size=(n, d)), rng.normal(size=(m, d))]
        if sampled:
            source = replace(scope, kernels=("rbf",))
            if (sample := source.sample(dice, regime.geometry, n, m, dims=d)) is None:
                return None
            sets = [points.copy() for points in sample[1]]
        (Q, K), (m, d) = sets, sets[1].shape
        masked &= may_be_causal(len(Q), m, scope)
        V = rng.normal(size=(m, d if scope.dims else dice.pick((d, 1, 3, 2))))
        size = np.clip(np.mean(K * K), 1 / 16, 1) if sampled else 1
        # Never 1 or 1/√d, which code may assume.
        scale = float(f"{dice.pick((0.6, 1.3, 0.35, 2.3)) / math.sqrt(d) / size:.2g}")
        scale = 1.4 * scale if abs(scale * math.sqrt(d) - 1) < 0.1 else scale
        scale = dice.pick(scales) if scales else 0.8 if abs(scale - 1) < 0.1 else scale
        if not sampled or (m > 64 and dice.pick((False, True))):
            reshape(dice, scope, AttentionCase(Q, K, V, scale, masked))
        Q, K, V = map(scope.precision.round, (Q, K, V))
        return AttentionCase(Q, K, V, scale, masked, layout=scope.layout(dice))

    return Regime(name, draw, shape=shape, columns=(min(widths), math.inf))


def _if_its_future_fits(dice: Dice, scope: Scope, case: AttentionCase) -> AttentionCase | None:
    return case if with_new_future(case).suits(scope) else None


ORDINARY = regime("ordinary", oblong=True, sampled=True)
SMALL = (
    ORDINARY,
    regime("flat", _flat),
    regime("peaked", _peaked),
    regime("lattice", _lattice),
    regime("zero_rows", _zero_rows),
    regime("large_logits", _large_logits),
    regime("offset_logits", logits_near(100, 800, 20, 3e4)),
    regime("negative_logits", logits_near(-120, -800, -30)),
    regime("below_the_mask", logits_near(-1e5, -1e7), causal=True),
    regime("huge_logits", logits_near(-1e10, -1e13)),
    # With a scale near 1, QKᵀ and the logits can both fill the format.
    regime("above_the_mask", above_the_mask, causal=True, scales=(0.8, 1.3)),
    regime("mixed_rows", _mixed_rows),
    regime("tiny_values", _tiny_values),
    regime("huge_values", _huge_values),
    regime("unbalanced", _unbalanced),
    regime("many_columns", widths=(33, 67, 130, 259)),
    regime("two_tokens", shape=(2, 2)),
    regime("one_query", shape=(1, 7), causal=False),
    regime("one_key", shape=(4, 1), causal=False),
    regime("ragged_blocks", shape=(35, 67)),
    regime("whole_blocks", shape=(64, 128)),
)
LARGE = (
    regime("many_blocks", shape=(301, 523), causal=False),
    regime("long", shape=(24, 5003), causal=False),
    regime("tall", shape=(5003, 3), causal=False),
    regime("rising", _rising, shape=(70, 1031), causal=False),
    regime("slowly_rising", _slowly_rising, shape=(24, 1031), causal=False),
    regime("long_and_flat", _flat, shape=(3, 5003), causal=False),
    regime("causal_blocks", shape=(259, 259), causal=True),
    regime("long_causal", shape=(1031, 1031), causal=True),
)
CAUSAL = (
    regime("ordinary", causal=True).then(_if_its_future_fits),
    regime("peaked", _peaked, causal=True).then(_if_its_future_fits),
    regime("ragged_blocks", shape=(35, 67), causal=True).then(_if_its_future_fits),
)
