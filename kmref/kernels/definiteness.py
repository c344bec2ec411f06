"""The guard of every method that needs wᵀKw ≥ 0."""

import math

from kmref.kernels.formula import Formula
from kmref.kernels.kernel import Kernel, require_kernel

TRENDS = "constant", "linear", "quadratic"  # by degree


def is_known_definite(kernel: Formula, trend_degree: int) -> bool:
    """Whether a theorem says so, once a trend of that degree is removed."""
    if kernel.is_known_psd or not isinstance(kernel, Kernel) or kernel.is_watched:
        return kernel.is_known_psd
    proved = all(part.is_known_psd or not part.is_definite for part in kernel.parts())
    return proved and kernel.trend_degree <= trend_degree


def require_definite(
    kernel: object, X: object = None, name: str = "kernel", *, trend_degree: float = -1
) -> Kernel:
    """`require_kernel`, if it is positive semidefinite once a trend of that degree is removed."""
    given = require_kernel(kernel, X, name)
    if (needed := given.trend_degree) <= trend_degree:
        return given
    if needed == math.inf:
        raise ValueError(
            f"{name}: {given} is indefinite, and this method needs a positive semidefinite kernel"
        )
    trend = f'trend="{TRENDS[int(needed)]}"' if needed < len(TRENDS) else "a trend"
    has = f"one of degree {trend_degree:g}" if trend_degree >= 0 else "none"
    raise ValueError(
        f"{name}: {given} is only conditionally positive definite: it needs a trend of degree "
        f"{needed:g} or more, and this call has {has}. Give {trend} to fit_ridge or fit_gp"
    )
