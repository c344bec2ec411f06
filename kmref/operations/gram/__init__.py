"""The Gram matrix k(X, Z)."""

from kmref import exact
from kmref.laws import Operation
from kmref.laws.leeway import kernel_scale
from kmref.operations.gram import laws
from kmref.operations.gram.cases import GramCase
from kmref.operations.gram.suspects import suspects
from kmref.operations.shared.work import entries

GRAM = Operation(
    "gram",
    GramCase,
    {"K": "n m"},
    own=lambda kernel, X, Z=None: kernel(X, Z),
    exact=lambda kernel, X, Z=None: exact.gram(kernel, X, Z),
    truth=laws.value,
    further=(laws.symmetry, laws.cauchy_schwarz, laws.psd, laws.blocks, laws.permutation),
    suspects=suspects,
    difficulty=laws.difficulty,
    facts=("jitter",),
    scales={"K": kernel_scale},
    rowwise="n m",
    work=entries,
)
