"""A = K + diag(noise) in balls: solutions that are proved to hold the true ones.

The certified fits round these. The float64 fits turn to them for an output that has cancelled.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from flint import arb, arb_mat, ctx

from kmref.arithmetic import F64, Ball, sqrt
from kmref.kernels import Kernel, balls, tiles
from kmref.methods.cholesky import CONDITION_LIMIT, Cholesky, attempt
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress

_STRIP = 32
_FEW_COORDINATES = 150
_DIRECT = 40  # up to this many points, a solve in Arb is faster than refinement
_UNKNOWN = arb("nan")


def is_known_psd(kernel: Kernel) -> bool:
    """Whether a theorem says so. Anyone can write a formula, or subclass a built-in kernel."""
    return all(type(part).__module__.startswith("kmref.kernels.") for part in kernel.parts())


def upper_strips(kernel: Kernel, X: F64) -> Iterator[tuple[slice, Ball]]:
    """Some rows of k(X, X) at a time, from the diagonal to the right."""
    if 0 < X.size <= _FEW_COORDINATES:
        yield slice(0, len(X)), balls.symmetric(kernel, X)
        return
    with progress("kernel values in balls", len(X)) as done:
        for rows in tiles.spans(len(X), min(_STRIP, len(X) // 8 + 10)):
            yield rows, balls.block(kernel, X[rows], X[rows.start :])
            done(rows.stop)


def require_room(entries: int) -> None:
    size = entries * (160 + ctx.prec // 4)
    require_memory(size, f"{entries:,} numbers of {ctx.prec} bits", "use fewer points at a time")


@dataclass(frozen=True, eq=False)
class BallSystem:
    """Use one object at one working precision. A result that it cannot bound is a NaN ball."""

    kernel: Kernel
    X: F64
    noise: F64 | float
    _solved: dict[bytes, Ball] = field(default_factory=dict)

    def exact(self, values: F64 | float) -> Ball:
        return Ball.exact(values)

    def block(self, X: F64, Z: F64) -> Ball:
        require_room(len(X) * len(Z))
        return balls.block(self.kernel, X, Z)

    def diagonal(self, Z: F64) -> Ball:
        return balls.pairs(self.kernel, Z, Z)

    def sqrt(self, squares: Ball) -> Ball:
        return sqrt(squares)

    def columns(self, y: F64) -> Ball:
        """y with one column for each target, as every result for y has."""
        return self.exact(y.reshape(len(y), -1))

    def coef(self, y: F64) -> Ball:
        """A⁻¹y"""
        if (key := y.tobytes()) not in self._solved:
            self._solved[key] = self.solve(self.columns(y))
        return self._solved[key]

    def predict(self, Z: F64, y: F64) -> Ball:
        """k*ᵀA⁻¹y"""
        return self.block(Z, self.X) @ self.coef(y)

    def misfit(self, y: F64) -> Ball:
        """yᵀA⁻¹y"""
        return (self.columns(y) * self.coef(y)).transpose().total()

    def variance(self, Z: F64) -> Ball:
        """k(z, z) − k*ᵀA⁻¹k*"""
        cross = self.block(self.X, Z)
        return self.diagonal(Z) - (cross * self.solve(cross)).transpose().total()

    def covariance(self, Z: F64, others: F64) -> Ball:
        """k(z, z′) − k*ᵀA⁻¹k*′"""
        cross = self.block(self.X, Z)
        right = cross if others is Z else self.block(self.X, others)
        return self.block(Z, others) - self.solve(cross).transpose() @ right

    @cached_property
    def A(self) -> arb_mat:
        n = len(self.X)
        require_room(n * n)
        entries = np.empty((n, n), dtype=object)
        for rows, strip in upper_strips(self.kernel, self.X):
            entries[rows, rows.start :] = strip.entries
            entries[rows.start :, rows] = strip.entries.T
        entries.flat[:: n + 1] = entries.diagonal() + Ball.exact(self.noise).entries
        return Ball(entries).to_matrix()

    @cached_property
    def floor(self) -> float:
        """K is PSD, so any w is within ‖b − Aw‖/min(noise) of A⁻¹b. This is that divisor, or 0.

        It is 0 where the bound is not proved, or would waste most of the precision.
        """
        least, largest = float(np.min(self.noise)), max(self.A[i, i] for i in range(len(self.X)))
        sharp = least > largest * arb(2) ** (-ctx.prec // 2)
        return least if sharp and is_known_psd(self.kernel) else 0.0

    @cached_property
    def guide(self) -> Cholesky | None:
        """A float64 factor that refinement can use. It only proposes; the residual proves."""
        if len(self.X) <= _DIRECT or not self.floor:
            return None
        try:
            found = attempt(tiles.matrix(self.kernel, self.X, self.X, mirror=False), self.noise)
        except PrecisionError:
            return None
        return found if found and found.condition_bound <= 10 * CONDITION_LIMIT else None

    def solve(self, B: Ball) -> Ball:
        """A⁻¹B"""
        if self.guide and (found := self._refined(B.to_matrix(), self.guide)) is not None:
            return found
        try:
            # With this many rows Arb would invert A to prove its answer. A residual is cheaper.
            if 10 * len(self.X) >= ctx.prec and self.floor:
                W = self.A.solve(right := B.to_matrix(), algorithm="approx").mid()
                return self._around(W, self._column_norms(Ball.from_matrix(right - self.A * W)))
            return Ball.from_matrix(self.A.solve(B.to_matrix()))
        except ZeroDivisionError:  # singular, or the precision is too low to tell
            return Ball(np.full(B.entries.shape, _UNKNOWN))

    def _refined(self, B: arb_mat, guide: Cholesky) -> Ball | None:
        """Iterative refinement."""
        W, residual = arb_mat(B.nrows(), B.ncols()), Ball.from_matrix(B)
        norms = self._column_norms(residual)
        going = np.ones(B.ncols(), dtype=bool)
        while going.any():
            # A residual soon falls below float64's range, so each column is scaled to length 1.
            unit = norms.map(lambda x: x if x > 0 else arb(1))
            step = guide.solve((residual / unit).midpoint())
            W = (W + (Ball.exact(step) * unit).to_matrix()).mid()
            residual = Ball.from_matrix(B - self.A * W)
            before, norms = norms, self._column_norms(residual)
            spread = self._column_norms(residual.map(arb.rad))
            going &= (norms.entries < before.entries / 2) & (norms.entries > 4 * spread.entries)
        if not (norms.entries <= 2**16 * spread.entries).all():
            return None  # it stalled before reaching the working precision
        return self._around(W, norms)

    def _around(self, W: arb_mat, residual_norms: Ball) -> Ball:
        error = (residual_norms / Ball.exact(self.floor)).map(lambda radius: arb(0, radius))
        return Ball.from_matrix(W) + error

    @staticmethod
    def _column_norms(M: Ball) -> Ball:
        """Exact numbers that are no less than the 2-norm of each column."""
        return (M * M).transpose().total().map(lambda x: x.abs_upper().sqrt().upper())

    @cached_property
    def pivots(self) -> Ball:
        """D of A = LDLᵀ. Their product is det A, and all are positive if and only if A is."""
        return Ball(_pivots(Ball.from_matrix(self.A)))


def _pivots(A: Ball) -> list[arb]:
    """By halves, since eliminating row by row would widen the balls n times over."""
    n = len(A.entries)
    if n == 1:
        return [A.entries[0, 0]]
    top, bottom = slice(n // 2), slice(n // 2, n)
    first = _pivots(A[top, top])
    if all(pivot > 0 for pivot in first):
        solved = A[top, top].to_matrix().solve(A[top, bottom].to_matrix(), nonstop=True)
        schur = A[bottom, bottom].to_matrix() - A[bottom, top].to_matrix() * solved
        return first + _pivots(Ball.from_matrix(schur))
    return first + [_UNKNOWN] * (n - n // 2)
