"""The soft-margin SVM."""

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.laws import Operation
from kmref.methods.svm import fit_svm
from kmref.operations.shared.labelled import has_both_labels
from kmref.operations.shared.reference import entry_difficulty
from kmref.operations.svm import laws
from kmref.operations.svm.cases import SVMCase
from kmref.operations.svm.suspects import suspects


def _own(kernel: Kernel, X: F64, y: F64, Z: F64, C: float, tol: float) -> dict[str, F64 | float]:
    fit = fit_svm(kernel, X, y, C, tolerance=min(tol, 1e-10))
    return {"coef": fit.coef, "bias": fit.bias, "decision": fit.decision(Z)}


def _valid(case: SVMCase) -> bool:
    """y must hold both −1 and 1 and nothing else, and C·k(x, x) be at most 1,000.

    Far past the cases that are drawn, a sound SMO would not stop in any useful time.
    """
    hardness = case.C * case.kernel.diag(case.X).max()
    return has_both_labels(case) and (hardness <= 1000 or len(case.y) == 2)


SVM = Operation(
    "svm",
    SVMCase,
    {"coef": "n", "bias": "", "decision": "m"},
    own=_own,
    truth=laws.optimal,
    suspects=suspects,
    valid=_valid,
    difficulty=lambda subject, case: entry_difficulty(
        case.kernel, case.X, case.Z, subject.precision
    ),
    rowwise="m",
    unordered="n",
)
