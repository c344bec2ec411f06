"""Laws of a Gram matrix."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.kernels.definiteness import TRENDS
from kmref.laws import Comparison, Difficulty, Subject, law
from kmref.linalg.polynomials import centre_and_scale, monomials, term_count
from kmref.operations.gram.cases import LARGE, ONE_SET, SMALL, GramCase
from kmref.operations.shared.reference import Reference, entry_difficulty, positivity
from kmref.runtime.arrays import UNIT_ROUNDOFF


def _alone(subject: Subject, case: GramCase) -> tuple[F64, Reference]:
    """The subject's k(X), and the true one."""
    return subject(replace(case, Z=None))["K"], Reference(subject, case.kernel, case.X, case.X)


@law("gram.value", "K[i, j] = k(x_i, z_j)", SMALL, large=LARGE, rounds=8, examples=150)
def value(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    K, true = subject(case)["K"], Reference(subject, case.kernel, *case.sets)
    found = Comparison("K", K, true.values, true.bound, lambda: true.unstable_bound)
    if subject.jitter and np.array_equal(*case.sets):  # given Z, code may not see that it is X
        added = subject.jitter * np.eye(len(K))
        found = found.plus(added, subject.rounding.u, optional=case.Z is not None)
    yield found


@law("gram.symmetry", "K[i, j] = K[j, i]", ONE_SET)
def symmetry(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    K, true = _alone(subject, case)
    yield Comparison(
        "K", K, K.T, 2 * true.bound, lambda: 2 * true.unstable_bound, against="its mirror image"
    )


@law("gram.cauchy_schwarz", "K[i, j]² ≤ K[i, i] K[j, j]", ONE_SET)
def cauchy_schwarz(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    if not case.kernel.is_definite:
        return
    K, true = _alone(subject, case)
    norms = np.sqrt(np.abs(np.diag(K)))
    limit = np.outer(norms, norms)

    def slack(B: F64) -> F64:
        most = np.sqrt(np.abs(np.diag(K)) + np.diag(B))
        return np.asarray(B + np.outer(most, most) - limit)

    bound = slack(true.bound) + 4 * subject.rounding.u * limit
    yield Comparison("K", abs(K), limit, bound, lambda: slack(true.unstable_bound), "≤", "|K|")


@law("gram.psd", "wᵀKw ≥ 0 for every w, or every w orthogonal to the kernel's trend", ONE_SET)
def psd(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    if (degree := case.kernel.trend_degree) >= len(TRENDS):
        return
    K, true = _alone(subject, case)
    if degree < 0:
        yield positivity("K", K, true.bound, lambda: true.unstable_bound)
    elif term_count(case.X.shape[1], int(degree)) < len(K):
        P = monomials(np.asarray, case.X, int(degree), *centre_and_scale(case.X))
        basis = np.linalg.svd(P)[0][:, P.shape[1] :]
        # The basis is orthogonal to P only to rounding, which the condition of P magnifies.
        tilt = 8 * len(K) * UNIT_ROUNDOFF * np.linalg.cond(P) * np.linalg.norm(true.values)
        yield positivity("K", K, true.bound + tilt, lambda: true.unstable_bound + tilt, basis)


def _block(subject: Subject, case: GramCase, rows: slice, columns: slice) -> Comparison:
    """Some rows against some columns, computed on their own, against the whole matrix."""
    (K, true), part = _alone(subject, case), (rows, columns)
    block = subject(replace(case, X=case.X[rows].copy(), Z=case.X[columns].copy()))["K"]
    return Comparison(
        "K",
        block,
        K[part],
        2 * true.bound[part],
        lambda: 2 * true.unstable_bound[part],
        against="in the whole matrix",
    )


@law("gram.blocks", "k(X), k(X, a copy of X) and the blocks of k(X) agree", ONE_SET)
def blocks(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    half = len(case.X) // 2
    yield _block(subject, case, rows=slice(None), columns=slice(None))
    yield _block(subject, case, rows=slice(half + 1), columns=slice(half, None))


@law("gram.permutation", "reordering the points reorders the matrix", ONE_SET)
def permutation(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    yield _block(subject, case, rows=slice(None, None, -1), columns=slice(None))


def difficulty(subject: Subject, case: GramCase) -> Difficulty:
    return entry_difficulty(case.kernel, *case.sets, subject.precision)
