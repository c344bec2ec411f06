"""The gradients of attention by Q, K and V."""

from collections.abc import Callable
from functools import partial
from typing import Any

from kmref import exact
from kmref.arithmetic import F64
from kmref.laws import Operation
from kmref.methods.attention import AttentionGradients, attention_backward
from kmref.operations.attention_backward import laws
from kmref.operations.attention_backward.cases import BackwardCase
from kmref.operations.attention_backward.suspects import suspects
from kmref.operations.shared.work import entries


def _outputs(
    backward: Callable[..., AttentionGradients],
    *arguments: Any,
    alignment: str = "last",
    **mask: Any,
) -> dict[str, F64]:
    *forward, dO = arguments
    return backward(*forward, dO=dO, alignment=alignment, **mask)._asdict()


ATTENTION_BACKWARD = Operation(
    "attention_backward",
    BackwardCase,
    {"dQ": "n d", "dK": "m d", "dV": "m e"},
    own=partial(_outputs, attention_backward),
    exact=partial(_outputs, exact.attention_backward),
    truth=laws.value,
    suspects=suspects,
    work=lambda n, m, d: 4 * entries(n, m, d // 8),
    difficulty=laws.difficulty,
    unordered="n m",
    linear={"dO": AttentionGradients._fields},
    facts=("batched", "alignment"),
    scales={name: partial(laws.scale, name) for name in AttentionGradients._fields},
)
