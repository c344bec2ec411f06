"""The two kernels of an infinitely wide, fully connected network."""

from dataclasses import dataclass

from kmref.arithmetic import R
from kmref.kernels.kernel import Kernel
from kmref.kernels.layers import erf_layers, relu_layers
from kmref.kernels.parameters import parameter

ACTIVATIONS = ("relu", "erf")


def _layers(x: R, z: R, depth: int, activation: str, w: R, b: R) -> tuple[R, R]:
    if activation == "relu":
        return relu_layers(x, z, depth, w, b)
    return erf_layers(x, z, depth, w, b)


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


@dataclass(frozen=True)
class NNGP(_Wide):
    """E[f(x) f(z)] for a random network f with `depth` infinitely wide hidden layers.

    Weights have variance `weight_variance` over their layer's inputs, biases `bias_variance`.
    """

    @staticmethod
    def formula(x: R, z: R, depth: int, activation: str, weight_variance: R, bias_variance: R) -> R:
        return _layers(x, z, depth, activation, weight_variance, bias_variance)[0]


@dataclass(frozen=True)
class NTK(_Wide):
    """∇f(x)·∇f(z) for the same network, by parameters that are standard normal."""

    @staticmethod
    def formula(x: R, z: R, depth: int, activation: str, weight_variance: R, bias_variance: R) -> R:
        return _layers(x, z, depth, activation, weight_variance, bias_variance)[1]
