"""The vocabulary in balls: results that are proved to hold the true ones.

Use one object at one working precision. A result that it cannot bound is a NaN ball.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from flint import arb, arb_mat, ctx

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import require_room
from kmref.kernels import balls, tiles
from kmref.kernels.formula import Formula
from kmref.linalg.float64 import CONDITION_LIMIT, Cholesky, largest_eigenvalue
from kmref.linalg.matrices import Factor, Gram, Matrix, computed
from kmref.runtime.caching import cached_property
from kmref.runtime.progress import progress

_STRIP = 32
_FEW_COORDINATES = 150
_DIRECT = 40  # up to this many points, a solve in Arb is faster than refinement
_UNKNOWN = arb("nan")


class BallGram(Gram[Ball]):
    """A `floor` is taken on trust as a lower bound on the eigenvalues of whatever is factored."""

    def __init__(self, kernel: Formula, floor: float = 0.0) -> None:
        super().__init__(kernel)
        self.floor = floor

    def array(self, values: F64 | float) -> Ball:
        return Ball.exact(values)

    def entries(self, X: F64, Z: F64) -> Ball:
        require_room(len(X) * len(Z))
        K = np.empty((len(X), len(Z)), dtype=object)
        for rows, first, strip in self._strips(X, Z):
            K[rows, first:] = strip.entries
            if Z is X:
                K[first:, rows] = strip.entries.T
        return Ball(K)

    def diagonal(self, X: F64) -> Ball:
        return balls.pairs(self.kernel, X, X)

    def times(self, X: F64, Z: F64, v: Ball) -> Ball:
        result = Ball.exact(np.zeros((len(X), *v.entries.shape[1:])))
        for rows, first, strip in self._strips(X, Z):
            result.entries[rows] += (strip @ v[first:]).entries
            if Z is X:
                result.entries[rows.stop :] += (strip[:, len(strip) :].T @ v[rows]).entries
        return result

    def factor(self, X: F64, shift: Ball) -> "BallFactor":
        proved = min(ball.lower() for ball in shift.entries.flat) if self.kernel.is_known_psd else 0
        return BallFactor.of(self.entries(X, X), shift, max(arb(proved), arb(self.floor)))

    def _strips(self, X: F64, Z: F64) -> Iterator[tuple[slice, int, Ball]]:
        """Some rows at a time, from a first column on: that of the diagonal, if Z is X."""
        if Z is X and 0 < X.size <= _FEW_COORDINATES:
            yield slice(0, len(X)), 0, balls.symmetric(self.kernel, X)
            return
        height = min(_STRIP, len(X) // 8 + 10) if Z is X else max(_STRIP, 2**14 // (len(Z) + 1))
        with progress("kernel values in balls", len(X)) as done:
            for rows in tiles.spans(len(X), height):
                first = rows.start if Z is X else 0
                yield rows, first, balls.block(self.kernel, X[rows], Z[first:])
                done(rows.stop)


@dataclass(frozen=True, eq=False)
class BallFactor(Factor[Ball]):
    """Arb has no Cholesky factor, so this keeps A itself.

    If no eigenvalue of A is below a positive `floor`, any w is within ‖b − Aw‖/floor of A⁻¹b.
    """

    A: arb_mat
    floor: arb

    @classmethod
    def of(cls, K: Ball, shift: Ball, floor: arb) -> "BallFactor":
        """K + diag(shift), in the place of K."""
        K.entries.flat[:: len(K) + 1] = diagonal = K.entries.diagonal() + shift.entries
        sharp = floor > max(diagonal) * arb(2) ** (-ctx.prec // 2)  # or it would waste the bits
        return cls(K.to_matrix(), floor if sharp else arb(0))

    def solve(self, B: Matrix[Ball]) -> Ball:
        right = computed(B).entries
        require_room(2 * right.size)
        columns = Ball(right.reshape(len(right), -1)).to_matrix()
        return Ball(self._solved(columns).entries.reshape(right.shape))

    def inverse(self) -> Ball:
        return self.solve(Ball.exact(np.eye(self.A.nrows())))

    def whiten(self, B: Matrix[Ball]) -> Ball:
        return self.whitener @ computed(B)

    def back_solve(self, B: Ball) -> Ball:
        return self.whitener.T @ B

    @cached_property
    def whitener(self) -> Ball:
        """L⁻¹"""
        require_room(self.A.nrows() ** 2)
        return _whitener(Ball.from_matrix(self.A))

    def log_determinant(self) -> Ball:
        if (self.pivots.entries <= 0).any():
            raise ValueError("the kernel is not positive semidefinite on these points")
        return self.pivots.map(arb.log).total()

    @cached_property
    def pivots(self) -> Ball:
        """D of A = LDLᵀ. Their product is det A, and all are positive if and only if A is."""
        require_room(self.A.nrows() ** 2)
        return Ball(_pivots(Ball.from_matrix(self.A)))

    @property
    def condition(self) -> float:
        """An estimate for A scaled to a unit diagonal. It is not finite if the bits are too few."""
        n = self.A.nrows()
        d = Ball([[abs(self.A[i, i]).sqrt()] for i in range(n)])

        def apply(operator: Callable[[Ball], Ball], v: F64) -> F64:
            image = operator(Ball.exact(v[:, None]))
            sharp = max(ball.rel_accuracy_bits() for ball in image.entries.flat) > 20
            return image.midpoint()[:, 0] if sharp else np.full(n, np.nan)

        def multiply(w: Ball) -> Ball:
            return Ball.from_matrix(self.A * (w / d).to_matrix()) / d

        top = largest_eigenvalue(lambda v: apply(multiply, v), n)
        return top * largest_eigenvalue(lambda v: apply(lambda w: self.solve(w * d) * d, v), n)

    def _solved(self, B: arb_mat) -> Ball:
        few = 8 * B.ncols() < self.A.nrows()  # for more, one elimination costs less than the steps
        if few and self._guide and (found := self._refined(B, self._guide)) is not None:
            return found
        try:
            # With this many rows Arb would invert A to prove its answer. A residual is cheaper.
            if 10 * self.A.nrows() >= ctx.prec and self.floor > 0:
                W = self.A.solve(B, algorithm="approx").mid()
                return self._around(W, _column_norms(Ball.from_matrix(B - self.A * W)))
            return Ball.from_matrix(self.A.solve(B))
        except ZeroDivisionError:  # singular, or the precision is too low to tell
            return Ball(np.full((B.nrows(), B.ncols()), _UNKNOWN))

    @cached_property
    def _guide(self) -> Cholesky | None:
        """A float64 factor that refinement can use. It only proposes; the residual proves."""
        if (n := self.A.nrows()) <= _DIRECT or not self.floor > 0:
            return None
        upper = np.zeros((n, n))
        for i, row in enumerate(upper):
            row[i:] = [self.A[i, j] for j in range(i, n)]
        found = Cholesky.attempt(upper, 0.0)
        return found if found and found.condition <= 10 * CONDITION_LIMIT else None

    def _refined(self, B: arb_mat, guide: Cholesky) -> Ball | None:
        """Iterative refinement."""
        W, residual = arb_mat(B.nrows(), B.ncols()), Ball.from_matrix(B)
        norms = spread = _column_norms(residual)
        going = np.ones(B.ncols(), dtype=bool)
        while going.any():
            # A residual soon falls below float64's range, so each column is scaled to length 1.
            unit = norms.map(lambda x: x if x > 0 else arb(1))
            step = guide.solve((residual / unit).midpoint())
            W = (W + (Ball.exact(step) * unit).to_matrix()).mid()
            residual = Ball.from_matrix(B - self.A * W)
            before, norms = norms, _column_norms(residual)
            spread = _column_norms(residual.map(arb.rad))
            going &= (norms.entries < before.entries / 2) & (norms.entries > 4 * spread.entries)
        if not (norms.entries <= 2**16 * spread.entries).all():
            return None  # it stalled before reaching the working precision
        return self._around(W, norms)

    def _around(self, W: arb_mat, residual_norms: Ball) -> Ball:
        return Ball.from_matrix(W) + residual_norms.map(lambda norm: arb(0, norm / self.floor))


def _column_norms(B: Ball) -> Ball:
    """Exact numbers that are no less than the 2-norm of each column."""
    return (B * B).T.total().map(lambda x: x.abs_upper().sqrt().upper())


def _whitener(A: Ball) -> Ball:
    if (n := len(A)) == 1:
        if A.entries[0, 0] < 0:
            raise ValueError("the kernel is not positive semidefinite on these points")
        return A.map(arb.rsqrt)
    top, bottom, T = slice(n // 2), slice(n // 2, n), Ball(np.full((n, n), arb(0)))
    first = _whitener(A[top, top])
    if not first.entries[-1, -1].is_finite():
        return Ball(np.full((n, n), _UNKNOWN))
    below = A[bottom, top] @ first.T
    second = _whitener(A[bottom, bottom] - below @ below.T)
    T.entries[top, top], T.entries[bottom, bottom] = first.entries, second.entries
    T.entries[bottom, top] = (-second @ (below @ first)).entries
    return T


def _pivots(A: Ball) -> list[arb]:
    """By halves, since eliminating row by row would widen the balls n times over."""
    if (n := len(A)) == 1:
        return [A.entries[0, 0]]
    top, bottom = slice(n // 2), slice(n // 2, n)
    first = _pivots(A[top, top])
    if all(pivot > 0 for pivot in first):
        solved = A[top, top].to_matrix().solve(A[top, bottom].to_matrix(), nonstop=True)
        schur = A[bottom, bottom].to_matrix() - A[bottom, top].to_matrix() * solved
        return first + _pivots(Ball.from_matrix(schur))
    return first + [_UNKNOWN] * (n - n // 2)
