"""The sparse GP and the GP classifier, with every output correctly rounded.

Each is the true value of the approximation, not of the posterior that it stands for.
"""

from __future__ import annotations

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
    """The sparse GP, with every output the double nearest to the approximation's true value.

        y ~ N(0, Q + vI) for VFE, or N(0, Q + diag(K − Q) + vI) for FITC

    `kernel`, `X`, `y`, `inducing`, `noise_variance` and `method` are as for `kmref.fit_sparse_gp`,
    but k(inducing) may have any condition number. Inducing points may repeat, share their features,
    or be more than the kernel has features.

    Returns:
        A `SparseGPFit`.

    Raises:
        PrecisionError: The inducing points are exactly dependent in any other way, as a grid is
            under a sum of one-column kernels. No precision can prove that.

    Example:
        >>> k, x = kmref.Linear(), [1.0, 2.0]
        >>> fit = kmref.exact.fit_sparse_gp(k, x, x, inducing=[1.0], noise_variance=5.0)
        >>> fit.mean([4.0]).item(), fit.variance([4.0]).item()
        (2.0, 8.0)
    """
    return Problem.of(kernel, X, y, inducing, noise_variance, method).fit(certified=True)


def fit_gp_classifier(kernel: Kernel, X: ArrayLike, y: ArrayLike) -> GPClassifierFit:
    """The GP classifier, with every output the double nearest to the approximation's true value.

        the mode minimises ½‖f‖² − Σ log σ(yᵢf(xᵢ))

    That objective is strongly convex, so the norm of its gradient bounds the distance to the true
    mode. `kernel`, `X` and `y` are as for `kmref.fit_gp_classifier`.

    Returns:
        A `GPClassifierFit`.

    Raises:
        ValueError: The kernel is your own, and its matrix on the distinct points does not prove to
            be positive definite.

    Example:
        >>> fit = kmref.exact.fit_gp_classifier(kmref.Delta(), [0.0, 1.0], ["no", "yes"])
        >>> fit.mode[1].item()  # the root of f = σ(−f)
        0.401058137541547
    """
    data = training(kernel, X)
    return classify(data, *two_classes(y, len(data.X)), certified=True)
