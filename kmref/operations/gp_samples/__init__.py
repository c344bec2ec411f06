"""Draws from the posterior of a Gaussian process."""

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.laws import Operation
from kmref.methods.gp import fit_gp
from kmref.operations.gp import GP
from kmref.operations.gp_samples import laws
from kmref.operations.gp_samples.cases import SamplesCase
from kmref.operations.gp_samples.suspects import suspects
from kmref.operations.shared.work import factored


def _own(k: Kernel, X: F64, y: F64, Z: F64, noise_variance: float, count: int, seed: int) -> F64:
    return fit_gp(k, X, y, noise_variance=noise_variance).sample(Z, count, rng=seed)


def _valid(case: SamplesCase) -> bool:
    """y must not be all 0, and there may be at most 2²¹ numbers to draw."""
    return GP.valid(case.gp) and case.count * len(case.Z) <= 2**21


GP_SAMPLES = Operation(
    "gp_samples",
    SamplesCase,
    {"samples": "count m"},
    own=_own,
    truth=laws.value,
    further=(laws.seeds,),
    suspects=suspects,
    valid=_valid,
    settled=lambda scope, case: case.changed(count=min(case.count, 1024)),
    work=lambda n, m, d: 100_000 + factored(n, m, d) + 3 * factored(m, 300, d),
    difficulty=laws.difficulty,
    facts=("jitter",),
    trend_degree=-1,
)
