"""kmref's kernels in the two ways that scikit-learn spells one."""

from typing import Any

from sklearn.gaussian_process import kernels as theirs

from kmref import kernels
from kmref.kernels import Kernel
from kmref.laws.answers import UsageError
from kmref.subjects.libraries.adapter import combined


def named(k: Kernel) -> tuple[str, dict[str, Any]]:
    """A kernel as `sklearn.metrics.pairwise` and the estimators spell it."""
    match k:
        case kernels.RBF():
            return "rbf", {"gamma": k.gamma}
        case kernels.Laplacian(lengthscale=float(length)):
            return "laplacian", {"gamma": 1 / length}
        case kernels.Polynomial():
            return "poly", {"degree": k.degree, "gamma": k.gamma, "coef0": k.coef0}
        case kernels.Linear():
            return "linear", {}
        case kernels.CosineSimilarity():
            return "cosine", {}
        case kernels.Sigmoid():
            return "sigmoid", k.arguments
        case kernels.ChiSquared():
            return "chi2", k.arguments
    raise UsageError(f"sklearn.metrics.pairwise has no {k}")


def converted(k: Kernel) -> Any:
    """A kernel as `sklearn.gaussian_process.kernels` spells it."""
    match k:
        case kernels.RBF():
            return theirs.RBF(k.lengthscale)
        case kernels.Matern():
            return theirs.Matern(k.lengthscale, nu=k.nu)
        case kernels.RationalQuadratic():
            return theirs.RationalQuadratic(k.lengthscale, k.alpha)
        case kernels.Periodic():  # the same on a line only
            return theirs.ExpSineSquared(k.lengthscale, k.period)
        case kernels.Linear():
            return theirs.DotProduct(0.0, "fixed")
        case kernels.Polynomial():  # it squares its offset
            return (k.gamma * theirs.DotProduct((k.coef0 / k.gamma) ** 0.5)) ** k.degree
        case kernels.Constant():
            return theirs.ConstantKernel(k.value)
        case kernels.Power():
            return converted(k.kernel) ** k.exponent
    return combined(k, converted, "sklearn.gaussian_process.kernels")
