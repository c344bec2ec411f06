"""A small fully connected network with one output, and its derivatives by backpropagation."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf

from kmref.kernels import tiles
from kmref.kernels.infinite_width import NTK
from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory

# name: (φ, φ'). 1 − tanh² would cancel where a unit saturates.
_ACTIVATIONS: dict[str, tuple[Callable[[F64], F64], Callable[[F64], F64]]] = {
    "tanh": (np.tanh, lambda h: np.cosh(h) ** -2.0),
    "relu": (lambda h: np.maximum(h, 0), lambda h: np.heaviside(h, 0.0)),
    "erf": (erf, lambda h: 2 / math.sqrt(math.pi) * np.exp(-h * h)),
}


@dataclass(frozen=True)
class Network:
    """A fully connected network f(θ, x) with one output, whose tangent kernel can be studied.

        a layer takes a to √(weight_variance/inputs)·Wa + √bias_variance·b

    The activation follows every layer but the last. The network holds no parameters: θ is a vector
    that has, layer by layer, W with one row for each unit, and then b. A result that overflows
    float64 raises `PrecisionError`.

    Attributes:
        dims: The number of columns of a point.
        hidden: The width of each hidden layer.
        activation: "tanh", "relu" or "erf".
        weight_variance: Above 0. With None, W is not scaled.
        bias_variance: From 0 up.

    Example:
        This is f(θ, x) = 3·relu(2x + 1) + 4.

        >>> net, theta = kmref.Network(1, [1], "relu"), [2.0, 1.0, 3.0, 4.0]
        >>> net(theta, [1.0]), net.jacobian(theta, [1.0]), net.ntk(theta, [1.0])
        (array([13.]), array([[3., 3., 3., 1.]]), array([[28.]]))
    """

    dims: int
    hidden: Sequence[int]
    activation: str = "tanh"
    weight_variance: float | None = None
    bias_variance: float = 1.0

    def __post_init__(self) -> None:
        if self.activation not in _ACTIVATIONS:
            raise ValueError(f"activation must be tanh, relu or erf, not {self.activation!r}")
        if np.ndim(self.hidden) != 1:
            raise TypeError(f"hidden must list the widths, such as [8], not {self.hidden!r}")
        weights = self.weight_variance
        for name, value in {
            "dims": validation.whole_number(self.dims, "dims"),
            "hidden": tuple(validation.whole_number(width, "hidden") for width in self.hidden),
            "weight_variance": None
            if weights is None
            else validation.number(weights, "weight_variance"),
            "bias_variance": validation.number(self.bias_variance, "bias_variance", zero=True),
        }.items():
            object.__setattr__(self, name, value)

    @property
    def size(self) -> int:
        """The number of parameters."""
        return sum((inputs + 1) * units for inputs, units in self._shapes)

    def initial(self, rng: int | np.random.Generator) -> F64:
        """A standard normal θ, of shape (size,). `rng` is a seed or a `numpy.random.Generator`."""
        require_memory(8 * self.size, f"{self.size:,} parameters", "use narrower layers")
        return validation.generator(rng).standard_normal(self.size)

    def limit(self) -> NTK:
        """The `NTK` that `ntk` tends to at `initial` parameters, as every hidden layer widens.

        Raises:
            ValueError: The network has no `weight_variance`, or its activation is "tanh".
        """
        if self.weight_variance is None:
            raise ValueError("the NTK grows with width unless the network has a weight_variance")
        return NTK(len(self.hidden), self.activation, self.weight_variance, self.bias_variance)

    @np.errstate(all="ignore")
    def __call__(self, theta: ArrayLike, X: ArrayLike) -> F64:
        """f(θ, x) for each row x of X, of shape (n,)."""
        return _finite(self._forward(self._layers(theta), self._points(X))[-1][1][:, 0])

    @np.errstate(all="ignore")
    def jacobian(self, theta: ArrayLike, X: ArrayLike) -> F64:
        """J[i, p] = ∂f(θ, xᵢ)/∂θₚ, of shape (n, size). The slope of a ReLU at 0 is taken as 0."""
        points = self._points(X)
        require_memory(16 * len(points) * self.size, "the Jacobian", "Network.ntk never stores it")
        blocks: list[F64] = []
        for inputs, slopes in self._backward(self._layers(theta), points):
            by_weight = slopes[:, :, None] * inputs[:, None]
            flat = by_weight.reshape(len(points), slopes.shape[1] * inputs.shape[1])
            blocks[:0] = flat, math.sqrt(self.bias_variance) * slopes
        return _finite(np.hstack(blocks))

    @np.errstate(all="ignore")
    def ntk(self, theta: ArrayLike, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
        """The neural tangent kernel J(X) J(Z)ᵀ at θ, of shape (n, m). By default Z is X.

        It never stores J: a layer's gradient is an outer product, so its kernel factors.
        """
        left, right = validation.point_pair(X, Z)
        layers = self._layers(theta)
        require_memory(8 * len(left) * len(right), f"a {len(left):,} × {len(right):,} matrix")
        ours = list(self._backward(layers, self._points(left)))
        theirs = ours if right is left else list(self._backward(layers, self._points(right)))

        @np.errstate(all="ignore")
        def tile(rows: F64, columns: F64) -> F64:
            i, j = rows[:, 0].astype(int), columns[:, 0].astype(int)
            K = np.zeros((len(i), len(j)))
            for (a, s), (b, t) in zip(ours, theirs, strict=True):
                K += (a[i] @ b[j].T + self.bias_variance) * (s[i] @ t[j].T)
            return K

        rows, columns = (np.arange(len(p), dtype=float)[:, None] for p in (left, right))
        return _finite(tiles.assemble(tile, rows, rows if right is left else columns))

    def _forward(self, layers: list[tuple[F64, F64]], X: F64) -> list[tuple[F64, F64]]:
        """Each layer's scaled inputs, and its outputs before the activation."""
        steps: list[tuple[F64, F64]] = []
        for W, b in layers:
            inputs = self._gain(W) * (
                _ACTIVATIONS[self.activation][0](steps[-1][1]) if steps else X
            )
            steps.append((inputs, _finite(inputs @ W.T + math.sqrt(self.bias_variance) * b)))
        return steps

    def _backward(self, layers: list[tuple[F64, F64]], X: F64) -> Iterator[tuple[F64, F64]]:
        """From the last layer to the first: its scaled inputs, and ∂f by its outputs."""
        steps, slopes = self._forward(layers, X), np.ones((len(X), 1))
        for k in reversed(range(len(layers))):
            yield steps[k][0], slopes
            if k:
                W, derivative = layers[k][0], _ACTIVATIONS[self.activation][1]
                slopes = self._gain(W) * (slopes @ W) * derivative(steps[k - 1][1])

    def _gain(self, W: F64) -> float:
        return 1.0 if self.weight_variance is None else math.sqrt(self.weight_variance / W.shape[1])

    @property
    def _shapes(self) -> list[tuple[int, int]]:
        return list(itertools.pairwise((self.dims, *self.hidden, 1)))

    def _layers(self, theta: ArrayLike) -> list[tuple[F64, F64]]:
        rest = validation.real_array(theta, "theta")
        if rest.shape != (self.size,):
            raise ValueError(f"theta must be a vector of {self.size} numbers, not {rest.shape}")
        layers = []
        for inputs, units in self._shapes:
            end = inputs * units
            layers.append((rest[:end].reshape(units, inputs), rest[end : end + units]))
            rest = rest[end + units :]
        return layers

    def _points(self, X: ArrayLike) -> F64:
        points = validation.points_like(X, self.dims, None, "X", "the network")
        require_memory(32 * len(points) * sum(self.hidden), "the activations", "pass fewer rows")
        return points


def _finite(values: F64) -> F64:
    if not validation.all_finite(values):
        raise PrecisionError("the network overflows float64; rescale theta or the points")
    return values
