"""The kernels: one small formula each, and one driver that evaluates them all."""

from kmref.kernels.combinations import Normalized, Power, Product, Scaled, Sum
from kmref.kernels.compact import PiecewisePolynomial, Spherical
from kmref.kernels.domain import Domain
from kmref.kernels.dot_product import (
    ArcCosine,
    Constant,
    CosineSimilarity,
    ExpDot,
    Linear,
    Polynomial,
    Tanimoto,
)
from kmref.kernels.indefinite import Polyharmonic, Sigmoid
from kmref.kernels.infinite_width import NNGP, NTK
from kmref.kernels.kernel import Kernel
from kmref.kernels.nonnegative import Brownian, ChiSquared
from kmref.kernels.parameters import parameter
from kmref.kernels.stationary import (
    RBF,
    Cosine,
    Delta,
    Laplacian,
    Matern,
    Periodic,
    PoweredExponential,
    RationalQuadratic,
)
from kmref.kernels.wrappers import Named, On

__all__ = [
    "NNGP",
    "NTK",
    "RBF",
    "ArcCosine",
    "Brownian",
    "ChiSquared",
    "Constant",
    "Cosine",
    "CosineSimilarity",
    "Delta",
    "Domain",
    "ExpDot",
    "Kernel",
    "Laplacian",
    "Linear",
    "Matern",
    "Named",
    "Normalized",
    "On",
    "Periodic",
    "PiecewisePolynomial",
    "Polyharmonic",
    "Polynomial",
    "Power",
    "PoweredExponential",
    "Product",
    "RationalQuadratic",
    "Scaled",
    "Sigmoid",
    "Spherical",
    "Sum",
    "Tanimoto",
    "parameter",
]
