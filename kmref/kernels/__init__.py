"""The kernels: one small formula each, and one driver that evaluates them all."""

from kmref.kernels.domain import Domain
from kmref.kernels.dot_product import Constant, CosineSimilarity, ExpDot, Linear, Polynomial
from kmref.kernels.infinite_width import NNGP, NTK
from kmref.kernels.kernel import Kernel, Normalized, Power, Product, Scaled, Sum
from kmref.kernels.parameters import parameter
from kmref.kernels.stationary import RBF, Laplacian, Matern, Periodic, RationalQuadratic
from kmref.kernels.wrappers import Named, On

__all__ = [
    "NNGP",
    "NTK",
    "RBF",
    "Constant",
    "CosineSimilarity",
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
    "Polynomial",
    "Power",
    "Product",
    "RationalQuadratic",
    "Scaled",
    "Sum",
    "parameter",
]
