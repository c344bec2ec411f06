"""The kernels: one small formula each, and one driver that evaluates them all."""

from kmref.kernels.dot_product import Constant, CosineSimilarity, ExpDot, Linear, Polynomial
from kmref.kernels.formula import parameter
from kmref.kernels.kernel import Kernel, Normalized, Power, Product, Scaled, Sum
from kmref.kernels.stationary import RBF, Laplacian, Matern, Periodic, RationalQuadratic

__all__ = [
    "RBF",
    "Constant",
    "CosineSimilarity",
    "ExpDot",
    "Kernel",
    "Laplacian",
    "Linear",
    "Matern",
    "Normalized",
    "Periodic",
    "Polynomial",
    "Power",
    "Product",
    "RationalQuadratic",
    "Scaled",
    "Sum",
    "parameter",
]
