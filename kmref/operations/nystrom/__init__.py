"""K̂ = k(X, S) k(S, S)⁺ k(S, X), for given landmarks S."""

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.laws import Operation
from kmref.laws.leeway import kernel_scale
from kmref.methods.nystrom import nystrom
from kmref.operations.nystrom import laws
from kmref.operations.nystrom.cases import NystromCase
from kmref.operations.nystrom.suspects import suspects
from kmref.operations.shared.work import factored


def _own(kernel: Kernel, X: F64, landmarks: F64) -> F64:
    Phi = nystrom(kernel, X, landmarks=landmarks)(X)
    return Phi @ Phi.T


NYSTROM = Operation(
    "nystrom",
    NystromCase,
    {"approximation": "n n"},
    own=_own,
    truth=laws.value,
    further=(laws.psd, laws.on_landmarks, laws.nested),
    suspects=suspects,
    difficulty=laws.difficulty,
    facts=("jitter",),
    scales={"approximation": kernel_scale},
    rowwise="n",
    unordered="m",
    work=lambda n, m, d: factored(m, n, d) + 3 * n * n,
    trend_degree=-1,
)
