"""The true outputs of a GP that first takes y to mean 0 and variance 1, for test vectors."""

from kmref.arithmetic import F64, Ball
from kmref.kernels import Kernel
from kmref.linalg import Gram, dot, sqrt, total, true_values
from kmref.linalg.polynomials import Polynomials
from kmref.methods.baseline import degree_of
from kmref.methods.gp import Posterior
from kmref.methods.kriging import Kriging


def standardised(
    kernel: Kernel, X: F64, y: F64, Z: F64, noise_variance: float, form: str, trend: str | None
) -> dict[str, F64]:
    """The likelihood is that of the scaled targets."""
    h = Polynomials.on(X, degree_of(trend), exact=True) if trend else None

    def definition(k: Gram[Ball], targets: Ball, noise: Ball) -> dict[str, Ball]:
        centre = total(targets.T) / len(X)
        square = dot(targets - centre, targets - centre) / (len(X) - (form == "sample"))
        given = k, X, (targets - centre) / sqrt(square), noise
        p = Kriging(*given, h) if h else Posterior(*given)
        likelihood = p.log_marginal_likelihood()
        each = (..., None) if y.ndim == 2 else ...
        return {
            "mean": centre + sqrt(square) * p.mean(Z),
            "variance": p.variance(Z)[each] * square,
            "covariance": p.covariance(Z, Z)[each] * square,
            "log_marginal_likelihood": total(likelihood) if y.ndim == 2 else likelihood,
        }

    return true_values(definition, (kernel, y, noise_variance))
