"""What to write, when a formula does something that has no one meaning in every arithmetic."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NoReturn


class FormulaError(TypeError):
    """A kernel's formula is not written in the functions of `kmref.arithmetic`.

    It is a `TypeError`, raised when the kernel is first used. The message shows what to write, such
    as `exp(t)` for `np.exp(t)`, or `t / 10` for `0.1 * t`, whose constant is already rounded.
    """


_PRIMITIVES = (
    "+ - * / **, abs, pi, exp, log, log1p, pow1p, sqrt, sin, cos, tanh, arccos, minimum, maximum, "
    "where, dot, cosine, sqdist, dist, l1dist, sqsine, total and product"
)
_ADVICE = {
    "exp sqrt sin cos log log1p tanh arccos": "{key}(t)",
    "arcsin": "pi / 2 - arccos(t)",
    "absolute fabs": "abs(t)",
    "add subtract multiply divide negative reciprocal": "the operators + - * /",
    "square": "t ** 2",
    "power float_power": "t ** a",
    "expm1": "exp(t) - 1; the digits that it cancels are recovered",
    "norm vector_norm hypot": "dist(x, z, lengthscale) for ‖x − z‖/ℓ, or sqrt(dot(x, x)) for ‖x‖",
    "dot vdot inner vecdot matmul einsum tensordot outer T transpose": "dot(x, z)",
    "sum nansum cumsum": "total(v) for the sum over the coordinates, as in total(abs(x - z))",
    "prod nanprod cumprod": "product(v) for the product over the coordinates",
    "mean average": "total(v) / columns(x) for the mean over the coordinates",
    "shape size ndim": "columns(x) for the number of coordinates",
    "minimum fmin min amin": "minimum(a, b) for the smaller of two numbers",
    "maximum fmax max amax clip": "maximum(a, b) for the larger of two numbers",
    "index": "x[..., 0] for one coordinate, or x[..., :2] for some",
    "mod remainder fmod floor": "sqsine(x, z, lengthscale, period) for a periodic kernel",
    "indicator heaviside sign": "where(r < 1, 1, 0) for an indicator",
    "comparison where equal not_equal less less_equal greater greater_equal isclose allclose "
    "array_equal all any": (
        "where(r < 1, a, b), minimum(a, b) or maximum(a, b). A formula can use `if` on self.name "
        "if that is an int, a str or a parameter(fixed=True)"
    ),
}
_BY_KEY = {key: advice for keys, advice in _ADVICE.items() for key in keys.split()}


def instead_of(what: str, key: str) -> FormulaError:
    advice = _BY_KEY.get(key, f"it with {_PRIMITIVES}").format(key=key)
    return FormulaError(
        f"it cannot use {what}. x and z are one point each, and the functions come from "
        f"kmref.arithmetic: write {advice}"
    )


def refused(what: str, key: str) -> Callable[..., NoReturn]:
    """A method that gives that advice."""

    def refuse(*arguments: object, **options: object) -> NoReturn:
        raise instead_of(what, key)

    return refuse


def about_constant(value: object, *, as_base: bool = False) -> FormulaError:
    """For a constant that is not exact, with the exact one that was probably meant."""
    if not isinstance(value, float) or not math.isfinite(value):
        return FormulaError(
            f"it computes only with integers and its own arguments, not {value!r:.40}: "
            "make that a field, declared with kmref.parameter"
        )
    ratio, square = (Fraction(v).limit_denominator(1000) for v in (value, min(value * value, 1e9)))
    if float(ratio) == value:
        top, bottom = ratio.as_integer_ratio()
        advice = f"Fraction({top}, {bottom}), or {top} * t / {bottom} for {value} * t"
        if as_base:
            advice = f"exp(t * log(Fraction({top}, {bottom}))) for Fraction({top}, {bottom}) ** t"
    elif math.isclose(turns := value / math.pi, Fraction(turns).limit_denominator(12)):
        advice = "it with the pi of kmref.arithmetic"
    elif math.isclose(math.sqrt(square), abs(value), rel_tol=1e-15):
        shown = square if square.denominator == 1 else repr(square)
        advice = f"sqrt({shown}), with the sqrt of kmref.arithmetic"
    else:
        advice = f"a field such as c: float = kmref.parameter({abs(value)}, fixed=True)"
    return FormulaError(
        f"it computes only with integers, exact numbers such as 0.5, and its own arguments, and "
        f"{value} is already rounded: write {advice}"
    )
