"""Kernel PCA."""

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.laws import Operation
from kmref.methods.pca import fit_pca
from kmref.operations.pca import laws
from kmref.operations.pca.cases import PCACase
from kmref.operations.pca.suspects import suspects
from kmref.operations.shared.work import factored


def _own(kernel: Kernel, X: F64, Z: F64, components: int) -> dict[str, F64]:
    fit = fit_pca(kernel, X, components)
    return {"eigenvalues": fit.eigenvalues, "scores": fit.scores, "test_scores": fit.transform(Z)}


def _valid(case: PCACase) -> bool:
    """There must be fewer components than rows."""
    return case.components < len(case.X)


PCA = Operation(
    "pca",
    PCACase,
    {"eigenvalues": "components", "scores": "n components", "test_scores": "m components"},
    own=_own,
    truth=laws.value,
    further=(laws.orthogonality, laws.transform),
    suspects=suspects,
    valid=_valid,
    difficulty=laws.difficulty,
    rowwise="m",
    unordered="n",
    work=factored,
    trend_degree=-1,
)
