"""A sparse kernel expansion whose sign chooses between two labels."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmref.linalg.sums import SHARE, signed_sums
from kmref.methods.expansion import Expansion
from kmref.methods.labels import Labels
from kmref.runtime.arrays import F64, Index


@dataclass(frozen=True, eq=False)
class Supported(Expansion):
    """f(z) = Σᵢ coefᵢ k(xᵢ, z) + bias, where many of the coefficients are 0."""

    bias: float

    @property
    def support(self) -> Index:
        """The rows whose coefficient is not 0."""
        return np.flatnonzero(self.coef)


@dataclass(frozen=True, eq=False)
class Classifier(Supported):
    """What the fits of the SVM and the perceptron share."""

    labels: Labels = field(repr=False)
    share: ClassVar[float] = SHARE  # of itself that a decision may be off by

    def decision(self, Z: ArrayLike) -> F64:
        """f(z) = Σᵢ coefᵢ k(xᵢ, z) + bias, with its true sign however the sum cancels."""
        terms = self.X[self.support], self.coef[self.support], self.bias
        return signed_sums(self.kernel, self.points(Z), *terms, self.share)

    __call__ = decision

    def predict(self, Z: ArrayLike) -> NDArray[Any]:
        """The second of `classes` where f is above 0, and otherwise the first."""
        return self.labels.of(self.decision(Z))

    @property
    def classes(self) -> NDArray[Any]:
        """The labels that stand for −1 and +1."""
        return self.labels.classes
