"""The primitives that formulas are written in. One formula then serves four arithmetics.

| Type      | It carries                             | It gives                |
|-----------|----------------------------------------|-------------------------|
| `F64`     | a float64 array                        | the fast value          |
| `Ball`    | a rigorous enclosure                   | the certified value     |
| `Dual`    | derivatives by the log parameters      | the gradient            |
| `Bounded` | the error that rounding could explain  | the checker's allowance |

A formula takes one point `x` and one point `z`, and combines values with `+ - * / **`,
exact constants and these primitives. It is called with `Symbol`s, which record its steps and
refuse anything else. Each arithmetic then runs those steps.
"""

from kmref.arithmetic.advice import FormulaError
from kmref.arithmetic.angles import arccos
from kmref.arithmetic.ball import Ball
from kmref.arithmetic.bessel import bessel_correlation
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.branches import maximum, minimum, where
from kmref.arithmetic.coordinates import product
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.functions import cos, exp, log, log1p, pi, pow1p, sin, sqrt, tanh
from kmref.arithmetic.geometry import columns, cosine, dist, dot, l1dist, normalize, sqdist, sqsine
from kmref.arithmetic.number import power
from kmref.arithmetic.primitive import R, total
from kmref.runtime.arrays import F64

__all__ = [
    "F64",
    "Ball",
    "Bounded",
    "Dual",
    "FormulaError",
    "R",
    "arccos",
    "bessel_correlation",
    "columns",
    "cos",
    "cosine",
    "dist",
    "dot",
    "exp",
    "l1dist",
    "log",
    "log1p",
    "maximum",
    "minimum",
    "normalize",
    "pi",
    "pow1p",
    "power",
    "product",
    "sin",
    "sqdist",
    "sqrt",
    "sqsine",
    "tanh",
    "total",
    "where",
]
