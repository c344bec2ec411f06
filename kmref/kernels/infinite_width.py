"""The two kernels of an infinitely wide, fully connected network."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from kmref.arithmetic import F64, R
from kmref.kernels.compiled_layers import compiled_layers
from kmref.kernels.kernel import Kernel
from kmref.kernels.layers import layers
from kmref.kernels.parameters import parameter
from kmref.runtime.caching import cached_property

ACTIVATIONS = ("relu", "erf")


@dataclass(frozen=True)
class _Wide(Kernel):
    drawn_by_default = False  # few libraries have them, and their truth is slow

    depth: int = parameter(1, least=1, most=10_000, usual=(1, 2, 3, 5))
    activation: str = parameter("relu", usual=ACTIVATIONS)
    weight_variance: float = parameter(2.0, least=1e-30, most=1e30, usual=(2.0, 0.7, 1.5))
    bias_variance: float = parameter(0.0, least=0, most=1e30, usual=(0.0, 0.1, 0.6))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"activation must be 'relu' or 'erf', not {self.activation!r}")

    @cached_property
    def in_float64(self) -> Callable[[F64, F64], F64]:
        """The same bits as the formula's steps give, from one compiled loop over the pairs."""
        outputs: dict[object, int] = {NNGP.formula: 0, NTK.formula: 1}
        which = outputs.get(type(self).formula)
        if which is None or (self.depth, self.activation) == (1, "relu"):
            return super().in_float64
        options = self.depth, self.activation, self.weight_variance, self.bias_variance
        return lambda x, z: compiled_layers(x, z, *options, which)


@dataclass(frozen=True)
class NNGP(_Wide):
    """The covariance E[f(x) f(z)] of a random network f with infinitely wide hidden layers.

        Σ₀ = w x·z/d + b,  Σₗ₊₁ = w E[φ(u)φ(v)] + b,  for (u, v) normal with covariance Σₗ
        k(x, z) = Σ_L,  for L hidden layers and d columns

    Args:
        depth: L, from 1 to 10,000.
        activation: φ, which is "relu" or "erf".
        weight_variance: w, from 1e-30 to 1e30. A weight has w over the width of its layer's input.
        bias_variance: b, from 0 to 1e30.

    Example:
        >>> kmref.NNGP()([[1.0, 0.0]], [[1.0, 0.0], [0.0, 1.0]])  # 1 and 1/π
        array([[1.    , 0.3183]])
    """

    @staticmethod
    def formula(x: R, z: R, depth: int, activation: str, weight_variance: R, bias_variance: R) -> R:
        return layers(x, z, depth, activation, weight_variance, bias_variance)[0]


@dataclass(frozen=True)
class NTK(_Wide):
    """The neural tangent kernel ∇f(x)·∇f(z) of `NNGP`'s network, by standard normal parameters.

        Θ₀ = Σ₀,  Θₗ₊₁ = Σₗ₊₁ + Θₗ w E[φ′(u)φ′(v)],  with the Σₗ and (u, v) of NNGP
        k(x, z) = Θ_L,  for L hidden layers

    Args:
        depth: L, from 1 to 10,000.
        activation: φ, which is "relu" or "erf".
        weight_variance: w, from 1e-30 to 1e30.
        bias_variance: b, from 0 to 1e30.

    Example:
        >>> kmref.NTK(depth=3)([[1.0, 0.0]])  # each of the four layers of weights adds 1
        array([[4.]])
    """

    @staticmethod
    def formula(x: R, z: R, depth: int, activation: str, weight_variance: R, bias_variance: R) -> R:
        return layers(x, z, depth, activation, weight_variance, bias_variance)[1]
