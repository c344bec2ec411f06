"""What to write, when a formula does something that has no one meaning in every arithmetic."""

import math
import numbers
from fractions import Fraction


class FormulaError(TypeError):
    """A formula is not written in the primitives. The message shows what to write."""


_PRIMITIVES = (
    "+ - * /, abs, whole powers, exp, sqrt, log1p, pow1p, sin, cos, "
    "dot, cosine, sqdist, dist, l1dist, sqsine and total"
)
_ADVICE = {
    "exp sqrt sin cos log1p": "{key}(t)",
    "absolute fabs": "abs(t)",
    "add subtract multiply divide negative reciprocal": "the operators + - * /",
    "square": "t ** 2",
    "power float_power": "t ** 2 for a whole power, sqrt(t), or pow1p(t - 1, a) for any other",
    "log": "log1p(t - 1), or log1p(t) for log(1 + t)",
    "expm1": "exp(t) - 1; the digits that it cancels are recovered",
    "norm vector_norm hypot": "dist(x, z, lengthscale) for ‖x − z‖/ℓ, or sqrt(dot(x, x)) for ‖x‖",
    "dot vdot inner vecdot matmul einsum tensordot outer T transpose": "dot(x, z)",
    "sum nansum cumsum": "total(v) for the sum over the coordinates, as in total(abs(x - z))",
    "mean average": "total(v) / columns(x) for the mean over the coordinates",
    "shape size ndim": "columns(x) for the number of coordinates",
    "minimum fmin min amin": "(a + b - abs(a - b)) / 2 for the smaller of two numbers",
    "maximum fmax max amax clip": "(a + b + abs(a - b)) / 2 for the larger of two numbers",
    "index": "x[..., 0] for one coordinate, or x[..., :2] for some",
    "mod remainder fmod floor": "sqsine(x, z, lengthscale, period) for a periodic kernel",
    "comparison where equal not_equal less less_equal greater greater_equal isclose allclose "
    "array_equal all any": (
        "(a + b - abs(a - b)) / 2 for a minimum. White noise is the method's noise_variance, and "
        "a formula can branch on self.name if that is an int, a str or a parameter(fixed=True)"
    ),
}
_BY_KEY = {key: advice for keys, advice in _ADVICE.items() for key in keys.split()}


def instead_of(what: str, key: str) -> FormulaError:
    advice = _BY_KEY.get(key, f"it with {_PRIMITIVES}").format(key=key)
    return FormulaError(
        f"it cannot use {what}. x and z are one point each, and the functions come from "
        f"kmref.arithmetic: write {advice}"
    )


def about_power(exponent: object) -> FormulaError:
    if isinstance(exponent, numbers.Real) and 2 * float(exponent) % 1 == 0:
        advice = f"sqrt(t) ** {2 * float(exponent):.0f} for t ** {exponent}"
    else:
        advice = "pow1p(t - 1, a) for t ** a, or annotate a whole exponent's field as int"
    return FormulaError(f"it takes whole powers only: write {advice}")


def about_constant(value: object) -> FormulaError:
    if not isinstance(value, float) or not math.isfinite(value):
        return FormulaError(
            f"it computes only with integers and its own arguments, not {value!r:.40}: "
            "make that a field, declared with kmref.parameter"
        )
    ratio, square = (Fraction(v).limit_denominator(1000) for v in (value, min(value * value, 1e9)))
    if float(ratio) == value:
        advice = f"{ratio.numerator} * t / {ratio.denominator} for {value} * t"
    elif square.denominator == 1 and math.sqrt(square) == abs(value):
        advice = f"sqrt({square}), with the sqrt of kmref.arithmetic"
    else:
        advice = f"a field such as c: float = kmref.parameter({abs(value)}, fixed=True)"
    return FormulaError(
        f"it computes only with integers, exact numbers such as 0.5, and its own arguments, and "
        f"{value} is already rounded: write {advice}"
    )
