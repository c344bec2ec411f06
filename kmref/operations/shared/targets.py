"""Kinds of target for regression."""

import math
from typing import Literal, TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.dice import Dice

TargetKind: TypeAlias = Literal["noisy", "labels", "constant", "trend", "offset", "tiny", "huge"]


def shaped_targets(dice: Dice, kind: TargetKind, noise: F64, u: float) -> F64:
    """Targets from normal `noise` of mean 0.6, for a format whose unit roundoff is u."""
    match kind:
        case "noisy":
            return noise
        case "labels":
            return np.where(noise > 0.6, 1.0, -1.0)
        case "constant":
            return np.full_like(noise, 1.5)
        case "trend":
            return np.linspace(0.25, 2, len(noise)) ** 2 + noise / 16
        case "offset":
            return noise + math.pow(u, -0.25)
        case "tiny":
            return noise * math.pow(u, dice.rotate((1, 0.6)) if u < 1e-6 else 0.3)
        case "huge":
            return noise * math.pow(u, -0.6 if u < 1e-6 else -0.3)
