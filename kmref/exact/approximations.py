"""The sparse GP and the GP classifier, with every output correctly rounded.

Each is the true value of the approximation, not of the posterior that it stands for.
"""

from numpy.typing import ArrayLike

from kmref.kernels import Kernel
from kmref.methods.gp_classifier import GPClassifierFit, classify
from kmref.methods.labels import two_classes
from kmref.methods.sparse_gp import Problem, SparseGPFit, SparseMethod
from kmref.methods.training import training


def fit_sparse_gp(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    *,
    inducing: ArrayLike,
    noise_variance: ArrayLike,
    method: SparseMethod = "vfe",
) -> SparseGPFit:
    """`kmref.fit_sparse_gp` at any condition number of k(inducing).

    Inducing points may repeat, share their features, or be more than the kernel has features. Any
    other linear dependence among them is a PrecisionError, since no ball can prove it.
    """
    return Problem.of(kernel, X, y, inducing, noise_variance, method).fit(certified=True)


def fit_gp_classifier(kernel: Kernel, X: ArrayLike, y: ArrayLike) -> GPClassifierFit:
    """`kmref.fit_gp_classifier`, with the mode enclosed by the strong convexity of its objective.

    For a kernel that is not known to be positive semidefinite, the matrix of the distinct points
    must prove to be definite.
    """
    data = training(kernel, X)
    return classify(data, *two_classes(y, len(data.X)), certified=True)
