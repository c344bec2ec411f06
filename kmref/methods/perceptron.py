"""The kernel perceptron: f(x) = Σᵢ countᵢ yᵢ k(xᵢ, x), where countᵢ is the mistakes on row i."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel, tiles
from kmref.methods.classifier import Classifier
from kmref.methods.gram_rows import Rows
from kmref.methods.labels import two_classes
from kmref.methods.training import training
from kmref.runtime import validation
from kmref.runtime.arrays import F64, Index, frozen
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress


def _epoch(K: Rows, y: F64, counts: Index) -> int:
    """Visit the rows in order, and add one to the count of each that has y·f(x) ≤ 0."""
    scores, mistakes, i = K.combination(counts * y), 0, 0
    while (wrong := y[i:] * scores[i:] <= 0).any():
        i += int(wrong.argmax())
        counts[i] += 1
        scores += y[i] * K.row(i)
        mistakes, i = mistakes + 1, i + 1
    if not validation.all_finite(scores):
        raise PrecisionError(f"a score overflows float64 with {K.kernel}; rescale X")
    return mistakes


@dataclass(frozen=True, eq=False)
class PerceptronFit(Classifier):
    """`counts` has the mistakes on each row, `mistakes` those in each epoch; `coef` is counts·y."""

    counts: Index = field(repr=False)
    mistakes: Index

    @property
    def converged(self) -> bool:
        """Whether some epoch passed without a mistake."""
        return bool(self.mistakes[-1] == 0)


def fit_perceptron(kernel: Kernel, X: ArrayLike, y: ArrayLike, epochs: int = 10) -> PerceptronFit:
    """Fit to any two labels, of which the larger counts as +1. There is no bias and no shuffling.

    An epoch without a mistake changes nothing, so those after it are reported as 0 but not run.
    """
    data = training(kernel, X)
    labels, signs = two_classes(y, len(data.X))
    epochs = validation.whole_number(epochs, "epochs")
    require_memory(8 * min(epochs, 2**80), "one count for each epoch", "lower epochs")
    K = Rows(kernel, data.X)
    if K.diagonal.max() < 1e-290 and len(tiles.rows_of_zero_norm(kernel, data.X)) < len(signs):
        raise PrecisionError(f"{kernel} underflows float64 on X, so no score has a sign; rescale X")
    counts, mistakes = np.zeros(len(signs), np.intp), np.zeros(epochs, np.intp)
    with progress("fitting the perceptron", epochs) as show, np.errstate(all="ignore"):
        for epoch in range(epochs):
            mistakes[epoch] = _epoch(K, signs, counts)
            if not mistakes[epoch]:
                break
            show(epoch + 1)
    counts.flags.writeable = mistakes.flags.writeable = False
    coef = frozen(counts * signs)
    return PerceptronFit(kernel, data.X, data.columns, coef, 0.0, labels, counts, mistakes)
