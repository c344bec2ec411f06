"""Laws of the derivatives of a Gram matrix."""

from collections.abc import Iterator
from dataclasses import replace

from kmref.arithmetic import F64
from kmref.laws import Comparison, Subject, law
from kmref.laws.answers import Fault
from kmref.operations.gradient.cases import LARGE, ONE_SET, SMALL
from kmref.operations.gradient.reference import GradientReference
from kmref.operations.gram.cases import GramCase


def _call(subject: Subject, case: GramCase) -> tuple[F64, GradientReference]:
    got, names = subject(case)["gradient"], list(case.kernel.parameters)
    if len(got) != len(names):
        raise Fault("shape", f"returned {len(got)} derivatives, not one for each of {names}")
    return got, GradientReference(subject, case.kernel, *case.sets)


@law(
    "gradient.value",
    "gradient[p, i, j] = ∂k(x_i, z_j)/∂log θ_p",
    SMALL,
    large=LARGE,
    rounds=6,
    examples=60,
)
def value(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    got, true = _call(subject, case)
    yield Comparison("gradient", got, true.values, true.bound(), lambda: true.bound(unstable=True))


@law("gradient.symmetry", "gradient[p, i, j] = gradient[p, j, i]", ONE_SET, examples=10)
def symmetry(subject: Subject, case: GramCase) -> Iterator[Comparison]:
    got, true = _call(subject, replace(case, Z=None))
    mirrored = got.transpose(0, 2, 1)
    yield Comparison(
        "gradient", got, mirrored, 2 * true.bound(), lambda: 2 * true.bound(unstable=True)
    )
