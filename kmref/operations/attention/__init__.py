"""softmax(s QKᵀ) V, with or without masks and heads."""

from functools import partial

from kmref import exact
from kmref.laws import Operation
from kmref.methods.attention import softmax_attention
from kmref.operations.attention import laws
from kmref.operations.attention.inputs import AttentionCase
from kmref.operations.attention.suspects import suspects
from kmref.operations.shared.work import entries

ATTENTION = Operation(
    "attention",
    AttentionCase,
    {"output": "n e"},
    own=partial(softmax_attention, alignment="last"),
    exact=partial(exact.softmax_attention, alignment="last"),
    truth=laws.value,
    further=(laws.future,),
    suspects=suspects,
    work=lambda n, m, d: 2 * entries(n, m, d // 8),
    difficulty=laws.difficulty,
    facts=("batched", "alignment"),
    scales={"output": lambda case: float(abs(case.V).max())},
    rowwise="n",
    unordered="m",
    linear={"V": ("output",)},
)
