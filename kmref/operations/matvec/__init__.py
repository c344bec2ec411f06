"""The product k(X, Z)·v."""

from kmref.laws import Operation
from kmref.laws.leeway import kernel_scale
from kmref.methods.matvec import matvec
from kmref.operations.matvec import laws
from kmref.operations.matvec.cases import MatvecCase
from kmref.operations.matvec.suspects import suspects
from kmref.operations.shared.reference import entry_difficulty
from kmref.operations.shared.work import entries

MATVEC = Operation(
    "matvec",
    MatvecCase,
    {"product": "n"},
    own=matvec,
    truth=laws.value,
    suspects=suspects,
    difficulty=lambda subject, case: entry_difficulty(
        case.kernel, case.X, case.Z, subject.precision
    ),
    scales={"product": lambda case: kernel_scale(case) * float(abs(case.v).max())},
    rowwise="n",
    unordered="m",
    linear={"v": ("product",)},
    work=entries,
)
