"""The derivatives of k(X, Z) by the logarithm of each parameter."""

from kmref.laws import Operation
from kmref.laws.leeway import kernel_scale
from kmref.methods.gp_gradient import kernel_gradient
from kmref.operations.gradient import laws
from kmref.operations.gradient.suspects import suspects
from kmref.operations.gram.cases import GramCase
from kmref.operations.gram.laws import difficulty


def _valid(case: GramCase) -> bool:
    """The kernel must have parameters."""
    return bool(case.kernel.parameters)


GRADIENT = Operation(
    "gradient",
    GramCase,
    {"gradient": "parameters n m"},
    own=lambda kernel, X, Z=None: kernel_gradient(kernel, X, Z),
    truth=laws.value,
    further=(laws.symmetry,),
    suspects=suspects,
    valid=_valid,
    difficulty=difficulty,
    scales={"gradient": kernel_scale},
    rowwise="n m",
    work=lambda n, m, d: 150_000 + (600 + 5 * d + d * d / 4) * n * m + (n + m) ** 2,
)
