"""The primitives that formulas are written in. One formula then serves four arithmetics.

| Type      | It carries                             | It gives                |
|-----------|----------------------------------------|-------------------------|
| `F64`     | a float64 array                        | the fast value          |
| `Ball`    | a rigorous enclosure                   | the certified value     |
| `Dual`    | derivatives by the log parameters      | the gradient            |
| `Bounded` | the error that rounding could explain  | the checker's allowance |

A formula takes points `x` and `z`, whose last axis holds the coordinates, and combines values
with `+ - * /`, integer powers and Python integers. A float literal is refused by `Ball`, since
it would have been rounded before the certificate began.
"""

from kmref.arithmetic.ball import Ball
from kmref.arithmetic.bessel import bessel_correlation
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.functions import cos, exp, log1p, pow1p, power, sin, sqrt
from kmref.arithmetic.geometry import cosine, dist, dot, l1dist, normalize, sqdist, sqsine
from kmref.arithmetic.primitive import R, total
from kmref.runtime.arrays import F64

__all__ = [
    "F64",
    "Ball",
    "Bounded",
    "Dual",
    "R",
    "bessel_correlation",
    "cos",
    "cosine",
    "dist",
    "dot",
    "exp",
    "l1dist",
    "log1p",
    "normalize",
    "pow1p",
    "power",
    "sin",
    "sqdist",
    "sqrt",
    "sqsine",
    "total",
]
