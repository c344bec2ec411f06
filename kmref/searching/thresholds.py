"""Cases on both sides of a number in the subject's code, whatever it may be compared with."""

import math
from collections.abc import Iterator, Sequence

from kmref.cases.precision import Precision
from kmref.searching import points
from kmref.searching.factors import Factors, numbered, settings, shapes_at
from kmref.searching.recipes import Level, Recipe
from kmref.searching.values import marked

_MOST_ROWS = 300_000


def is_notable(number: float) -> bool:
    """Whether a number needs cases of its own. The usual ones surround 0, ½, 1, 2 and 3 already."""
    return abs(number) not in (0, 0.5, 1, 2, 3) and 1e-100 < abs(number) < 1e100


def sizes_around(number: float, axes: Sequence[str]) -> Iterator[Recipe]:
    """Shapes on both sides of a number, which may limit rows, columns, entries or bytes."""
    if number < 4 or number != (size := int(number)):
        return
    for rows in (size + 1, size, 2 * size + 1, 2 * size):
        yield from shapes_at(axes, rows) if rows <= _MOST_ROWS else ()
    widths = (size + 1, size, 5 * size) if size <= 4000 else ()
    yield from ({"columns": each} for each in numbered("d", widths))
    for entries in (size, size // 8) if size > 5000 else ():
        side = math.isqrt(entries) + 3
        yield from (each for each in shapes_at(axes, side) if len(each) < 3 or _is_square(each))


def _is_square(recipe: Recipe) -> bool:
    return bool(recipe["rows"].value == recipe["others"].value)


def values_around(
    number: float, factors: Factors, names: Sequence[str], precision: Precision
) -> Iterator[Recipe]:
    """Values on both sides of a number, which may limit a parameter, a distance or a target."""
    size, far = abs(number), precision.farthest
    near = [size * factor for factor in (1, 1 + 4e-6, 1.02, 0.98, 3, 0.3)]
    yield from ({"number": each} for each in settings(names, near))
    scales = [2.0 ** round(math.log2(size) + step) for step in (-3, 3)]
    yield from (
        {"unit": each} for each in numbered("unit", [*scales, 2.0 ** round(math.log2(size) / 2)])
    )
    spreads = [each for each in (2 * size, 2 * size**0.5) if 1 / far**2 < each < far]
    yield from ({"spread": each} for each in numbered("spread", spreads))
    if size < 0.1:
        for gap in (size / 2, 2 * size, size**0.5 / 2):
            yield {"twist": Level(f"two rows {gap:.1e} apart", points.twins(gap))}
    if size < far:
        yield {"twist": Level(f"a coordinate of {number:g}", points.holding(number))}
        yield {"twist": Level(f"an offset of {1.5 * number:g}", points.offset(1.5 * number))}
    if "pattern" in factors:
        least, most = (precision.u**q for q in ((1, -0.6) if precision.u < 1e-6 else (0.3, -0.3)))
        sizes = [each for each in scales if least <= each <= most]
        yield from ({"size": each} for each in numbered("size of values", sizes))
        if size < most:
            yield {"pattern": Level(f"a value of {number:g}", marked(number))}
