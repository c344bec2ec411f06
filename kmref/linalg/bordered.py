"""The bordered matrix [A P; Pᵀ 0], where A = k(X) + diag(noise) and P holds a trend's basis.

It is solved by the null-space method. Let Πv be v less the polynomial that agrees with it at the
anchors. Then ΠAΠᵀ is positive definite on the other rows, even where the kernel is only
conditionally definite, so Cholesky's factor serves. Its rows at the anchors are 0, and are given
any positive diagonal. The columns C of A at the anchors, and A_SS among them, make it a small
update: ΠAΠᵀ = A − PWᵀ − WPᵀ, for W = C − PA_SS/2.
"""

import numpy as np
from flint import arb, fmpq_mat
from scipy.linalg import blas

from kmref.arithmetic import F64, Ball
from kmref.kernels import Kernel, tiles
from kmref.kernels.definiteness import is_known_definite
from kmref.kernels.formula import Formula
from kmref.linalg.balls import BallFactor, BallGram
from kmref.linalg.float64 import Cholesky
from kmref.linalg.fractions import FractionFactor
from kmref.linalg.matrices import Factor, Gram, Matrix, N, computed, raw
from kmref.linalg.polynomials import Polynomials
from kmref.linalg.vocabulary import log, total

_USUAL_GROWTH = 8  # of a basis, which the error estimates allow for as they stand


class Bordered(Factor[N]):
    """As a `Factor` it stands for the upper left block of the inverse, which takes y to a.

    In float64 it refuses no condition number: `methods.accuracy` judges that more cheaply.
    """

    @np.errstate(all="ignore")
    def __init__(self, k: Gram[N], X: F64, noise: N, h: Polynomials) -> None:
        self.k: Gram[N] = k
        self.X, self.h, self.S = X, h, h.anchors
        self.P: N = h.at(k.array, X)
        self.C: N = k.entries(X, h.S)
        self.noise: N = noise * k.array(np.ones(len(X)))
        if isinstance(self.C, np.ndarray):
            self.sizes = Sizes(k.kernel, X, self.noise, h, self.C)
        raw(self.C)[self.S, np.arange(len(h))] += raw(self.noise[self.S])
        self.V: N = self._projected(self.C)
        self.inner: Factor[N] = self._factor((self.C + self.V) / 2)

    def solve(self, B: Matrix[N]) -> N:
        """The a with Aa + Pb = B and Pᵀa = 0."""
        return self._restored(self.inner.solve(self._projected(computed(B))))

    def multipliers(self, B: N, a: N) -> N:
        """The b that goes with a = solve(B)."""
        return B[self.S] - self.C.T @ a

    def weights(self, Z: F64) -> N:
        """For each z, the column w with Aw + Pμ = k(X, z) and Pᵀw = h(z)."""
        H, _, rest = self._split(Z)
        w = self._restored(self.inner.solve(rest))
        raw(w)[self.S] += raw(H.T)
        return w

    def explained(self, Z: F64, W: F64) -> N:
        """[k(X, z); h(z)]ᵀ [A P; Pᵀ 0]⁻¹ [k(X, w); h(w)]. It is exactly symmetric if W is Z."""
        H, half, rest = left = self._split(Z)
        H2, half2, rest2 = left if W is Z else self._split(W)
        return half @ H2.T + (half2 @ H.T).T + self.inner.quadratic_form(rest, rest2)

    def explained_diagonal(self, Z: F64) -> N:
        H, half, rest = self._split(Z)
        return 2 * total(half * H) + self.inner.quadratic_diagonal(rest)

    def inverse(self) -> N:
        return self._restored(self._restored(self.inner.inverse()).T).T

    def log_determinant(self) -> N:
        """log |det| of the bordered matrix, with the plain monomials for P."""
        reduced = self.inner.log_determinant() - total(log(self.filling))
        return reduced + 2 * self.h.log_volume(self.k.array)

    @property
    def condition(self) -> float:
        assert isinstance(self.inner, Cholesky | BallFactor)
        return self.inner.condition

    def _projected(self, B: N) -> N:
        """ΠB"""
        return B - self.P @ B[self.S]

    def _restored(self, B: N) -> N:
        """ΠᵀB, in the place of B."""
        raw(B)[self.S] -= raw(self.P.T @ B)
        return B

    def _split(self, Z: F64) -> tuple[N, N, N]:
        """h(Z), k(Z, S) − h(Z)A_SS/2, and what the anchors leave of k(X, Z)."""
        H, K = self.h.at(self.k.array, Z), self.k.entries(Z, self.X)
        near = K[:, self.S]
        K -= near @ self.P.T
        K -= H @ self.V.T
        return H, near - H @ self.C[self.S] / 2, K.T

    def _factor(self, W: N) -> Factor[N]:
        k, shift = self.k, self.noise + 0
        if isinstance(W, np.ndarray):
            squares = self.sizes.squares
            self.filling: N = squares[self.S]
            shift[self.S] += self.filling
            K = tiles.matrix(k.kernel, self.X, self.X, mirror=False)
            K = blas.dsyr2k(-1.0, self.P, W, 1.0, K.T, lower=1, overwrite_c=1).T
            self.trace = float(((K.diagonal() + shift) / squares).sum())  # once it is scaled by D
            L = Cholesky.of_any_condition(K, shift).L
            return Cholesky(L, squares, float((shift / squares).min()))
        update = self.P @ W.T
        K = k.entries(self.X, self.X) - update - update.T
        if not isinstance(k, BallGram):
            shift.entries[self.S] += 1
            K.entries.flat[:: len(K) + 1] = K.entries.diagonal() + shift.entries
            return FractionFactor(fmpq_mat(K.entries.tolist()))
        least = min(ball.lower() for ball in self.noise.entries)
        floor = max(least if is_known_definite(k.kernel, self.h.degree) else arb(0), arb(k.floor))
        largest = max(floor, *(ball.abs_upper() for ball in self.C.entries.flat))
        self.filling = Ball([largest if largest > 0 else arb(1)] * len(self.S))
        shift.entries[self.S] += self.filling.entries
        return BallFactor.of(K, shift, floor)


class Sizes:
    """D(x), such that the entry of ΠAΠᵀ for x and z is a sum of terms of about D(x)D(z) in all.

    The terms may cancel, so it is D and not the diagonal that sets the size of rounding errors.
    """

    def __init__(self, kernel: Formula, X: F64, noise: F64, h: Polynomials, C: F64) -> None:
        """C is k(X, S). `squares` is D² on X, with the noise, and never 0."""
        self.kernel, self.h = kernel, h
        # Without definiteness, the diagonal does not bound the other entries.
        self.definite = isinstance(kernel, Kernel) and kernel.is_definite
        self.level = 0.0 if self.definite else np.abs(C).max()
        own = np.sqrt(np.abs(tiles.pairs(kernel, X, X)) + self.level + noise)
        self.at_anchors = own[h.anchors]
        squares = self._with_anchors(own, X) ** 2
        self.squares = np.where(squares > 0, squares, squares.max() or 1.0)

    @np.errstate(over="ignore")
    def at(self, Z: F64) -> F64:
        squares = np.abs(tiles.pairs(self.kernel, Z, Z))
        if not self.definite:  # D(z)D(x) must reach k(z, x), however far z is
            reach = np.abs(tiles.matrix(self.kernel, Z, self.h.S)).max(axis=1, initial=self.level)
            squares += reach * (reach / self.level if self.level else 1)
        return self._with_anchors(np.sqrt(squares), Z)

    def _with_anchors(self, own: F64, Z: F64) -> F64:
        coarser = max(self.h.growth / _USUAL_GROWTH, 1) ** 0.5
        return np.asarray(coarser * (own + np.abs(self.h.at(np.asarray, Z)) @ self.at_anchors))
