"""The kernel perceptron: f(x) = Σᵢ countᵢ yᵢ k(xᵢ, x), where countᵢ is the mistakes on row i."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel
from kmref.linalg.sums import Scores
from kmref.methods.classifier import Classifier
from kmref.methods.labels import two_classes
from kmref.methods.training import training
from kmref.runtime import validation
from kmref.runtime.arrays import Index, frozen
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress


def perceptron(f: Scores, y: list[float], epochs: int) -> Iterator[int]:
    """Add yᵢk(xᵢ, ·) to f at each mistake. Yields each epoch's count, until one is clean."""
    for _ in range(epochs):
        mistakes = 0
        for i, label in enumerate(y):
            if label * f.at(i) <= 0:
                f.add(i, label)
                mistakes += 1
        if not mistakes:
            return
        yield mistakes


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
    f, mistakes = Scores(data.kernel, data.X), np.zeros(epochs, np.intp)
    with progress("fitting the perceptron", epochs) as show, np.errstate(all="ignore"):
        for epoch, count in enumerate(perceptron(f, signs.tolist(), epochs)):
            mistakes[epoch] = count
            show(epoch + 1)
    counts = np.abs(f.coef).astype(np.intp)
    counts.flags.writeable = mistakes.flags.writeable = False
    coef = frozen(f.coef)
    return PerceptronFit(data.kernel, data.X, data.columns, coef, 0.0, labels, counts, mistakes)
