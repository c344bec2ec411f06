"""Titsias's variational sparse GP, for given inducing points."""

from kmref.operations.shared.sparse import sparse_operation

SPARSE_GP = sparse_operation(
    "sparse_gp",
    "vfe",
    "the model is y ~ N(0, Q + vI), and the bound pays tr(K − Q)/2v",
)
