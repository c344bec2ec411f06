r"""An operation of your own: Nadaraya–Watson regression. See docs/own-operation.md.

kmref check examples/smoothers.py:direct --kernel rbf \
    --operation examples/nadaraya_watson.py:NADARAYA_WATSON
"""

from dataclasses import dataclass
from typing import Annotated

import kmref
from kmref.arithmetic import F64
from kmref.laws import Case, Points, Targets
from kmref.linalg import Gram, M, total


@dataclass(frozen=True)
class Smoothing(Case):
    kernel: kmref.Kernel
    X: Annotated[F64, Points("n d")]
    y: Annotated[F64, Targets("n")]
    Z: Annotated[F64, Points("m d")]


def weighted_mean(k: Gram[M], X: M, y: M, Z: M) -> M:
    """prediction[j] = Σᵢ k(z_j, x_i) y_i / Σᵢ k(z_j, x_i)"""
    return k(Z, X) @ y / total(k(Z, X))


NADARAYA_WATSON = kmref.define_operation(
    "nadaraya_watson", Smoothing, {"prediction": "m"}, weighted_mean
)
