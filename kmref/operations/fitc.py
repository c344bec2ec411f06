"""Snelson and Ghahramani's sparse GP. It has the inputs and outputs of `sparse_gp`."""

from kmref.operations.shared.sparse import sparse_operation

FITC = sparse_operation("fitc", "fitc", "the model is y ~ N(0, Q + diag(K − Q) + vI)")
