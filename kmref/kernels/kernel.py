"""`Kernel`: what every kernel can do, and what it declares about itself."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from kmref.arithmetic import F64, cosine, power
from kmref.arithmetic.normalizing import normalized
from kmref.arithmetic.trace import call
from kmref.kernels import algebra, display, tiles
from kmref.kernels.domain import Domain
from kmref.kernels.parameters import Columns
from kmref.kernels.points import TakesPoints
from kmref.kernels.spectra import Sampler, Spectrum
from kmref.kernels.tracing import is_own
from kmref.runtime import validation
from kmref.runtime.caching import cached_property

# kmref's own kernel classes by name. `Kernel` finds its sums, products and wrappers here: they
# derive from it, so it cannot import them.
OWN_KINDS: dict[str, Callable[..., Kernel]] = {}


@dataclass(frozen=True, init=False, eq=False)
class Kernel(TakesPoints):
    """A symmetric function of two points, and the class that every kernel derives from.

        Σᵢⱼ wᵢ wⱼ k(xᵢ, xⱼ) ≥ 0  for all points and weights, unless it declares otherwise

    A kernel is a frozen value that compares, hashes and pickles. `k(X, Z)` is its matrix. For c ≥ 0
    and a whole q ≥ 0, `k1 + k2`, `k1 * k2`, `c * k` and `k ** q` are kernels too. A parameter
    outside its range raises `ValueError` when the kernel is made.

    To define one, write its parameters as the fields of a frozen dataclass, and its `formula` in
    the functions of `kmref.arithmetic`. It then works in every method, in `kmref.exact` and in the
    checker. What a formula cannot show is declared on the class line: `domain=Domain(least=0)`,
    `definite=False`, `trend_degree=1` if it is only conditionally definite, or `families`, which
    names special values of its fields for the checker.

    Example:
        >>> from dataclasses import dataclass
        >>> from kmref.arithmetic import sqdist
        >>> @dataclass(frozen=True)
        ... class Cauchy(kmref.Kernel):
        ...     lengthscale: float = 1.0
        ...
        ...     @staticmethod
        ...     def formula(x, z, lengthscale):
        ...         return 1 / (1 + sqdist(x, z, lengthscale))
        >>> k = 4 * Cauchy(2.0) + kmref.Linear()
        >>> k([0.0, 2.0])
        array([[4., 2.],
               [2., 8.]])
        >>> k.parameters
        {'left.scale': 4.0, 'left.kernel.lengthscale': 2.0}
    """

    __array_ufunc__ = None  # so that a NumPy scalar times a kernel is a kernel

    _trend_degree: ClassVar[float] = -1
    _by_norms: ClassVar[bool] = False  # see `divides_by_norms`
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
        if "formula" in vars(cls) and "spectrum" not in vars(cls):
            # An inherited density would be that of another formula.
            cls.spectrum = Kernel.spectrum  # type: ignore[method-assign]

    @property
    def _repr_pretty_(self) -> Callable[[Any, bool], object]:
        """Without it, Hypothesis prints class variables as if they were fields.

        It is a property because Hypothesis would call a method on the class itself, too.
        """
        return lambda printer, cycle: printer.text(repr(self))

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def __call__(self, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
        """The matrix of the kernel on two sets of points.

            K[i, j] = k(X[i], Z[j])

        Args:
            X: The points, of shape (n, d). A 1-D array is n points on a line.
            Z: Other points, of shape (m, d). Without them it is X, and K is exactly symmetric.

        Returns:
            K, of shape (n, m), with no noise on its diagonal.

        Raises:
            ValueError: A point is not finite or is outside `domain`, or the columns do not match.
            PrecisionError: A value overflows float64.
            TooLargeError: K does not fit in memory.
        """
        kernel = self.for_columns(validation.column_names(X))
        return tiles.matrix(kernel, *kernel.point_pair(X, Z))

    def diag(self, X: ArrayLike) -> F64:
        """The vector k(X[i], X[i]), of shape (n,), for points X of shape (n, d)."""
        kernel = self.for_columns(validation.column_names(X))
        points = kernel.points(X)
        return tiles.pairs(kernel, points, points)

    def on(self, columns: Columns) -> Kernel:
        """This kernel on some of the columns.

            k(x[columns], z[columns])

        Args:
            columns: A position, a data frame's column name, or a list of either kind.

        Example:
            >>> kmref.Linear().on(1)([[1.0, 2.0]], [[3.0, 4.0]])
            array([[8.]])
        """
        return OWN_KINDS["On"](self, columns)

    def named(self, name: str) -> Kernel:
        """This kernel, with parameters that begin with `name` wherever it stands in an expression.

        Example:
            >>> (kmref.RBF(3.0).named("trend") + kmref.Linear()).parameters
            {'trend.lengthscale': 3.0}
        """
        return OWN_KINDS["Named"](self, name)

    def normalized(self) -> Kernel:
        """The kernel of the cosine between two feature vectors.

            k(x, z) / √(k(x, x) k(z, z))

        It raises `ValueError` on a point at which k(x, x) is 0 or less.

        Example:
            >>> kmref.Linear().normalized()([[3.0, 4.0]], [[2.0, 0.0]])
            array([[0.6]])
        """
        return OWN_KINDS["Normalized"](self)

    def __add__(self, other: Kernel) -> Kernel:
        if not isinstance(other, Kernel):
            raise TypeError(f"a kernel adds to a kernel, not to {other!r}; use Constant(c) for c")
        return OWN_KINDS["Sum"](self, other)

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Kernel):
            return OWN_KINDS["Product"](self, other)
        if not isinstance(other, numbers.Real):
            raise TypeError(f"a kernel multiplies a kernel or a number, not {other!r}")
        return OWN_KINDS["Scaled"](other, self)

    def __rmul__(self, scale: float) -> Kernel:
        return self * scale

    def __pow__(self, exponent: int) -> Kernel:
        return OWN_KINDS["Power"](self, exponent)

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
        # Sums and multiples stay conditionally definite. A product need not, so count the inner
        # kernels that are not constants, and see whether this formula multiplies them.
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
        """`trend_degree`, but for inner kernels. Override it if that depends on the fields."""
        return self._trend_degree

    @property
    def divides_by_norms(self) -> bool:
        """Whether the book's formula divides by ‖x‖. The checker then draws no zero vector."""
        return self.uses(cosine) or any(part._by_norms for part in self.parts())

    def feature_dimension(self, dims: int) -> float:
        """A bound on the rank of every Gram matrix of points with `dims` columns, or infinity.

        Example:
            >>> kmref.Polynomial(2).feature_dimension(1)  # 1, x and x²
            3
        """
        count = algebra.features(self, dims)
        return math.inf if count is None else count

    @property
    def is_isotropic(self) -> bool:
        """Whether the formula shows that it is unchanged when both points turn together."""
        turns = all(part.trace.ignores("rotation") for part in self.parts())
        return turns and not self.column_counts

    def spectrum(self, draw: Sampler) -> Spectrum:
        """Frequencies ω from its spectral density, which `random_fourier` uses.

            k(x, z) = k(0)·E cos(ω·(x − z))

        Override it with the methods of `draw`, as in `return draw.normal() / self.lengthscale`.
        """
        raise NotImplementedError

    @property
    def has_spectrum(self) -> bool:
        """Whether every part states its `spectrum`, so that `random_fourier` takes it."""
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
