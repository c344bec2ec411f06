"""Laws of the operation `gradient`: the derivatives of k(X, Z) by the log of each parameter."""

from collections.abc import Iterator

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.geometries import GENTLE, GEOMETRIES
from kmref.cases.scope import Scope, natural_length
from kmref.kernels import Kernel
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.subject import Fault, Subject
from kmref.methods.gp_gradient import kernel_gradient
from kmref.operations.gradient.reference import GradientReference
from kmref.operations.gram.cases import FORMS, in_form, without_z
from kmref.operations.gram.laws import GRAM

GRADIENT = Operation(
    "gradient",
    GRAM.arguments,
    {"gradient": "parameters n m"},
    own=lambda kernel, X, Z=None: kernel_gradient(kernel, X, Z),
    public=True,
    defaults=GRAM.defaults,
    valid=lambda case: bool(case["kernel"].parameters),
    difficulty=GRAM.difficulty,
)

_SHAPES: dict[str, tuple[int, ...]] = {"one_row": (1, 3), "one_column": (3, 1), "square": (3, 3)}
# An adapter may have to stack X on Z and work out all (n + m)² entries, so these stay modest.
_LARGE: dict[str, tuple[int, ...]] = {
    "many_tiles": (263, 131),
    "tall": (521, 3),
    "long": (3, 521),
    "large": (263,),
}
_DISTINCT = 7  # rows, repeated at random to fill a large case, which keeps its truth cheap
_FEWER_COLUMNS = {"many_columns": 33, "spikes": 17, "constant_rows": 8, "offset": 2}


def _on_the_scale_of_a_part(dice: Dice, scope: Scope, kernel: Kernel, points: F64) -> F64:
    """In a sum of a slow and a fast kernel, no one spacing shows the derivatives of both."""
    part = dice.pick([part for part in kernel.parts() if isinstance(part, Kernel)])
    moved = scope.precision.round(points * (natural_length(part) / natural_length(kernel)))
    return moved if scope.is_fair(kernel, moved) else points


def _draw(dice: Dice, scope: Scope, regime: str) -> Case | None:
    shape = (_SHAPES | _LARGE).get(regime) or (dice.integer(2, 4), dice.integer(2, 3))
    geometry = regime if regime in GEOMETRIES else "ordinary"
    counts = (min(count, _DISTINCT) for count in shape)
    sample = scope.sample(dice, GEOMETRIES[geometry], *counts, dims=_FEWER_COLUMNS.get(regime))
    if sample is None or not sample[0].parameters:
        return None
    kernel, sets = sample
    if GEOMETRIES.get(regime) in GENTLE:
        points = _on_the_scale_of_a_part(dice, scope, kernel, np.vstack(sets))
        sets = np.split(points, [len(sets[0])])
    if regime in _LARGE:
        picks = zip(sets, shape, strict=True)
        sets = [dice.rng().choice(points, scope.rows(count)) for points, count in picks]
    form = dice.pick(FORMS) if regime in GEOMETRIES else "cross"
    return in_form(form, dice, scope, kernel, sets, regime)


def _draw_one_set(dice: Dice, scope: Scope, regime: str) -> Case | None:
    return without_z(_draw(dice, scope, regime))


def _call(subject: Subject, case: Case) -> tuple[F64, GradientReference]:
    got, names = subject(case)["gradient"], list(case["kernel"].parameters)
    if len(got) != len(names):
        raise Fault("shape", f"returned {len(got)} derivatives, not one for each of {names}")
    return got, GradientReference(subject, *GRADIENT.completed(case).values())


def _value(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, true = _call(subject, case)
    yield Comparison("gradient", got, true.values, true.bound(), lambda: true.bound(unstable=True))


def _symmetry(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, true = _call(subject, case)
    mirrored = got.transpose(0, 2, 1)
    yield Comparison(
        "gradient", got, mirrored, 2 * true.bound(), lambda: 2 * true.bound(unstable=True)
    )


LAWS = (
    Law(
        "gradient.value",
        "gradient[p, i, j] = ∂k(x_i, z_j)/∂log θ_p",
        GRADIENT,
        _draw,
        _value,
        (*GEOMETRIES, *_SHAPES),
        tuple(_LARGE),
        rounds=6,
        examples=60,
    ),
    Law(
        "gradient.symmetry",
        "gradient[p, i, j] = gradient[p, j, i]",
        GRADIENT,
        _draw_one_set,
        _symmetry,
        tuple(g.name for g in GENTLE),
        examples=10,
    ),
)
