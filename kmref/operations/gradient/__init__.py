"""The derivatives of k(X, Z) by the logarithm of each parameter."""

from kmref.cases.scope import Scope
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


def _settled(scope: Scope, case: GramCase) -> GramCase | None:
    """Leave out a large case with a lengthscale for each column, whose truth would take long."""
    (X, Z), columns = case.sets, max(case.kernel.column_counts, default=0)
    return case if columns * X.size * len(Z) <= 10_000 else None


GRADIENT = Operation(
    "gradient",
    GramCase,
    {"gradient": "parameters n m"},
    own=lambda kernel, X, Z=None: kernel_gradient(kernel, X, Z),
    truth=laws.value,
    further=(laws.symmetry,),
    suspects=suspects,
    valid=_valid,
    settled=_settled,
    difficulty=difficulty,
    scales={"gradient": kernel_scale},
    rowwise="n m",
    work=lambda n, m, d: 150_000 + (600 + 5 * d + d * d / 4) * n * m + (n + m) ** 2,
)
