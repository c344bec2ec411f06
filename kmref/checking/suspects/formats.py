"""Find a narrower format inside the subject, such as the TF32 that a GPU may use unasked.

Stretch the inputs in small steps. Any formula, right or wrong, then changes smoothly, and the noise
of the declared format is as rough for one size of step as for another. A narrower format shows as
jumps, which appear once the steps are as long as its own spacing.
"""

import statistics
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.cases.case import C
from kmref.cases.precision import Precision
from kmref.checking.judging import Verdict, judge
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.trials import relative_error
from kmref.laws import Subject

# Each format's name, and the typical error past which it is no likely cause.
NARROWER = {
    "float32": ("float32", 1e-4),
    "tf32": ("float16 or TF32", 1.5e-3),
    "bfloat16": ("bfloat16", 2e-2),
}
# In unit roundoffs: enough to pass a jump, and uneven so as never to keep step with the jumps.
_STEPS = 6 * np.linspace(0, 1, 10) ** 1.3
_ROUGHER = 16  # than the declared format; TF32 in float32 is thousands of times rougher
# Where the roughness still grows by this much, the jumps are those of the next format. On
# matrix products it grew up to 1.7 times for float16, and at least 1.9 times for bfloat16.
_STILL_GROWING = 1.8
# A large term that is added and taken off again leaves such jumps too, so this names no format.
_JUMPS = (
    "the answers move in jumps, so some step keeps few digits: a narrower format inside, as on a "
    "GPU, or a large term that cancels. With an internal_dtype declared it is still unstable"
)


def _stretched(case: C, amount: float, precision: Precision) -> C:
    """Each column grows at its own rate, or a cosine would not notice.

    A symmetric matrix must stay so, and then everything grows at one rate.
    """
    changes = {}
    symmetric = any(len(set(axes)) < len(axes) for axes in map(case.axes, case.arrays))
    for name, A in case.arrays.items():
        if A.ndim == 2:
            rates = 1 if symmetric else 1 + np.cos(np.arange(A.shape[1]) * 2.0) / 2
            changes[name] = precision.round(A * (1 + amount * rates))
    return replace(case.changed(**changes), layout="rows")


def _roughness(evidence: Evidence[C], case: C, u: float) -> float:
    """How far the outputs are from a cubic in the step, relative to their size, or else NaN."""
    answers = []
    for step in _STEPS:
        if not (answer := evidence.ask(_stretched(case, step * u, evidence.subject.precision))):
            return np.nan
        answers.append(np.concatenate([output.ravel() for output in answer.values()]))
    if len({len(answer) for answer in answers}) > 1:
        return np.nan
    cubics, changes = np.linalg.qr(np.vander(_STEPS, 4))[0], answers - answers[0]
    return float(np.abs(changes - cubics @ (cubics.T @ changes)).sum() / np.abs(answers).sum())


def _lags(evidence: Evidence[C], case: C, theory: Precision) -> bool:
    """Whether the answer fails to follow a step that the format is too coarse to see.

    An iteration also jumps, when it takes one step more or fewer, but between jumps it follows.
    """
    subject, step = evidence.subject, max(theory.u / 256, 16 * evidence.subject.precision.u)
    if subject.operation.truth is None:
        return True
    own = replace(evidence, subject=Subject.own(subject.operation))
    pair = [_stretched(case, amount, subject.precision) for amount in (0, step)]
    got, moved, true, due = (each.ask(c) or {} for each in (evidence, own) for c in pair)
    names = [
        k
        for k in got
        if all(k in each and each[k].shape == got[k].shape for each in (moved, true, due))
    ]
    changes = ((moved[k] - got[k], due[k] - true[k]) for k in names)
    return any(
        np.abs(seen - wanted).sum() > np.abs(wanted).sum() / 4 > 0 for seen, wanted in changes
    )


def _format_inside(evidence: Evidence[C], cases: list[C]) -> Precision | None:
    """The format whose jumps the answers to these cases show, if it is not the declared one."""
    declared = evidence.subject.precision
    theories = [Precision(declared.dtype, name) for name in NARROWER]
    theories = [theory for theory in theories if theory.u > declared.u]
    if not theories:
        return None
    # Inputs move by whole ulps, so the steps for the declared format must be longer than one.
    steps = [4 * declared.u, *(theory.u for theory in theories)]
    table = np.array([[_roughness(evidence, case, u) for u in steps] for case in cases])
    table = table[np.isfinite(table).all(axis=1)]
    table = table[table.max(axis=1) > 0]
    if not len(table):
        return None
    # Jumps are rare at the shortest steps, but one of them would swamp a mean.
    noise, *rough = np.median(table, axis=0)
    for theory, here, further in zip(theories, rough, [*rough[1:], 0.0], strict=True):
        # The root of a distance near 0 makes √u of a jump. Larger ones are the algorithm's own,
        # as when an eigenvector changes its sign.
        jumps = max(_ROUGHER * noise, theory.u / 256) < here < theory.u**0.5
        if jumps and further < _STILL_GROWING * here:
            lagging = sum(_lags(evidence, case, theory) for case in cases)
            return theory if 2 * lagging >= len(cases) else None
    return None


def suspects(evidence: Evidence[C]) -> Iterator[str]:
    """A narrower format, if ordinary cases show its jumps and declaring it mends the check."""
    if evidence.failure.fault and evidence.failure.kind != "not finite":
        return
    # Libraries use tensor cores from some size on, so the small probes may not meet them.
    larger = [evidence.plain] if evidence.plain and evidence.plain not in evidence.probes else []
    failing = [case for case in evidence.probes if evidence.verdict_on(case) is Verdict.WRONG]
    # Where rounding changes nothing, as at the corner of a box, the right answers show no jumps.
    for cases in filter(None, (failing or list(evidence.probes), larger)):
        if theory := _format_inside(evidence, cases):
            name = theory.internal or theory.dtype
            # Random draws may jump with an eigenvector, and a narrow format excuses much in them.
            sampled = evidence.subject.operation.is_random
            if sampled and relative_error(evidence.failure) > NARROWER[name][1]:
                return
            for each in ("tf32", "float16") if name == "tf32" else (name,):
                yield from evidence.advice(f"{NARROWER[name][0]} inside", "internal_dtype", each)
                wrong = evidence.failure.verdict is Verdict.WRONG
                if wrong and evidence.if_declared("internal_dtype", each) is Verdict.UNSTABLE:
                    yield _JUMPS
            return


def by_size(evidence: Evidence[C]) -> Iterator[str]:
    """For saved answers, which cannot be asked for again: a format that leaves such errors."""
    if evidence.failure.verdict is not Verdict.WRONG or evidence.failure.comparison is None:
        return
    errors = []
    for case, outputs in evidence.answers:
        failure = judge(evidence.law, evidence.subject.answering(outputs), case).failure
        errors += [relative_error(failure)] if failure else []
    declared, size = evidence.subject.precision, statistics.median(errors or [0.0])
    for narrower, (name, most) in NARROWER.items():
        theory = Precision(declared.dtype, narrower)
        plausible = declared.u < theory.u and theory.u / 8 < size < most
        if plausible and evidence.explained_by(precision=theory):
            yield f"{name} inside; if that is meant, declare it as the internal dtype"
