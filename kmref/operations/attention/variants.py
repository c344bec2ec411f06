"""All the regimes of attention: the plain ones, and those for alignments, masks and heads."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from kmref.cases.dice import Dice
from kmref.cases.keywords import keyword_regimes
from kmref.cases.scope import Scope
from kmref.laws import Regime
from kmref.operations.attention import cases
from kmref.operations.attention.cases import regime
from kmref.operations.attention.inputs import AttentionCase, BatchedCase
from kmref.runtime.arrays import Index, Mask

# Whether query i attends to key j, for a column of each i and a row of each j.
Pattern: TypeAlias = Callable[[np.random.Generator, Index, Index], Mask]
Plain: TypeAlias = Regime[AttentionCase]

_ANY_SIZE = regime("", oblong=True)


def _scattered(rng: np.random.Generator, i: Index, j: Index) -> Mask:
    return rng.random((len(i), len(j))) < 0.6


def _padded(rng: np.random.Generator, i: Index, j: Index) -> Mask:
    return j <= rng.integers(len(j) // 3, max(len(j) - 1, 1))


def _padded_in_front(rng: np.random.Generator, i: Index, j: Index) -> Mask:
    """A running maximum stays at −∞ for whole blocks."""
    return j >= rng.integers(len(j) // 2, len(j))


def _padded_queries(rng: np.random.Generator, i: Index, j: Index) -> Mask:
    return _padded(rng, i, j) & _padded(rng, j, i)


def _window(rng: np.random.Generator, i: Index, j: Index) -> Mask:
    return np.asarray(abs(j - i * len(j) // len(i)) <= len(j) // 8 + 1)


def _documents(rng: np.random.Generator, i: Index, j: Index) -> Mask:
    return np.asarray(3 * j // len(j) == 3 * i // len(i))


def _one_key(rng: np.random.Generator, i: Index, j: Index) -> Mask:
    return np.asarray(j == rng.integers(len(j), size=i.shape))


def _with_mask(pattern: Pattern, dice: Dice, scope: Scope, case: AttentionCase) -> AttentionCase:
    n, m = case.shape_of("mask")
    mask = pattern(dice.rng(), np.arange(n)[:, None], np.arange(m))
    return case.changed(mask=np.broadcast_to(mask, (n, m)).copy())


def _masked(name: str, pattern: Pattern, plain: Plain = cases.ORDINARY) -> Plain:
    return replace(plain.then(partial(_with_mask, pattern)), name=name, fact="masks")


def _with_huge_padding(dice: Dice, scope: Scope, case: AttentionCase) -> AttentionCase:
    """A weight that is only nearly 0 then shows."""
    hidden = ~case.named["mask"].any(axis=0)[:, None]
    large = min(scope.precision.huge / 64 / len(case.V), 1e30)
    return replace(case, V=scope.precision.round(np.where(hidden, large, case.V)))


def _without_the_best(dice: Dice, scope: Scope, case: AttentionCase) -> AttentionCase:
    """Code may take a block of the mask for whole if nearly all of it is."""
    best = (case.Q @ case.K.T).argmax(axis=1, keepdims=True)
    return case.changed(mask=(np.arange(len(case.K)) != best) | (best % 3 == 0))


def _stacked(
    shape: tuple[int, int], spread: float, dice: Dice, scope: Scope, case: AttentionCase
) -> AttentionCase:
    """Heads that all differ. One has logits `spread` times the others'."""
    rng, arrays, count = dice.rng(), {}, shape[0] * shape[1]
    for name, A in case.arrays.items():
        noise = rng.normal(size=(count, *A.shape)) * np.std(A, axis=0) / 4
        arrays[name] = noise + [np.roll(A, rng.integers(len(A)), axis=0) for _ in range(count)]
        arrays[name] *= rng.uniform(0.6, 1.4, (count, 1, 1))
    arrays["Q"][dice.integer(0, count - 1)] *= spread
    arrays = {name: scope.precision.round(A) for name, A in arrays.items()}
    if scope.masks and dice.rotate((True, False)):
        pattern = dice.pick((_scattered, _padded, _padded_in_front))
        masks = [_with_mask(pattern, dice, scope, case).mask for _ in range(count)]
        arrays["mask"] = np.array(masks)
    arrays = {name: A.reshape(shape + A.shape[1:]) for name, A in arrays.items()}
    return BatchedCase(**case.arguments | arrays, layout=case.layout)


def _batched(
    name: str, shape: tuple[int, int], plain: Plain = _ANY_SIZE, spread: float = 1
) -> Plain:
    return replace(plain.then(partial(_stacked, shape, spread)), name=name, fact="batched")


def _aligned(name: str, *shape: int) -> Plain:
    return replace(regime(name, shape=shape, causal=True, oblong=True), fact="alignment")


def _sized(*shape: int) -> Plain:
    return regime("", shape=shape, oblong=True)


SMALL = (
    *cases.SMALL,
    replace(regime("causal_oblong", causal=True, oblong=True, sampled=True), fact="alignment"),
    _aligned("decoding", 1, 32),
    _aligned("few_queries", 3, 7),
    _aligned("few_keys", 5, 2),
    _aligned("causal_ragged_blocks", 35, 67),
    *keyword_regimes(cases.ORDINARY, AttentionCase),
    _masked("padding", _padded).then(_with_huge_padding),
    _masked("padding_in_front", _padded_in_front),
    _masked("padded_queries", _padded_queries),
    _masked("one_key_each", _one_key),
    _masked("nothing_seen", lambda rng, i, j: j < 0),
    _masked("square_mask", _scattered, _sized(5, 5)),
    _masked("one_masked_query", _padded, _sized(1, 7)),
    _masked("masked_blocks", _scattered, _sized(35, 67)),
    _masked("masked_low_logits", _padded, regime("", cases.logits_near(-1e5, -800, -1e7))),
    _masked("masked_high_logits", _padded, regime("", cases.above_the_mask, scales=(0.8, 1.3))),
    _batched("heads", (2, 3), cases.ORDINARY),
    _batched("one_head", (3, 1)),
    _batched("one_sequence", (1, 2)),
    _batched("equal_axes", (3, 3), regime("", shape=(3, 3), widths=(3,))),
    _batched("unequal_heads", (2, 2), spread=1000),
    _batched("decoding_heads", (2, 2), _sized(1, 7)),
)
LARGE = (
    *cases.LARGE,
    _aligned("long_decoding", 1, 5003),
    _aligned("long_prefix", 131, 1031),
    _aligned("many_queries", 523, 131),
    _masked("long_padding_in_front", _padded_in_front, _sized(24, 5003)),
    _masked("long_padding", _padded_queries, _sized(301, 523)),
    _masked("window", _window, _sized(523, 523)),
    _masked("documents", _documents, _sized(384, 384)),
    replace(regime("few_masked", shape=(259, 259)).then(_without_the_best), fact="masks"),
    _batched("many_heads", (2, 35)),
    _batched("many_sequences", (67, 1)),
    _batched("heads_of_many_blocks", (2, 2), _sized(131, 259)),
)
