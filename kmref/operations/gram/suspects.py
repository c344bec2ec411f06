"""Suspects for a Gram matrix."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64, pow1p, sqsine
from kmref.checking.judging import Verdict, judge
from kmref.checking.suspects.cancellation import cancellation
from kmref.checking.suspects.evidence import Evidence, Outputs
from kmref.checking.suspects.kernels import each, kernel_suspects, read_as
from kmref.kernels import Kernel
from kmref.kernels.domain import EVERYWHERE
from kmref.kernels.formula import made
from kmref.kernels.scales import natural_length, roles
from kmref.laws.comparison import THRESHOLD
from kmref.operations.gram.cases import STALLING_SUM, GramCase
from kmref.operations.shared.reference import Reference

_PLACES: dict[str, Callable[[F64, F64], bool] | None] = {
    "the diagonal": lambda X, Z: True,
    "the diagonal of k(X, X)": lambda X, Z: np.array_equal(X, Z),
    "the diagonal of a square matrix": lambda X, Z: len(X) == len(Z),
    "the diagonal when Z is X": lambda X, Z: X is Z,
    "every entry": None,
}


def suspects(evidence: Evidence[GramCase]) -> Iterator[str]:
    case = evidence.failure.case
    if case.regime == STALLING_SUM.name:
        # With the large column last, the small terms have added up before they meet it.
        turned = case.changed(**{name: A[:, ::-1] for name, A in case.arrays.items()})
        if judge(evidence.failure.law, evidence.subject, turned).verdict == "right":
            yield "the sum over the columns is kept in half precision; keep it in float32"
    if evidence.failure.verdict == "unstable":
        yield from _instabilities(evidence)
    # A slip in the last digits can hide in what code that cancels is allowed.
    if evidence.failure.fault is None and evidence.answers:
        yield from kernel_suspects(evidence)
        yield from _wrong_distances(evidence)
        yield from _fitted_slips(evidence)
    if evidence.failure.kind in ("shape", "value") and _is_transposed(evidence, case):
        yield "the result is transposed"


def _truth(case: GramCase) -> F64:
    return case.kernel(*case.sets)


def _fits(evidence: Evidence[GramCase], model: Callable[[GramCase], F64]) -> bool:
    """Whether every answer is the model's, to rounding, and far nearer to it than to the truth."""
    explained = 0
    for case, outputs in evidence.answers:
        true = Reference(evidence.subject, case.kernel, *case.sets)
        K, predicted = outputs["K"], model(case)
        misfit, error = np.abs(K - predicted), np.abs(K - true.values)
        size = np.abs(predicted).max()
        slack = 4 * true.unstable_bound + 16 * evidence.subject.rounding.summing(1) * size
        bad = error > THRESHOLD * true.bound
        if not np.all(misfit <= slack) or (bad.any() and misfit[bad].max() > error[bad].max() / 4):
            return False
        explained += int(bad.sum())
    return explained > 2  # an amount that was taken from one entry would always fit that one


def _instabilities(evidence: Evidence[GramCase]) -> Iterator[str]:
    failure = evidence.failure
    case, kernel = failure.case, failure.case.kernel
    if failure.fault is not None or failure.law is not evidence.law:
        return
    shapes = {k: v for k, v in kernel.parameters.items() if k not in roles(kernel) and v > 16}
    if shapes and kernel.uses(pow1p) and np.abs(np.vstack(case.sets)).max() > 0:
        tamer = kernel.with_parameters({k: max(2.0, kernel.ranges[k][0]) for k in shapes})
        # A switch to another formula would come only at a far larger α than this.
        power = evidence.subject.precision.u ** -(1 / 3)
        steep = (
            replace(c, kernel=c.kernel.with_parameters(dict.fromkeys(shapes, power)))
            for c in evidence.probes
        )
        cured = evidence.passes(replace(case, kernel=tamer))
        if cured and evidence.probes and Verdict.UNSTABLE in map(evidence.verdict_on, steep):
            yield "1 + x is rounded before the power −α magnifies its error; use log1p"
    # The pair at fault, with one point at the origin, leaves nothing to cancel.
    (X, Z), (i, j) = case.sets, failure.index
    rows, columns = [i] * len(X), [j] * len(Z)  # its sizes may be what brings the expansion
    yield from cancellation(evidence, replace(case, X=X[rows] - X[i], Z=Z[columns] - X[i]))


def _per_column(kernel: Kernel) -> list[str]:
    return [name for name, value in kernel.arguments.items() if isinstance(value, tuple)]


def _has_one_distance(kernel: Kernel) -> bool:
    """Whether its values on a line, with a lengthscale of 1 for each column, tell all of it."""
    alone = kernel.is_stationary and kernel.trace.varies and len(list(kernel.parts())) == 1
    scaled = not kernel.column_counts or (len(_per_column(kernel)) == 1 and not kernel.uses(sqsine))
    return alone and scaled and kernel.domain is EVERYWHERE


def _wrong_distances(evidence: Evidence[GramCase]) -> Iterator[str]:
    def through(distance: Callable[[F64], F64]) -> Callable[[GramCase], F64]:
        def model(case: GramCase) -> F64:
            (X, Z), kernel = case.sets, case.kernel
            scale = natural_length(kernel) if kernel.column_counts else 1.0
            r = distance((X[:, None] - Z) / scale)
            line = made(type(kernel), kernel.arguments | dict.fromkeys(_per_column(kernel), 1))
            return np.reshape(line([0.0], r.ravel()), r.shape)

        return model

    if not all(_has_one_distance(case.kernel) for case, _ in evidence.answers):
        return
    distances: dict[str, Callable[[F64], F64]] = {
        "the L1 distance where the Euclidean (L2) belongs": lambda D: np.abs(D).sum(-1),
        "the Euclidean distance, not column by column": lambda D: np.linalg.norm(D, axis=-1),
        "the largest difference where the distance belongs": lambda D: np.abs(D).max(-1),
        "the square root of the distance is missing": lambda D: np.vecdot(D, D),
        "the distance is not squared": lambda D: np.sqrt(np.linalg.norm(D, axis=-1)),
        "a mean over the columns where the sum belongs": lambda D: np.sqrt((D * D).mean(-1)),
        "the last column is left out": lambda D: np.linalg.norm(D[..., :-1], axis=-1),
    }
    yield from (text for text, distance in distances.items() if _fits(evidence, through(distance)))


def _fitted_slips(evidence: Evidence[GramCase]) -> Iterator[str]:
    """Slips with one unknown number, which is estimated on one case and tried on the others."""
    case, outputs = evidence.answers[-1]
    K, true = outputs["K"], _truth(case)
    worst = np.unravel_index(np.argmax(np.abs(K - true)), K.shape)
    gap = float(K[worst] - true[worst])
    # A copy of X, and other points as many, tell the places apart.
    X = evidence.probes[0].X if evidence.probes else None
    squares = [] if X is None else [replace(evidence.probes[0], Z=Z) for Z in (X.copy(), X[::-1])]
    asked = [(square, answer) for square in squares if (answer := evidence.ask(square))]
    for where, place in _PLACES.items():
        if _fits(
            replace(evidence, answers=asked + evidence.answers),
            functools.partial(_added, gap, place),
        ):
            yield f"{gap:.2g} is added to {where}"
    if true[worst] and _fits(evidence, lambda c: _truth(c) * (K[worst] / true[worst])):
        yield f"every entry is multiplied by {_near_one(K[worst] / true[worst])}"
    if (factor := _lengthscale_factor(*evidence.answers[0])) is not None:
        rescaled = read_as(each("lengthscale", lambda length: length * factor))
        slip, u = abs(factor - 1), evidence.subject.precision.u
        if slip > 8 * u and _fits(evidence, lambda c: _truth(rescaled(c))):
            yield f"the lengthscale is rescaled by {_near_one(factor)}"
    if K[worst] == 0:
        yield from _zeros(K, true)


def _near_one(factor: float) -> str:
    slip = abs(factor - 1)
    return f"{factor:.10g}" if slip > 1e-7 else f"1 {'+' if factor > 1 else '−'} {slip:.2g}"


def _added(gap: float, place: Callable[[F64, F64], bool] | None, case: GramCase) -> F64:
    """The truth plus `gap`: on the diagonal if `place` holds of the points, or else everywhere."""
    X, Z = case.sets
    if place is None:
        return _truth(case) + gap
    return _truth(case) + gap * place(X, X if case.layout == "shared" else Z) * np.eye(
        len(X), len(Z)
    )


def _zeros(K: F64, true: F64) -> Iterator[str]:
    lost, kept = np.abs(true[K == 0]), np.abs(true[K != 0])
    missing = (K == 0) & (true != 0)
    is_block = not K[np.ix_(missing.any(axis=1), missing.any(axis=0))].any()
    # A flush or a cut-off would take the smallest entries, wherever they stand.
    if kept.size and lost.max() > kept.min() and K.size > 16 and is_block:
        yield "a block of entries is left at 0, as when a tile or its remainder is skipped"


def _lengthscale_factor(case: GramCase, outputs: Outputs) -> float | None:
    """The factor on the lengthscale that reproduces the sum of the entries, if there is one."""

    def excess(log_factor: float) -> float:
        rescaled = read_as(each("lengthscale", lambda length: length * math.exp(log_factor)))
        return float((_truth(rescaled(case)) - outputs["K"]).sum())

    from scipy import optimize  # it is slow to load, and a pass never needs it

    try:
        return math.exp(optimize.brentq(excess, -5, 5, xtol=1e-16))
    except (ValueError, RuntimeError):
        return None


def _is_transposed(evidence: Evidence[GramCase], case: GramCase) -> bool:
    """Ask for square matrices, where a transposed one has the right shape."""
    for probe in (case, *evidence.probes):
        if probe.Z is None:
            continue
        n = min(len(probe.X), len(probe.Z))
        X, Z = probe.X[:n], probe.Z[:n]
        square, swapped = replace(probe, X=X, Z=Z), replace(probe, X=Z, Z=X)
        if judge(evidence.law, evidence.subject, square).verdict == "wrong":
            answer = evidence.ask(square)
            mirror = answer and judge(evidence.law, evidence.subject.answering(answer), swapped)
            return bool(mirror and mirror.verdict == "right")
    return False
