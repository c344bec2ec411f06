"""A sparse kernel expansion whose sign chooses between two labels."""

from __future__ import annotations

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from kmref.linalg.sums import SHARE, signed_sums
from kmref.methods.expansion import Expansion
from kmref.methods.labels import BySign, Labels
from kmref.methods.record import record
from kmref.runtime.arrays import F64, Index


@record("kernel", "X", "support", "bias")
class Supported(Expansion):
    """f(z) = Σᵢ coefᵢ k(xᵢ, z) + bias, where many of the coefficients are 0."""

    bias: float

    @property
    def support(self) -> Index:
        """The numbers of the rows whose coefficient is not 0."""
        return np.flatnonzero(self.coef)


@record("kernel", "X", "classes", "support")
class Classifier(Supported, BySign):
    """What the fits of the SVM and the perceptron share."""

    labels: Labels
    share: ClassVar[float] = SHARE  # a decision may be off by this share of itself

    def decision(self, Z: ArrayLike) -> F64:
        """f(z) = Σᵢ coefᵢ k(xᵢ, z) + bias at each row of Z, of shape (m,).

        Each value has its true sign, however the sum cancels. If settling the signs would take over
        about 20 seconds, it raises `PrecisionError`.
        """
        terms = self.X[self.support], self.coef[self.support], self.bias
        return signed_sums(self.kernel, self.points(Z), *terms, self.share)

    __call__ = decision
