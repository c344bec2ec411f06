"""What a kernel can do and declare, and the ways to combine kernels that keep them kernels."""

import math
import numbers
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, R, cosine, normalize, power
from kmref.arithmetic.geometry import normalized
from kmref.arithmetic.trace import call
from kmref.kernels import algebra, tiles
from kmref.kernels.domain import Domain
from kmref.kernels.parameters import Columns, required
from kmref.kernels.points import TakesPoints
from kmref.kernels.spectra import Sampler, Spectrum
from kmref.kernels.tracing import is_own
from kmref.runtime import validation
from kmref.runtime.caching import cached_property

# kmref's own kernel classes by name. Those of `wrappers` derive from `Kernel`, which makes them.
OWN_KINDS: dict[str, Callable[..., "Kernel"]] = {}


@dataclass(frozen=True, init=False, eq=False)
class Kernel(TakesPoints):
    """A positive semidefinite function of two points. To define one, give its formula:

    @dataclass(frozen=True)
    class Cauchy(Kernel):
        lengthscale: float = 1.0

        @staticmethod
        def formula(x: R, z: R, lengthscale: R) -> R:
            return 1 / (1 + sqdist(x, z, lengthscale))

    What the formula cannot show is declared on the class line: `domain=Domain(least=0)`,
    `definite=False`, `trend_degree=1` if it is only conditionally definite, or `families`, which
    names special values of its fields for the checker.
    """

    __array_ufunc__ = None  # so that a NumPy scalar times a kernel is a kernel

    _trend_degree: ClassVar[float] = -1
    _by_norms: ClassVar[bool] = False
    families: ClassVar[Mapping[str, Mapping[str, object]]] = {}
    # Whether the checker draws a built-in kernel when no family is named, and in expressions.
    drawn_by_default: ClassVar[bool] = True

    def __init_subclass__(
        cls,
        *,
        domain: Domain | None = None,
        definite: bool | None = None,
        trend_degree: int | None = None,
        families: Mapping[str, Mapping[str, object]] | None = None,
    ) -> None:
        super().__init_subclass__()
        if is_own(cls):
            OWN_KINDS[cls.__name__] = cls
        cls._domain, cls.families = domain or cls._domain, families or {}
        if trend_degree is not None:
            cls._trend_degree = validation.whole_number(trend_degree, "trend_degree", least=0)
        elif definite is not None:
            cls._trend_degree = -1 if definite else math.inf
        if "formula" in vars(cls) and "spectrum" not in vars(cls):  # it was another formula's
            cls.spectrum = Kernel.spectrum  # type: ignore[method-assign]

    @property
    def _repr_pretty_(self) -> Callable[[Any, bool], object]:
        """Hypothesis would print class variables as fields, and call a method on a class too."""
        return lambda printer, cycle: printer.text(repr(self))

    def __call__(self, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
        """The matrix K[i, j] = k(X[i], Z[j]). `k(X)` is `k(X, X)`, and exactly symmetric."""
        kernel = self.for_columns(validation.column_names(X))
        return tiles.matrix(kernel, *kernel.point_pair(X, Z))

    def diag(self, X: ArrayLike) -> F64:
        """The vector k(X[i], X[i])."""
        kernel = self.for_columns(validation.column_names(X))
        points = kernel.points(X)
        return tiles.pairs(kernel, points, points)

    def on(self, columns: Columns) -> "Kernel":
        """k on some columns: one or several positions, or the names that a data frame has."""
        return OWN_KINDS["On"](self, columns)

    def named(self, name: str) -> "Kernel":
        """k, with parameters such as `name.lengthscale` wherever it stands in an expression."""
        return OWN_KINDS["Named"](self, name)

    def normalized(self) -> "Kernel":
        """k(x, z) / √(k(x, x) k(z, z)), the cosine of the angle in feature space."""
        return Normalized(self)

    def __add__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            raise TypeError(f"a kernel adds to a kernel, not to {other!r}; use Constant(c) for c")
        return Sum(self, other)

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Kernel):
            return Product(self, other)
        if not isinstance(other, numbers.Real):
            raise TypeError(f"a kernel multiplies a kernel or a number, not {other!r}")
        return Scaled(other, self)

    def __rmul__(self, scale: float) -> "Kernel":
        return self * scale

    def __pow__(self, exponent: int) -> "Kernel":
        return Power(self, exponent)

    @property
    def is_definite(self) -> bool:
        """Whether it claims to be positive semidefinite. `is_known_psd` asks for a proof."""
        return self.trend_degree < 0

    @cached_property
    def trend_degree(self) -> float:
        """The least m such that wᵀKw ≥ 0 whenever w is orthogonal to all polynomials of degree m.

        It is −1 for a definite kernel, and infinite for an indefinite one.
        """
        parts = self.inner_kernels.values()
        inner = max((part.trend_degree for part in parts), default=-1)
        # A sum or a multiple of such forms is one. Their product need not be.
        factors = sum(
            any(not k.trace.uses(call) and k.trace.varies for k in p.parts()) for p in parts
        )
        multiplies = self.trace.uses(power, normalized) or (
            factors > 1 and self.trace.uses(operator.mul)
        )
        if inner >= 0 and (multiplies or not is_own(type(self).formula)):
            return math.inf
        return max(self.own_trend_degree(), inner)

    def own_trend_degree(self) -> float:
        """That of its own formula. A class overrides this if it depends on the fields."""
        return self._trend_degree

    @property
    def divides_by_norms(self) -> bool:
        """Whether the book's formula does, so that other code need have no value at the origin."""
        return self.uses(cosine) or any(part._by_norms for part in self.parts())

    def feature_dimension(self, dims: int) -> float:
        """A bound on the rank of every Gram matrix of points with `dims` columns, or infinity."""
        count = algebra.features(self, dims)
        return math.inf if count is None else count

    @property
    def is_isotropic(self) -> bool:
        """Whether the formula shows that it is unchanged when both points turn together."""
        turns = all(part.trace.ignores("rotation") for part in self.parts())
        return turns and not self.column_counts

    def spectrum(self, draw: Sampler) -> Spectrum:
        """Frequencies from its spectral density. A kernel that states this has Fourier features."""
        raise NotImplementedError

    @property
    def has_spectrum(self) -> bool:
        return all(type(part).spectrum is not Kernel.spectrum for part in self.parts())


class OnRequest(Kernel):
    """A built-in kernel that the checker draws only when its family is named."""

    drawn_by_default = False


def require_kernel(kernel: object, X: object = None, name: str = "kernel") -> Kernel:
    """`kernel`, if it is one. If X is a data frame, the result knows where its columns are."""
    if isinstance(kernel, Kernel):
        return kernel.for_columns(validation.column_names(X) or None)
    hint = ""
    if isinstance(kernel, type) and issubclass(kernel, Kernel):
        hint = f"; call it, as in {kernel.__name__}(...)"
    elif callable(kernel) or isinstance(kernel, list) or hasattr(kernel, "shape"):
        hint = (
            ". For a matrix K of your own, or one that your function gives for all the points, "
            "pass kmref.Precomputed(K), with row numbers as the points"
        )
    elif isinstance(kernel, str):
        hint = "; kmref.parse_kernel reads one from text, and kmref.Precomputed(K) takes a matrix"
    shown = " ".join(repr(kernel).split())
    raise TypeError(f"{name} must be a kmref kernel such as RBF(1.0), not {shown:.60}{hint}")


def operand(kernel: Kernel, *looser: type) -> str:
    return f"({kernel!r})" if isinstance(kernel, looser) else repr(kernel)


@dataclass(frozen=True)
class Sum(Kernel):
    """k₁ + k₂: the two feature vectors, end to end."""

    left: Kernel
    right: Kernel

    @staticmethod
    def formula(x: R, z: R, left: Callable[[R, R], R], right: Callable[[R, R], R]) -> R:
        return left(x, z) + right(x, z)

    def spectrum(self, draw: Sampler) -> Spectrum:
        return draw.mixture(self.left.spectrum(draw), self.right.spectrum(draw))

    def __repr__(self) -> str:
        return f"{self.left!r} + {operand(self.right, Sum)}"


@dataclass(frozen=True)
class Product(Kernel):
    """k₁·k₂: every product of a feature of one with a feature of the other."""

    left: Kernel
    right: Kernel

    @staticmethod
    def formula(x: R, z: R, left: Callable[[R, R], R], right: Callable[[R, R], R]) -> R:
        return left(x, z) * right(x, z)

    def spectrum(self, draw: Sampler) -> Spectrum:
        a, b = self.left.spectrum(draw), self.right.spectrum(draw)  # the densities convolve
        return a.joined(b, a.frequencies + b.frequencies, a.variance * b.variance)

    def __repr__(self) -> str:
        return f"{operand(self.left, Sum)} * {operand(self.right, Sum, Product, Scaled)}"


@dataclass(frozen=True)
class Scaled(Kernel):
    """c·k, for c ≥ 0."""

    scale: float = required(least=0, most=np.inf)
    kernel: Kernel = required()  # noqa: RUF009

    @staticmethod
    def formula(x: R, z: R, scale: R, kernel: Callable[[R, R], R]) -> R:
        return scale * kernel(x, z)

    def spectrum(self, draw: Sampler) -> Spectrum:
        inner = self.kernel.spectrum(draw)
        return replace(inner, variance=self.scale * inner.variance)

    def __repr__(self) -> str:
        return f"{self.scale!r} * {operand(self.kernel, Sum, Product, Scaled)}"


@dataclass(frozen=True)
class Power(Kernel):
    """k^q, for a whole q ≥ 0. A fractional power of a kernel need not be a kernel."""

    kernel: Kernel
    exponent: int = required(least=0, most=10**6)

    @staticmethod
    def formula(x: R, z: R, kernel: Callable[[R, R], R], exponent: int) -> R:
        return power(kernel(x, z), exponent)

    def __repr__(self) -> str:
        return f"{operand(self.kernel, Sum, Product, Scaled, Power)} ** {self.exponent}"


@dataclass(frozen=True)
class Normalized(Kernel):
    """k(x, z) / √(k(x, x) k(z, z))"""

    kernel: Kernel

    @staticmethod
    def formula(x: R, z: R, kernel: Callable[[R, R], R]) -> R:
        return normalize(kernel, x, z)

    def undefined_at(self, X: F64) -> str | None:
        if not self.kernel.is_definite and (below := tiles.pairs(self.kernel, X, X) < 0).any():
            return f"row {below.argmax()} has k(x, x) < 0, so it cannot be normalised"
        rows = tiles.rows_of_zero_norm(self.kernel, X)
        return f"row {rows[0]} has k(x, x) = 0, so it cannot be normalised" if rows else None

    def __repr__(self) -> str:
        return f"{operand(self.kernel, Sum, Product, Scaled, Power)}.normalized()"
