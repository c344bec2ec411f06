"""Laws of centring."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.gram.centering import center
from kmref.laws import Comparison, Subject, law
from kmref.operations.center.bounds import centered, centering_bound
from kmref.operations.center.cases import BY_GEOMETRY, LARGE, OF_FEATURES, SMALL, CenterCase


def _against(subject: Subject, case: CenterCase, output: str, got: F64, true: F64) -> Comparison:
    K, M = case.K, case.rows(output)
    bound = centering_bound(K, M, subject.rounding)
    return Comparison(output, got, true, bound, lambda: centering_bound(K, M, subject.unstable))


@law(
    "center.value",
    "train = HKH and test = (K_test − 11ᵀK/n)H, for H = I − 11ᵀ/n",
    SMALL,
    large=LARGE,
    rounds=4,
)
def value(subject: Subject, case: CenterCase) -> Iterator[Comparison]:
    for output, got in subject(case).items():
        yield _against(subject, case, output, got, centered(case.K, case.rows(output)))


def _sums(entries: Comparison, axis: int, name: str) -> Comparison:
    got = np.asarray(entries.got)
    return Comparison(
        entries.output,
        got.sum(axis),
        0.0,
        np.sum(entries.bound, axis),
        lambda: np.sum(entries.wider(), axis),
        label=f"{name} sums of {entries.output}",
        scale=np.abs(got).sum(axis),
    )


@law("center.zero_sums", "every centred row sums to 0, as does every column of HKH", BY_GEOMETRY)
def zero_sums(subject: Subject, case: CenterCase) -> Iterator[Comparison]:
    for output, entries in subject.against_truth(case).items():
        yield _sums(entries, 1, "row")
        if output == "train":
            yield _sums(entries, 0, "column")


@law("center.idempotence", "centring a centred matrix changes nothing", BY_GEOMETRY)
def idempotence(subject: Subject, case: CenterCase) -> Iterator[Comparison]:
    K, K_test = (subject.precision.round(center(case.K, rows)) for rows in (None, case.K_test))
    once = replace(case, K=K, K_test=K_test)
    for output, got in subject(once).items():
        rows, columns = once.rows(output), K.mean(axis=0)
        found = _against(subject, once, output, got, rows)
        # Rounding left the matrix off centre: much so, if nearly all of it had cancelled.
        means = np.abs(rows.mean(axis=1))[:, None] + np.abs(columns) + abs(columns.mean())
        yield replace(found, bound=2 * found.bound + means)


@law(
    "center.features",
    "centring the inner products equals centring the features",
    OF_FEATURES,
    rounds=8,
)
def features(subject: Subject, case: CenterCase) -> Iterator[Comparison]:
    Phi, n = case.features, len(case.K)
    if Phi is None or not np.array_equal(Phi @ Phi[:n].T, np.vstack([case.K, case.K_test])):
        return
    moved = n * Phi - Phi[:n].sum(axis=0)  # times n, so that it stays exact
    train, test = np.split(moved @ moved[:n].T / n**2, [n])
    for output, got in subject(case).items():
        yield _against(subject, case, output, got, train if output == "train" else test)
