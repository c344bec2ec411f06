"""Suspects for any operation that takes `weights=`: the subject reads them in another way."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import C
from kmref.checking.suspects.evidence import Evidence

_MISREADINGS: dict[str, Callable[[F64], F64]] = {
    "the weights are ignored": np.ones_like,
    "the weights are squared": np.square,
    "the square roots of the weights are used": np.sqrt,
    "the weights are inverted, as if they were variances": lambda w: 1 / np.where(w, w, np.inf),
    "the weights are rescaled to a sum of 1": lambda w: w / w.sum(),
    "the weights are rescaled to a mean of 1": lambda w: w / w.mean(),
    "a weight of 0 is taken as 1": lambda w: np.where(w, w, 1.0),
}


def _reweighted(change: Callable[[F64], F64], case: C) -> C:
    return case.changed(**{name: change(weights) for name, weights in case.named.items()})


def weight_suspects(evidence: Evidence[C]) -> Iterator[str]:
    if evidence.failure.case.named:
        yield from evidence.readings({k: partial(_reweighted, v) for k, v in _MISREADINGS.items()})
