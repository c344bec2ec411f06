"""Three or more classes: one machine for each pair of them, and libsvm's vote.

The machine for the classes i < j sees only their rows. It votes for i where f > 0, and otherwise
for j. The class with the most votes wins, or the first of those that tie.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmref.kernels import tiles
from kmref.kernels.products import product
from kmref.linalg.pairs import by_pairs
from kmref.linalg.rows import Rows
from kmref.linalg.sums import in_doubt, lengths
from kmref.methods.labels import Labels, classes_of, listed
from kmref.methods.machine import Separator
from kmref.methods.record import record
from kmref.methods.training import Training
from kmref.runtime.arrays import F64, Index, sealed
from kmref.runtime.caching import cached_property
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress

S = TypeVar("S", bound=Separator)

_BATCH = 2**19  # decisions at a time


def vote(decisions: F64, classes: int) -> Index:
    """The winner of each row of decisions, which has a column for each pair."""
    first, second = np.triu_indices(classes, 1)
    ballots = np.where(decisions > 0, first, second) + classes * np.arange(len(decisions))[:, None]
    votes = np.bincount(ballots.ravel(), minlength=classes * len(decisions))
    return np.asarray(votes.reshape(-1, classes).argmax(axis=1))


@record("kernel", "X", "classes")
class OneAgainstOne(Training, Generic[S]):
    """A classifier of three or more classes, from `fit_svm` or `fit_nu_svm`: each pair votes.

    Attributes:
        kernel: The kernel.
        X: A read-only copy of the training points, of shape (n, d).
        columns: Their names, if X was a data frame.
        classes: The c labels, sorted.
        machines: An `SVMFit` for each of `pairs`. The pair's first class is +1, as in libsvm.
        rows: For each machine, the rows of X that it was fitted to.

    Example:
        >>> fit = kmref.fit_svm(kmref.Linear(), [0.0, 2.0, 4.0], ["a", "b", "c"])
        >>> fit.pairs
        [('a', 'b'), ('a', 'c'), ('b', 'c')]
        >>> fit.decision([2.5]), fit.predict([2.5]).tolist()
        (array([[-1.5 , -0.25,  0.5 ]]), ['b'])
    """

    classes: NDArray[Any]
    machines: tuple[S, ...]
    rows: tuple[Index, ...]

    @property
    def pairs(self) -> list[tuple[Any, Any]]:
        """The c(c − 1)/2 pairs of labels, in the order of `machines`."""
        return list(itertools.combinations(self.classes.tolist(), 2))

    @property
    def coef(self) -> F64:
        """A row for each point and a column for each pair, so that f = k(Z, X) @ coef + bias."""
        require_memory(8 * len(self.X) * len(self.rows), "coef", "read it from each of machines")
        coef = np.zeros((len(self.X), len(self.rows)))
        for column, (rows, each) in enumerate(zip(self.rows, self.machines, strict=True)):
            coef[rows, column] = each.coef
        return coef

    @property
    def bias(self) -> F64:
        """The bias of each pair's machine."""
        return np.array([each.bias for each in self.machines])

    @property
    def support(self) -> Index:
        """The rows that are a support vector of some pair."""
        return np.sort(np.concatenate([rows for rows, _, _ in self._by_class]))

    @property
    def dual_objective(self) -> float:
        """The sum over the pairs."""
        return sum(each.dual_objective for each in self.machines)

    @property
    def primal_objective(self) -> float:
        """The sum over the pairs."""
        return sum(each.primal_objective for each in self.machines)

    @property
    def duality_gap(self) -> float:
        """The sum over the pairs."""
        return sum(each.duality_gap for each in self.machines)

    @property
    def relative_gap(self) -> float:
        """That of the worst pair."""
        return max(each.relative_gap for each in self.machines)

    def decision(self, Z: ArrayLike) -> F64:
        """f of each pair, in a column of its own. It has its true sign, as each machine's has."""
        points = self.points(Z)
        require_memory(8 * len(points) * len(self.rows), "the decisions", "pass fewer rows")
        values = np.empty((len(points), len(self.rows)))
        for batch, found in self._decisions(points):
            values[batch] = found
        return values

    __call__ = decision

    def predict(self, Z: ArrayLike) -> NDArray[Any]:
        """The class with the most votes."""
        winners = np.empty(len(points := self.points(Z)), np.intp)
        for batch, found in self._decisions(points):
            winners[batch] = vote(found, len(self.classes))
        return self.classes[winners]

    def _decisions(self, points: F64) -> Iterator[tuple[slice, F64]]:
        """Each kernel value is computed once, for all the pairs that share its support vector."""
        for batch in tiles.spans(len(points), _BATCH // len(self.rows) + 1):
            Z, sizes = points[batch], np.zeros(len(self.rows))
            values = np.tile(self.bias, (len(Z), 1))
            with np.errstate(all="ignore"):
                for rows, columns, coef in self._by_class:
                    values[:, columns] += product(self.kernel, Z, self.X[rows], coef)
                    sizes[columns] += lengths(self.kernel, self.X[rows]) @ np.abs(coef)
                near = in_doubt(values, np.outer(lengths(self.kernel, Z), sizes))
            for column in np.flatnonzero(near.any(axis=0)):
                values[near[:, column], column] = self.machines[column].decision(Z[near[:, column]])
            yield batch, values

    @cached_property
    def _by_class(self) -> list[tuple[Index, Index, F64]]:
        """For each class: its support vectors, its pairs, and the coefficients that join them."""
        first, second = np.triu_indices(len(self.classes), 1)
        found = []
        for label in range(len(self.classes)):
            columns, parts = ((first == label) | (second == label)).nonzero()[0], []
            for column in columns:
                each = self.machines[column]
                own = (each.dual.targets > 0) == (first[column] == label)
                parts.append(each.coef[own])
            used = (coef := np.column_stack(parts)).any(axis=1)
            found.append((self.rows[columns[-1]][own][used], columns, coef[used]))
        return found


@dataclass(frozen=True, eq=False)
class Pair:
    """The problem of two classes: y holds them as ±1, and `box` has each row's bound or weight."""

    data: Training
    K: Rows
    labels: Labels
    y: F64
    box: F64

    @property
    def names(self) -> str:
        return " and ".join(map(repr, self.labels.classes.tolist()))


@np.errstate(all="ignore")
def classified(
    data: Training, y: ArrayLike, box: F64, fit: Callable[[Pair], S]
) -> S | OneAgainstOne[S]:
    """One machine if two classes have some weight, and otherwise one for each pair."""
    classes, index = classes_of(y, len(data.X))
    present = np.bincount(index, box > 0).nonzero()[0]
    if len(present) < 2:
        source = "y has" if len(classes) == 1 else "the weights leave"
        raise ValueError(f"{source} {listed(classes[present])}; a classifier needs two or more")
    (classes := classes[present]).flags.writeable = False
    if len(present) == 2:
        signs = sealed(np.where(index == present[1], 1.0, -1.0))
        return fit(Pair(data, Rows(data.kernel, data.X), Labels(classes), signs, box))
    (n, d), count = data.X.shape, len(classes) * (len(classes) - 1) // 2
    if len(classes) > max(20, n / 2) and classes.dtype.kind == "f" and (classes % 1).any():
        raise ValueError(f"y has {listed(classes)}; for numbers on a scale, use fit_svr")
    job = f"{count:,} machines for {listed(classes)}"
    require_memory(8 * n * (d + 9) * len(classes) + 2500 * count, job, "merge some of the classes")
    members = [((index == label) & (box > 0)).nonzero()[0] for label in present]
    machines, all_rows = [], []
    with progress(f"fitting {count:,} SVMs", count) as show:
        for i, j, rows, K in by_pairs(data.kernel, data.X, members):
            (signs := np.ones(len(rows)))[len(members[i]) :] = -1
            labels, part = Labels(classes[j :: i - j][:2]), Training(K.kernel, K.X, data.columns)
            machines.append(fit(Pair(part, K, labels, sealed(signs), box[rows])))
            all_rows.append(rows)
            show(len(machines))
    return OneAgainstOne(data.kernel, data.X, data.columns, classes, (*machines,), (*all_rows,))
