"""Cases for linear attention. The tokens are short, or no number of features would do."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.laws import Array, Case, Count, Points, Positive, Regime, Seed
from kmref.operations.attention.cases import far
from kmref.operations.attention.inputs import AttentionCase

_MOST_NUMBERS = 2**22  # that a running sum of φ(k)vᵀ may hold, if every step of it is kept


@dataclass(frozen=True)
class LinearCase(Case):
    Q: Annotated[F64, Points("n d")]
    K: Annotated[F64, Points("m d")]
    V: Annotated[F64, Array("m e")]
    scale: Annotated[float, Positive()]
    causal: bool
    features: Annotated[int, Count()]
    seed: Annotated[int, Seed()]

    @property
    def softmax(self) -> AttentionCase:
        return AttentionCase(self.Q, self.K, self.V, self.scale, self.causal)

    @property
    def longest(self) -> float:
        """The largest s‖x‖²."""
        return self.scale * max(float(np.vecdot(A, A).max()) for A in (self.Q, self.K))

    def suits(self, scope: Scope) -> bool:
        return self.softmax.suits(scope)


def is_estimable(case: LinearCase) -> bool:
    """Causal cases need n = m, s‖x‖² may be 8 at most, and (n + m) × features 2²³."""
    n, m = len(case.Q), len(case.K)
    return (n == m or not case.causal) and case.longest <= 8 and (n + m) * case.features <= 2**23


# It makes a regime of normal Q, K and V, by changing them in place.
Reshape: TypeAlias = Callable[[Scope, F64, F64, F64], None]


def _aligned(scope: Scope, Q: F64, K: F64, V: F64) -> None:
    """Tokens near one line have the largest logits for their length, and the values follow them."""
    line = np.sign(K[0]) + (K[0] == 0)
    Q[:] = Q / 8 + np.resize([1, -1, 0.5], (len(Q), 1)) * line
    K[:] = K / 8 + (along := np.resize([1, -1, -0.9, 0.8], (len(K), 1))) * line
    V[:] = V / 8 + along


def _uneven(scope: Scope, Q: F64, K: F64, V: F64) -> None:
    """Long keys and short queries show a slip in the term −s‖k‖²/2."""
    Q[:], K[::2], V[::2], V[1::2] = Q / 16, K[::2] / 8, V[::2] / 8 + 1, V[1::2] / 8 - 1


def _drifting(scope: Scope, Q: F64, K: F64, V: F64) -> None:
    """The values tell early keys from late ones, and the keys grow."""
    _aligned(scope, Q, K, V)
    place = np.linspace(-1, 1, len(K))[:, None]
    K[:], V[:] = K * (place + 2), V / 4 + place


def _constant(scope: Scope, Q: F64, K: F64, V: F64) -> None:
    """Any weights that sum to 1 give the value itself, so nothing is left to chance."""
    V[:] = V[0]


def _tiny(scope: Scope, Q: F64, K: F64, V: F64) -> None:
    _aligned(scope, Q, K, V)
    V /= far(scope)


def _regime(
    name: str,
    reshape: Reshape | None = _aligned,
    *,
    shape: tuple[int, ...] = (),
    length: float = 0.35,
    features: int = 2**14,
    causal: bool | None = None,
    widths: tuple[int, ...] = (4, 3, 8, 16),
) -> Regime[LinearCase]:
    """The scale makes the largest s‖x‖² about `length`. With no `reshape`, the scope draws."""

    def draw(dice: Dice, scope: Scope, regime: Regime[LinearCase]) -> LinearCase | None:
        n, m = map(scope.rows, regime.shape or (dice.integer(2, 5), dice.integer(2, 5)))
        masked = dice.rotate((False, True)) if causal is None else causal
        n, d, rng = m if masked else n, dice.pick(scope.dims or widths), dice.rng()
        sets: list[F64] = [rng.normal(size=(n, d)), rng.normal(size=(m, d))]
        if reshape is None:
            source = replace(scope, kernels=("rbf",))
            if (sample := source.sample(dice, regime.geometry, n, m, dims=d)) is None:
                return None
            sets = sample[1]
        (Q, K), (m, d) = sets, sets[1].shape
        V = rng.normal(size=(m, d if scope.dims else dice.pick((2, 1, 3))))
        if reshape:
            reshape(scope, Q, K, V)
        most = max(_MOST_NUMBERS // ((len(Q) + m) * max(V.shape[1], 2)), 16)
        count = min(features, 2 ** int(math.log2(most)))
        case = LinearCase(Q, K, V, 1.0, masked and len(Q) == m, count, dice.integer(0, 2**30))
        scale = float(f"{length / max(case.longest, scope.precision.huge**-0.25):.2g}")
        stretch = math.sqrt(scale / (allowed := scope.ranges.of("scale").clip(scale)))
        Q, K, V = map(scope.precision.round, (stretch * Q, stretch * K, V))
        case = replace(case, Q=Q, K=K, V=V, scale=allowed, layout=scope.layout(dice))
        return case if is_estimable(case) else None

    return Regime(name, draw, shape=shape, columns=(min(widths), math.inf))


SMALL = (
    _regime("ordinary", None),
    _regime("aligned"),
    _regime("uneven_keys", _uneven, length=1.0),
    _regime("short_tokens", length=1e-4, features=2**8),
    _regime("constant_values", _constant, features=2**6),
    _regime("constant_values_of_large_tokens", _constant, length=3.0, features=2**6),
    _regime("tiny_values", _tiny),
    _regime("one_query", shape=(1, 5), causal=False),
    _regime("one_key", shape=(3, 1), features=2**4),
    _regime("many_columns", widths=(67,), features=2**13),
    _regime("ragged_chunks", _drifting, shape=(35, 67), features=2**12, length=0.2),
)
LARGE = (
    _regime("many_features", shape=(2, 2), features=2**18, causal=False, widths=(8,)),
    _regime("many_chunks", _drifting, shape=(259, 259), causal=True, length=0.2),
    _regime("long_causal", _drifting, shape=(1031, 1031), causal=True, length=1e-4, features=2**6),
    _regime("long", _drifting, shape=(7, 5003), causal=False, length=1e-4, features=2**6),
    _regime("tall", shape=(1031, 4), causal=False),
)
CAUSAL = (
    _regime("ordinary", None, causal=True, features=2**7),
    _regime("chunks", _drifting, shape=(131, 131), causal=True, features=2**7),
)
# Those on which one wrong formula can be told from another.
TELLING = (
    _regime("causal", shape=(6, 6), causal=True),
    _regime("aligned", shape=(3, 4), causal=False),
    _regime("uneven_keys", _uneven, shape=(2, 4), causal=False, length=1.0),
)
