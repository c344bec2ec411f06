"""The posterior and the marginal likelihood of a Gaussian process."""

from collections.abc import Callable, Mapping
from functools import partial

from kmref import exact
from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.laws import Operation
from kmref.laws.leeway import kernel_scale, target_scale
from kmref.methods.gp import GPFit, fit_gp
from kmref.operations.gp import laws
from kmref.operations.gp.cases import GPCase
from kmref.operations.gp.standardised import standardised
from kmref.operations.gp.suspects import suspects
from kmref.operations.shared.regression_cases import has_targets
from kmref.operations.shared.regression_laws import difficulty
from kmref.operations.shared.work import entries, factored


def _outputs(
    fit_with: Callable[..., GPFit],
    kernel: Kernel,
    X: F64,
    y: F64,
    Z: F64,
    noise_variance: float,
    trend: str | None = None,
    standardizes: str | None = None,
) -> Mapping[str, F64 | float]:
    if standardizes:
        return standardised(kernel, X, y, Z, noise_variance, standardizes, trend)
    fit = fit_with(kernel, X, y, noise_variance=noise_variance, trend=trend)
    return {
        "mean": fit.mean(Z),
        "variance": fit.variance(Z),
        "covariance": fit.covariance(Z),
        "log_marginal_likelihood": fit.log_marginal_likelihood,
    }


GP = Operation(
    "gp",
    GPCase,
    {"mean": "m", "variance": "m", "covariance": "m m", "log_marginal_likelihood": ""},
    own=partial(_outputs, fit_gp),
    exact=partial(_outputs, exact.fit_gp),
    truth=laws.value,
    further=(laws.variance_range, laws.covariance_psd),
    suspects=suspects,
    valid=has_targets,
    difficulty=difficulty,
    facts=("jitter", "trend", "standardizes", "targets"),
    scales={
        "mean": target_scale,
        "variance": kernel_scale,
        "covariance": kernel_scale,
        "log_marginal_likelihood": lambda case: len(case.X),
    },
    rowwise="m",
    unordered="n",
    linear={"y": ("mean",)},
    work=lambda n, m, d: factored(n, m, d) + entries(m, 2 * m, d),
)
