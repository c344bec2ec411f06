"""The gradient ∂k/∂x and the Hessian ∂²k/∂x∂z of a kernel, by its points."""

from functools import partial

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.scales import natural_length
from kmref.laws import Operation
from kmref.laws.leeway import kernel_scale
from kmref.operations.gram.cases import GramCase
from kmref.operations.input_derivatives import laws
from kmref.operations.input_derivatives.cases import off_the_kinks, valid
from kmref.operations.input_derivatives.reference import ORDERS, true_values
from kmref.operations.input_derivatives.suspects import suspects


def _both(kernel: Kernel, X: F64, Z: F64 | None = None, *, exact: bool = False) -> dict[str, F64]:
    return {name: true_values(kernel, X, Z, name, exact=exact) for name in ORDERS}


def _scale(order: int, case: GramCase) -> float:
    return kernel_scale(case) / float(natural_length(case.kernel).min() ** order)


INPUT_DERIVATIVES = Operation(
    "input_derivatives",
    GramCase,
    {"gradient": "n m d", "hessian": "n m d d"},
    own=_both,
    exact=partial(_both, exact=True),
    truth=laws.value,
    suspects=suspects,
    valid=valid,
    settled=lambda scope, case: off_the_kinks(case, case.sets[1]),
    work=lambda n, m, d: 400_000 + (30 + 10 * d + 3 * d * d) * n * m,
    rowwise="n m",
    difficulty=laws.difficulty,
    scales={"gradient": partial(_scale, 1), "hessian": partial(_scale, 2)},
)
