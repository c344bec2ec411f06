"""The exercises of lesson 9, on attention."""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.course.kinds import Expose, Implement, StateLaw, rows_of
from kmref.methods.attention import attention_weights, softmax_attention


def causal_attention(Q: F64, K: F64, V: F64) -> F64:
    logits = np.where(np.tri(len(Q), dtype=bool), Q @ K.T, -10_000)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(weights @ V / weights.sum(axis=1, keepdims=True))


def sound(Q: F64, K: F64, V: F64) -> F64:
    return softmax_attention(rows_of(Q), rows_of(K), rows_of(V), scale=1.0, causal=True)


def by_columns(Q: F64, K: F64, V: F64) -> F64:
    return attention_weights(K, Q).T @ V


def favouring_late_keys(Q: F64, K: F64, V: F64) -> F64:
    weights = attention_weights(Q, K) * np.arange(1, len(K) + 1)
    return np.asarray(weights @ V / weights.sum(axis=1, keepdims=True))


def with_negative_weights(Q: F64, K: F64, V: F64) -> F64:
    return np.asarray(4 * softmax_attention(Q, K, V) - 3 * V.mean(axis=0))


def cases(rng: np.random.Generator, n: int) -> dict[str, Any]:
    return dict(zip("QKV", rng.normal(size=(3, n, 2)).round(2), strict=True))


EXERCISES = (
    Implement("attention"),
    Expose(
        causal_attention,
        sound,
        hint="Is a masked logit always far under the others?",
        moral="−10,000 is not −∞: a masked key wins once the true logits are lower still.",
    ),
    StateLaw(
        [softmax_attention],
        {
            "What is the average of equal values?": by_columns,
            "Does the order of the keys matter?": favouring_late_keys,
            "Can an average lie outside its values?": with_negative_weights,
        },
        cases,
    ),
)
