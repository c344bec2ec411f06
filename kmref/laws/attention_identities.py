"""Laws of attention weights and linear attention, for kmref itself."""

from collections.abc import Iterator

import numpy as np
from scipy.special import logsumexp, softmax

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.cases.tokens import draw_tokens
from kmref.deep import attention
from kmref.kernels import ExpDot
from kmref.kernels.bounds import matrix_bound
from kmref.laws.attention import Softmax, with_new_future
from kmref.laws.comparison import THRESHOLD, Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.reference import positivity
from kmref.laws.subject import Subject
from kmref.runtime.arrays import UNIT_ROUNDOFF as U


def _phi(K: F64, scale: float, features: int, seed: int) -> attention.PositiveFeatures:
    return attention.positive_features(dims=K.shape[1], features=features, rng=seed, scale=scale)


WEIGHTS = Operation(
    "attention_weights",
    {"Q": "n d", "K": "m d", "scale": "", "causal": ""},
    {"W": "n m"},
    own=attention.attention_weights,
    valid=lambda case: not case["causal"] or len(case["Q"]) == len(case["K"]),
)
LINEAR = Operation(
    "linear_attention",
    {"Q": "n d", "K": "m d", "V": "m e", "scale": "", "causal": "", "features": "", "seed": ""},
    {"output": "n e"},
    own=lambda Q, K, V, scale, causal, features, seed: attention.linear_attention(
        Q, K, V, _phi(K, scale, features, seed), causal
    ),
    valid=WEIGHTS.valid,
)


def _draw_weights(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = draw_tokens(dice, scope, regime)
    return case and Case({name: case[name] for name in WEIGHTS.arguments}, regime, case.layout)


def _stochastic(subject: Subject, case: Case) -> Iterator[Comparison]:
    W = subject(case)["W"]
    yield Comparison("W", W, 0.0, 0.0, relation="≥")
    yield Comparison("W", W.sum(axis=1), 1.0, (2 * W.shape[1] + 2) * U, label="row sum")
    true = Softmax(case.changed(V=np.eye(W.shape[1])))
    yield Comparison("W", W, true.output, true.bound(subject.rounding))


def _kernel_inside(subject: Subject, case: Case) -> Iterator[Comparison]:
    """Self-attention is D⁻¹G for a Gram matrix G. It is symmetric only if D is constant."""
    X = case["K"]
    G, W = ExpDot(case["scale"])(X), subject(case, Q=X, causal=False)["W"]
    sums = G.sum(axis=1)
    relative = (matrix_bound(ExpDot(case["scale"]), X, X) / G).max()
    bound = (4 * relative + (2 * len(X) + 8) * U) * G
    yield Comparison("W", W * sums[:, None], G, bound, label="DW")
    yield positivity("W", W * sums[:, None], bound, lambda: bound)
    skew = G * (1 / sums[:, None] - 1 / sums)
    yield Comparison("W", W - W.T, skew, bound * (1 / sums[:, None] + 1 / sums), label="W − Wᵀ")


def _draw_linear(dice: Dice, scope: Scope, regime: str) -> Case | None:
    """In "shrinking_keys" each key towers over all before it, so no one shift serves two."""
    special = regime in ("large_norms", "shrinking_keys")
    case = draw_tokens(dice, scope, "ragged_blocks" if special else regime)
    if case and special:
        m = len(case["K"])
        sizes = np.linspace(300, 1, m) if regime == "shrinking_keys" else np.full(m, 100.0)
        case = case.changed(K=case["K"] * sizes[:, None], Q=10 * case["Q"])
    return case and case.changed(features=dice.pick((8, 1, 33)), seed=dice.integer(0, 99))


def _quadratic(subject: Subject, case: Case) -> Iterator[Comparison]:
    Q, K, V, scale = case["Q"], case["K"], case["V"], case["scale"]
    W = np.sqrt(scale) * _phi(K, scale, case["features"], case["seed"]).directions
    halves = scale / 2 * np.vecdot(K, K)[:, None]
    logits = logsumexp((Q @ W.T)[:, None] + (K @ W.T - halves)[None], axis=2)
    seen = np.tri(len(K), dtype=bool) if case["causal"] else np.ones(logits.shape, dtype=bool)
    weights = softmax(np.where(seen, logits, -np.inf), axis=1)
    size = (np.abs(Q) @ np.abs(W).T).max() + (np.abs(K) @ np.abs(W).T + halves).max()
    relative = 4 * ((Q.shape[1] + 8) * size + len(K) + len(W)) * U
    bound = relative * (weights @ np.abs(V)) + 1e-250 * np.abs(V).max()
    yield Comparison("output", subject(case)["output"], weights @ V, bound)


def _linear_future(subject: Subject, case: Case) -> Iterator[Comparison]:
    if len(case["Q"]) == len(case["K"]):
        case, past = case.changed(causal=True), slice(len(case["K"]) // 2)
        before, changed = subject(case)["output"][past], with_new_future(case)
        quiet = np.vstack([case["K"][past], 0 * case["K"][past.stop :]])  # the largest features
        for other in (changed, case.changed(K=quiet)):
            yield Comparison("output", subject(other)["output"][past], before, 0.0)


def _draw_future(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = _draw_linear(dice, scope, regime)
    return case and case.changed(Q=np.resize(case["Q"], case["K"].shape), causal=True)


def _draw_converging(dice: Dice, scope: Scope, regime: str) -> Case:
    rng, features = dice.rng(), 4096 if regime == "ordinary" else 2**18
    Q, K = rng.uniform(-0.7, 0.7, (2, 3, 2))
    tokens = {"Q": Q, "K": K, "V": np.eye(3), "scale": 0.6, "causal": dice.pick((False, True))}
    return Case(tokens | {"features": features, "seed": dice.integer(0, 2**30)}, regime)


def _converges(subject: Subject, case: Case) -> Iterator[Comparison]:
    """A feature's estimate is lognormal, with the relative variance exp(s‖q + k‖²) − 1.

    The bound takes their mean as normal, at 7 standard deviations.
    """
    true, sums = Softmax(case), case["Q"][:, None] + case["K"]
    spread = np.sqrt(np.expm1(case["scale"] * np.vecdot(sums, sums)) / case["features"])
    change = true.weights * (spread + (true.weights * spread).sum(axis=1, keepdims=True))
    bound = 7 * change @ np.abs(case["V"]) / THRESHOLD + 8 * U
    yield Comparison("output", subject(case)["output"], true.output, bound)


_TOKENS = ("ordinary", "lattice", "large_logits", "one_key", "ragged_blocks")
_KEYS = (*_TOKENS, "large_norms", "shrinking_keys")

LAWS = (
    Law(
        "attention_weights.stochastic",
        "the weights are softmax(s QKᵀ): none is negative, and each row sums to 1",
        WEIGHTS,
        _draw_weights,
        _stochastic,
        _TOKENS,
        examples=10,
    ),
    Law(
        "attention_weights.kernel",
        "self-attention is a PSD kernel over its row sums, and so is not symmetric",
        WEIGHTS,
        _draw_weights,
        _kernel_inside,
        ("ordinary", "lattice"),
        examples=10,
    ),
    Law(
        "linear_attention.quadratic",
        "linear attention equals quadratic attention on the same features",
        LINEAR,
        _draw_linear,
        _quadratic,
        _KEYS,
        rounds=4,
        examples=10,
    ),
    Law(
        "linear_attention.future",
        "a future token changes no bit",
        LINEAR,
        _draw_future,
        _linear_future,
        _KEYS,
        examples=10,
    ),
    Law(
        "linear_attention.converges",
        "linear attention tends to softmax attention, as 1/√features",
        LINEAR,
        _draw_converging,
        _converges,
        large=("many_features",),
        examples=5,
    ),
)
