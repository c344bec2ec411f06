"""The posterior and the marginal likelihood of a Gaussian process."""

from kmref import exact
from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.laws import Operation
from kmref.laws.leeway import kernel_scale, target_scale
from kmref.methods.gp import GPFit, fit_gp
from kmref.operations.gp import laws
from kmref.operations.gp.cases import GPCase
from kmref.operations.gp.suspects import suspects
from kmref.operations.shared.regression_bounds import difficulty
from kmref.operations.shared.regression_cases import has_targets


def _outputs(fit: GPFit, Z: F64) -> dict[str, F64 | float]:
    return {
        "mean": fit.mean(Z),
        "variance": fit.variance(Z),
        "covariance": fit.covariance(Z),
        "log_marginal_likelihood": fit.log_marginal_likelihood,
    }


def _own(kernel: Kernel, X: F64, y: F64, Z: F64, noise_variance: float) -> dict[str, F64 | float]:
    return _outputs(fit_gp(kernel, X, y, noise_variance=noise_variance), Z)


def _exact(kernel: Kernel, X: F64, y: F64, Z: F64, noise_variance: float) -> dict[str, F64 | float]:
    return _outputs(exact.fit_gp(kernel, X, y, noise_variance=noise_variance), Z)


GP = Operation(
    "gp",
    GPCase,
    {"mean": "m", "variance": "m", "covariance": "m m", "log_marginal_likelihood": ""},
    own=_own,
    exact=_exact,
    truth=laws.value,
    further=(laws.variance_range, laws.covariance_psd),
    suspects=suspects,
    valid=has_targets,
    difficulty=difficulty,
    facts=("jitter",),
    scales={
        "mean": target_scale,
        "variance": kernel_scale,
        "covariance": kernel_scale,
        "log_marginal_likelihood": lambda case: len(case.X),
    },
    rowwise="m",
    unordered="n",
    linear={"y": ("mean",)},
)
