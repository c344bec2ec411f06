"""A small fully connected network with one output, and its derivatives by backpropagation."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf

from kmref.kernels import tiles
from kmref.kernels.infinite_width import NTK
from kmref.methods.overflow import finite
from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.memory import require_memory

# name: (φ, φ'). 1 − tanh² would cancel where a unit saturates.
_ACTIVATIONS: dict[str, tuple[Callable[[F64], F64], Callable[[F64], F64]]] = {
    "tanh": (np.tanh, lambda h: np.cosh(h) ** -2.0),
    "relu": (lambda h: np.maximum(h, 0), lambda h: np.heaviside(h, 0.0)),
    "erf": (erf, lambda h: 2 / math.sqrt(math.pi) * np.exp(-h * h)),
}

_finite = partial(finite, what="the network", inputs="theta or the points")


class Layer(NamedTuple):
    """It takes a to h = W(gain·a) + b."""

    gain: float
    W: F64
    b: F64


def forward(layers: list[Layer], activation: str, X: F64) -> list[tuple[F64, F64]]:
    """Each layer's scaled inputs, and its outputs h. The next layer's inputs are φ(h)."""
    steps: list[tuple[F64, F64]] = []
    for gain, W, b in layers:
        inputs = gain * (_ACTIVATIONS[activation][0](steps[-1][1]) if steps else X)
        steps.append((inputs, _finite(inputs @ W.T + b)))
    return steps


def backward(layers: list[Layer], activation: str, X: F64) -> Iterator[tuple[F64, F64]]:
    """From the last layer to the first: its scaled inputs, and ∂f/∂h. ∂f/∂W is their product."""
    steps, slopes = forward(layers, activation, X), np.ones((len(X), 1))
    for k, (gain, W, _) in reversed(list(enumerate(layers))):
        yield steps[k][0], slopes
        if k:
            slopes = gain * (slopes @ W) * _ACTIVATIONS[activation][1](steps[k - 1][1])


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
        checked: dict[str, object] = {
            "dims": validation.whole_number(self.dims, "dims"),
            "hidden": tuple(validation.whole_number(width, "hidden") for width in self.hidden),
            "bias_variance": validation.number(self.bias_variance, "bias_variance", zero=True),
        }
        if self.weight_variance is not None:
            checked["weight_variance"] = validation.number(self.weight_variance, "weight_variance")
        vars(self).update(checked)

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
        return forward(self._layers(theta), self.activation, self._points(X))[-1][1][:, 0]

    @np.errstate(all="ignore")
    def jacobian(self, theta: ArrayLike, X: ArrayLike) -> F64:
        """J[i, p] = ∂f(θ, xᵢ)/∂θₚ, of shape (n, size). The slope of a ReLU at 0 is taken as 0."""
        points = self._points(X)
        require_memory(16 * len(points) * self.size, "the Jacobian", "Network.ntk never stores it")
        blocks: list[F64] = []
        for inputs, slopes in backward(self._layers(theta), self.activation, points):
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
        ours = theirs = list(backward(layers, self.activation, self._points(left)))
        if right is not left:
            theirs = list(backward(layers, self.activation, self._points(right)))

        @np.errstate(all="ignore")
        def tile(rows: F64, columns: F64) -> F64:
            i, j = rows[:, 0].astype(int), columns[:, 0].astype(int)
            K = np.zeros((len(i), len(j)))
            for (a, s), (b, t) in zip(ours, theirs, strict=True):
                K += (a[i] @ b[j].T + self.bias_variance) * (s[i] @ t[j].T)
            return K

        # The tiles are given row numbers as their points.
        rows, columns = (np.arange(len(p), dtype=float)[:, None] for p in (left, right))
        return _finite(tiles.assemble(tile, rows, rows if right is left else columns))

    @property
    def _shapes(self) -> list[tuple[int, int]]:
        return list(itertools.pairwise((self.dims, *self.hidden, 1)))

    def _layers(self, theta: ArrayLike) -> list[Layer]:
        rest = validation.real_array(theta, "theta")
        if rest.shape != (self.size,):
            raise ValueError(f"theta must be a vector of {self.size} numbers, not {rest.shape}")
        layers = []
        for inputs, units in self._shapes:
            W, b, rest = np.split(rest, [inputs * units, (inputs + 1) * units])
            gain = 1.0 if self.weight_variance is None else math.sqrt(self.weight_variance / inputs)
            layers.append(Layer(gain, W.reshape(units, inputs), math.sqrt(self.bias_variance) * b))
        return layers

    def _points(self, X: ArrayLike) -> F64:
        points = validation.points_like(X, self.dims, None, "X", "the network")
        require_memory(32 * len(points) * sum(self.hidden), "the activations", "pass fewer rows")
        return points
