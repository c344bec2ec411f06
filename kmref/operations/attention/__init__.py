"""softmax(s QKᵀ) V, causal or not."""

from kmref.laws import Operation
from kmref.methods.attention import softmax_attention
from kmref.operations.attention import laws
from kmref.operations.attention.cases import AttentionCase
from kmref.operations.attention.suspects import suspects


def _valid(case: AttentionCase) -> bool:
    """A causal case must have as many queries as keys."""
    return not case.causal or len(case.Q) == len(case.K)


ATTENTION = Operation(
    "attention",
    AttentionCase,
    {"output": "n e"},
    own=softmax_attention,
    truth=laws.value,
    further=(laws.future,),
    suspects=suspects,
    valid=_valid,
    difficulty=laws.difficulty,
    scales={"output": lambda case: float(abs(case.V).max())},
    rowwise="n",
    unordered="m",
    linear={"V": ("output",)},
)
