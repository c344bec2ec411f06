"""The soft-margin SVM."""

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.laws import Law, Operation
from kmref.methods.svm import fit_svm
from kmref.operations.shared.machine_cases import settled
from kmref.operations.shared.machine_law import difficulty, optimal
from kmref.operations.shared.work import trained
from kmref.operations.svm.cases import LARGE, SMALL, SVMCase, valid
from kmref.operations.svm.suspects import suspects


def _own(
    kernel: Kernel, X: F64, y: F64, Z: F64, C: float, tol: float, weights: F64 | None = None
) -> dict[str, F64 | float]:
    fit = fit_svm(kernel, X, y, C, weights=weights, tolerance=min(tol, 1e-10))
    return {"coef": fit.coef, "bias": fit.bias, "decision": fit.decision(Z)}


_STATEMENT = "α = y·coef is feasible, and with the bias it meets the KKT conditions within tol"

SVM = Operation(
    "svm",
    SVMCase,
    {"coef": "n", "bias": "", "decision": "m"},
    own=_own,
    truth=Law("svm.optimal", _STATEMENT, optimal, SMALL, large=LARGE, rounds=3),
    suspects=suspects,
    valid=valid,
    difficulty=difficulty,
    rowwise="m",
    unordered="n",
    settled=settled,
    work=lambda n, m, d: 2 * trained(n, m, d),
    trend_degree=-1,
)
