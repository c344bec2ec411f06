"""Softmax attention, estimated in linear time from positive random features."""

from kmref.arithmetic import F64
from kmref.cases.scope import Scope
from kmref.laws import Operation
from kmref.methods.linear_attention import linear_attention, positive_features
from kmref.operations.linear_attention import laws
from kmref.operations.linear_attention.cases import LinearCase, is_estimable
from kmref.operations.shared.work import entries


def _own(Q: F64, K: F64, V: F64, scale: float, causal: bool, features: int, seed: int) -> F64:
    phi = positive_features(dims=Q.shape[1], features=features, rng=seed, scale=scale)
    return linear_attention(Q, K, V, phi, causal)


def _settled(scope: Scope, case: LinearCase) -> LinearCase:
    """Sound code may make its features in pairs."""
    return case.changed(features=min(case.features + case.features % 2, 4096))


LINEAR_ATTENTION = Operation(
    "linear_attention",
    LinearCase,
    {"output": "n e"},
    own=_own,
    truth=laws.value,
    further=(laws.future,),
    suspects=laws.suspects,
    valid=is_estimable,
    settled=_settled,
    work=lambda n, m, d: 2 * entries(n, m, d // 8) + 2000 * min(n + m, 500),
    difficulty=laws.difficulty,
    rowwise="n",
    scales={"output": lambda case: float(abs(case.V).max())},
)
