"""scikit-learn: the rest of its kernels, and the reasons for those that have no row."""

from typing import Any

from sklearn.gaussian_process.kernels import PairwiseKernel
from sklearn.metrics.pairwise import additive_chi2_kernel

from kmref import kernels
from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.subjects.libraries.adapter import Adapter, guarded
from kmref.subjects.libraries.formulas import AdditiveChiSquared
from kmref.subjects.libraries.scikit_learn import gram, pairwise
from kmref.subjects.libraries.scikit_learn_spelling import named


@guarded
def additive_chi2(k: Kernel, X: F64, Z: F64 | None = None) -> Any:
    return additive_chi2_kernel(X, Z)


@guarded
def wrapped(k: Kernel, X: F64, Z: F64 | None = None) -> Any:
    name, parameters = named(k)
    return PairwiseKernel(parameters["gamma"], metric=name)(X, Z)


ADAPTERS = [
    Adapter("sigmoid_kernel", "gram", pairwise, ["sigmoid"]),
    Adapter("chi2_kernel", "gram", pairwise, ["chi_squared"]),
    Adapter("additive_chi2_kernel", "gram", additive_chi2, shown=[AdditiveChiSquared()]),
    Adapter("Matern", "gram", gram, ["matern_inf"]),
    Adapter("ConstantKernel", "gram", gram, ["constant"]),
    Adapter("Exponentiation", "gram", gram, shown=[kernels.Matern(1.5, 1.3) ** 3]),
    Adapter("PairwiseKernel", "gram", wrapped, ["laplacian"]),
]
LEFT_OUT = {
    "WhiteKernel": "is noise, and no function of two points: k(X) is vI, and k(X, X) is 0",
    "CompoundKernel": "stacks the matrices of other kernels",
}
