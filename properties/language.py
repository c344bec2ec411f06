"""Formulas as a user writes them, in a language `f` that is `kmref.arithmetic` or else mpmath."""

import functools
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from mpmath import mp

from kmref import RBF, Kernel, arithmetic

ELEMENTARY = "exp", "log", "log1p", "sqrt", "sin", "cos", "tanh"
MPMATH = SimpleNamespace(
    **{name: np.frompyfunc(getattr(mp, name), 1, 1) for name in ELEMENTARY},
    arccos=mp.acos,
    pi=mp.pi,
    pow1p=lambda t, a: (1 + t) ** a,
    minimum=np.minimum,
    maximum=np.maximum,
    where=lambda condition, a, b: np.where(condition, a, b)[()],
    total=mp.fsum,
    product=mp.fprod,
    columns=len,
    dot=mp.fdot,
    cosine=lambda x, z: mp.fdot(x, z) / mp.norm(x) / mp.norm(z),
    sqdist=lambda x, z, length: mp.fsum(((x - z) / length) ** 2),
    dist=lambda x, z, length: mp.norm((x - z) / length),
    l1dist=lambda x, z, length: mp.norm((x - z) / length, 1),
    sqsine=lambda x, z, length, p: mp.fsum((mp.sinpi(t / p) / length) ** 2 for t in x - z),
    bessel_correlation=lambda s, nu: 2 * (s / 2) ** nu * mp.besselk(nu, s) / mp.gamma(nu),
    rbf=lambda x, z: mp.exp(-mp.fsum((x - z) ** 2) / 2),
)


def gibbs(f, x, z, a):
    s, t = 1 + a * x**2, 1 + a * z**2
    return f.product(f.sqrt(2 * s * t / (s**2 + t**2))) * f.exp(-f.total((x - z) ** 2 / (s * t)))


def change_point(f, x, z, a):
    s, t = f.tanh(x[..., 0] / a), f.tanh(z[..., 0] / a)
    return (1 - s) * (1 - t) * f.rbf(x, z) + (1 + s) * (1 + t) * f.dot(x, z)


def in_pieces(f, x, z, a):
    gap = abs(x - z)
    middle = f.where((gap > a / 4) & ~(gap >= a), a * gap, f.maximum(x * z, -a))
    return f.total(f.where((gap < a / 8) | (2 * a <= gap), a / (1 + gap), middle))


def integrated(f, x, z, a):
    """The integral of an Ornstein–Uhlenbeck process, whose terms cancel near the origin."""
    s, t, r = f.total(abs(x)), f.total(abs(z)), f.l1dist(x, z, 1)
    return a * (s + t - r) + a**2 * (f.exp(-s / a) + f.exp(-t / a) - f.exp(-r / a) - 1)


# Each is a symmetric function of x and z with one parameter. Not all are definite.
FORMULAS = {
    "cauchy": lambda f, x, z, a: 1 / (1 + f.sqdist(x, z, a)),
    "expanded": lambda f, x, z, a: f.exp((2 * f.dot(x, z) - f.dot(x, x) - f.dot(z, z)) / a**2),
    "scaled first": lambda f, x, z, a: f.exp(-f.sqdist(x / a, z / a, 1)),
    "difference": lambda f, x, z, a: f.exp(-f.dist(x, z, a)) - f.exp(-f.dist(x, z, a / 2)),
    "one less": lambda f, x, z, a: a * (1 - f.rbf(x, z)),
    "logarithm": lambda f, x, z, a: f.log(1 + f.sqdist(x, z, a)) - f.log1p(f.l1dist(x, z, a)),
    "powers": lambda f, x, z, a: f.pow1p(f.sqdist(x, z, 1), -a) * (1 + f.dist(x, z, 1)) ** a,
    "root": lambda f, x, z, a: (a + f.sqdist(x, z, 1)) ** -1.5 + 2 ** -f.sqdist(x, z, a),
    "hole": lambda f, x, z, a: f.cos(f.pi * f.dist(x, z, a)) * f.exp(-f.l1dist(x, z, 3)),
    "sines": lambda f, x, z, a: f.total(f.sin(a * x) * f.sin(a * z)) / f.columns(x),
    "seasons": lambda f, x, z, a: f.exp(-f.sqsine(x, z, a, 2 * a + 1)),
    "great circle": lambda f, x, z, a: f.exp(-f.arccos(f.cosine(x, z)) / a),
    "overlap": lambda f, x, z, a: f.product(f.minimum(x * x + a, z * z + a)),
    "some columns": lambda f, x, z, a: f.rbf(a * x[..., :1], a * z[..., :1]) + f.dot(x, z) ** 3,
    "bessel": lambda f, x, z, a: f.bessel_correlation(f.dist(x, z, a), f.sqrt(2)),
    "alike": lambda f, x, z, a: f.total(
        f.where(x[..., :2] == z[..., :2], a, a * x[..., 0] * z[..., 0])
    ),
    "signs": lambda f, x, z, a: -a * f.sqdist(x, z, 1) + f.sqdist(x, z, 1) * (a + 2.0**-30),
    "less a kernel": lambda f, x, z, a: a * f.rbf(x, z) + -a * f.rbf(x, z) ** 2,
    "gibbs": gibbs,
    "change point": change_point,
    "in pieces": in_pieces,
    "integrated": integrated,
}


@functools.cache
def kernel_class(name):
    """Call it with the parameter a."""

    @dataclass(frozen=True)
    class Own(Kernel):
        a: float
        rbf: Kernel

        @staticmethod
        def formula(x, z, a, rbf):
            return FORMULAS[name](SimpleNamespace(**vars(arithmetic), rbf=rbf), x, z, a)

    return functools.partial(Own, rbf=RBF())


def value(name, x, z, a):
    """The formula at mpmath's current precision."""
    x, z = (np.array([mp.mpf(t) for t in point]) for point in (x, z))
    return FORMULAS[name](MPMATH, x, z, mp.mpf(a))
