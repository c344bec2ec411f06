"""The kernel perceptron: f(x) = Σᵢ countᵢ yᵢ k(xᵢ, x), where countᵢ is the mistakes on row i."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel
from kmref.linalg.sums import Scores
from kmref.methods.classifier import Classifier
from kmref.methods.labels import two_classes
from kmref.methods.record import record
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


@record("kernel", "X", "classes", "support", "converged")
class PerceptronFit(Classifier):
    """A fitted kernel perceptron, from `fit_perceptron`.

        f(z) = Σ countsᵢ yᵢ k(xᵢ, z)

    Attributes:
        kernel: The kernel.
        X: A read-only copy of the training points, of shape (n, d).
        columns: Their names, if X was a data frame. New frames must have the same.
        counts: The mistakes on each row, of shape (n,).
        mistakes: The mistakes in each epoch, of shape (epochs,).
        coef: counts·y, of shape (n,).
        bias: 0.
        labels: The map between `classes` and ±1.

    Example:
        >>> fit = kmref.fit_perceptron(kmref.Linear(), [-1.0, 2.0], ["no", "yes"], epochs=3)
        >>> fit.counts, fit.mistakes, fit.converged
        (array([1, 0]), array([1, 0, 0]), True)
    """

    counts: Index
    mistakes: Index

    @property
    def converged(self) -> bool:
        """Whether some epoch passed without a mistake."""
        return bool(self.mistakes[-1] == 0)


def fit_perceptron(kernel: Kernel, X: ArrayLike, y: ArrayLike, epochs: int = 10) -> PerceptronFit:
    """Fit a kernel perceptron to two labels.

        for each row in turn:  if yᵢf(xᵢ) ≤ 0,  add yᵢk(xᵢ, ·) to f

    It starts from f = 0, and does not shuffle. There is no bias: add `Constant(1)` to the kernel to
    learn one. A sign that float64 cannot settle is found with more bits.

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: One of two labels for each point, of any type. The larger counts as +1.
        epochs: The most passes over the rows. It stops after one without a mistake.

    Returns:
        A `PerceptronFit`. Read its `converged`: running out of epochs is no error.

    Raises:
        ValueError: y does not hold exactly two classes, or a label is missing.
        PrecisionError: The whole kernel underflows, or a score overflows.

    Example:
        A quadratic kernel learns exclusive or.

        >>> X, y = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [0, 0, 1, 1]
        >>> kmref.fit_perceptron(kmref.Linear() ** 2, X, y).predict(X)
        array([0, 0, 1, 1])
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
