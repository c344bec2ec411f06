"""The cases of attention, each with a gradient dO by its output."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.laws import Array, Mask, Regime
from kmref.operations.attention import variants
from kmref.operations.attention.cases import ORDINARY, far, regime
from kmref.operations.attention.inputs import AttentionCase, Stacks


@dataclass(frozen=True)
class BackwardCase(AttentionCase):
    dO: Annotated[F64, Array("n e")]


@dataclass(frozen=True)
class BatchedBackwardCase(BackwardCase):
    leading = "b h"

    Q: Annotated[F64, Stacks("b h n d")]
    K: Annotated[F64, Stacks("b h m d")]
    V: Annotated[F64, Array("b h m e")]
    dO: Annotated[F64, Array("b h n e")]
    mask: Annotated[NDArray[np.bool_] | None, Mask("b h n m")] = field(default=None, kw_only=True)


def _with_gradient(
    change: Callable[[F64, float], F64], dice: Dice, scope: Scope, case: AttentionCase
) -> BackwardCase:
    dO = dice.rng().normal(size=(*case.Q.shape[:-1], case.V.shape[-1]))
    dO = scope.precision.round(change(dO, far(scope)))
    return replace(BackwardCase.of(case.arguments | {"dO": dO}), layout=case.layout)


def _backward(
    forward: Regime[AttentionCase],
    name: str = "",
    change: Callable[[F64, float], F64] = lambda dO, far: dO,
) -> Regime[BackwardCase]:
    return replace(forward.then(partial(_with_gradient, change)), name=name or forward.name)


def _opposed(dice: Dice, scope: Scope, case: AttentionCase) -> None:
    """With a positive dO no sum cancels, so that even bfloat16 can be judged."""
    sides = np.resize([1, -1], (len(case.K), 1))
    case.Q[:] = (1 + np.abs(case.Q)) / (64 * case.scale * case.Q.shape[1])
    case.K[:], case.V[:] = (sides * (2 + A / 4) for A in (case.K, case.V))


def _positive(dO: F64, far: float) -> F64:
    return np.abs(dO)


SMALL = (
    *map(_backward, variants.SMALL),
    _backward(regime("one_token", shape=(1, 1))),
    _backward(regime("opposed_keys", _opposed), change=_positive),
    _backward(regime("two_opposed_keys", _opposed, shape=(3, 2)), change=_positive),
    _backward(regime("opposed_blocks", _opposed, shape=(35, 67)), change=_positive),
    _backward(ORDINARY, "gradient_of_a_sum", lambda dO, far: np.ones_like(dO)),
    _backward(ORDINARY, "sparse_gradient", lambda dO, far: dO * (dO[:, :1] > 0)),
    _backward(ORDINARY, "tiny_gradient", lambda dO, far: dO / far),
    _backward(ORDINARY, "huge_gradient", lambda dO, far: dO * far),
)
LARGE = (
    *map(_backward, variants.LARGE),
    _backward(regime("many_opposed_keys", _opposed, shape=(301, 523)), change=_positive),
)
