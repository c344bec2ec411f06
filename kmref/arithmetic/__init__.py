"""The functions that a kernel's formula is written in. One formula then serves four arithmetics.

    F64       a float64 array, for the fast value
    Ball      an interval that is proved to hold the true value, for the certified one
    Dual      a value with its derivatives by the log parameters, for the gradient
    Bounded   a value with the error that rounding could explain, for the checker

A formula takes one point `x` and one point `z`, and combines values with `+ - * / **`, `abs`, exact
constants such as `3`, `0.5`, `Fraction(1, 3)` and `pi`, and these functions. `R` is the type of any
such value. kmref calls the formula once with symbols, which record its steps and raise
`FormulaError` at anything else. Each arithmetic then runs those steps.

The examples call each function on float64 arrays, as kmref does. There the points x have the shape
(n, 1, d) and the points z (1, m, d), and a function of the two gives the shape (n, m).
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
from kmref.arithmetic.geometry import columns, cosine, dist, dot, l1dist, sqdist, sqsine
from kmref.arithmetic.normalizing import normalize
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
