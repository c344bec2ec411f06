"""Each kernel's formula again, in mpmath and from the book. It shares no code with kmref."""

import math

from mpmath import mp, mpf

import kmref
from kmref import kernels


def dot(x, z):
    return mp.fsum(a * b for a, b in zip(x, z, strict=True))


def lengths(k, x):
    return k.lengthscale if isinstance(k.lengthscale, tuple) else [k.lengthscale] * len(x)


def differences(k, x, z):
    return [(a - b) / length for a, b, length in zip(x, z, lengths(k, x), strict=True)]


@mp.workdps(45)
def matern(nu, r):
    """The mean of exp(−νr²/2G) over G ~ Gamma(ν), to 30 digits: the trapezoid rule in log G.

    mpmath's own Bessel function can take minutes at a whole order.
    """
    c = nu * r**2 / 2
    if c == 0 or c > 1e12:
        return mpf(c == 0)
    peak = (nu + mp.sqrt(nu**2 + 4 * c)) / 2
    step, total = 1 / (8 + 3 * mp.sqrt(peak)), mpf(0)
    for direction, t in ((1, mp.log(peak)), (-1, mp.log(peak) - step)):
        while (term := mp.exp(nu * t - (G := mp.exp(t)) - c / G)) > total * 1e-35:
            total, t = total + term, t + direction * step
    return step * total / mp.gamma(nu)


def wendland(j, q, r):
    """By definition, not from the table: ∫ t(1 − t)ʲ(t² − r²)^(q−1) dt from r to 1, scaled."""

    def integral(r):
        # With t = r + (1 − r)s, it is a sum of beta integrals.
        def moment(n):
            return mp.mpf(math.factorial(n)) / math.prod(range(j + 1, j + n + 2))

        w, terms = 1 - r, enumerate(math.comb(q - 1, i) for i in range(q))
        return w ** (j + q) * mp.fsum(
            c * w**i * (2 * r) ** (q - 1 - i) * (r * moment(q - 1 + i) + w * moment(q + i))
            for i, c in terms
        )

    if r >= 1:
        return mpf(0)
    return integral(r) / integral(mpf(0)) if q else (1 - r) ** j


def arc_cosine(q, x, z):
    norms = mp.sqrt(dot(x, x) * dot(z, z))
    cos = max(min(dot(x, z) / norms, 1), -1) if norms else mpf(0)
    sin, rest = mp.sqrt(1 - cos**2), mp.acos(-cos)
    return norms**q * (rest, sin + rest * cos, 3 * sin * cos + rest * (1 + 2 * cos**2))[q] / mp.pi


def expectations(activation, a, b, c):
    """E[φ(u)φ(v)] and E[φ'(u)φ'(v)] for variances a and b and covariance c."""
    if activation == "erf":
        scale = (1 + 2 * a) * (1 + 2 * b)
        return 2 / mp.pi * mp.asin(2 * c / mp.sqrt(scale)), 4 / mp.pi / mp.sqrt(scale - 4 * c * c)
    if a * b == 0:
        return 0, 0
    rest = mp.acos(max(min(-c / mp.sqrt(a * b), 1), -1))
    return mp.sqrt(a * b) * (mp.sin(rest) - rest * mp.cos(rest)) / (2 * mp.pi), rest / (2 * mp.pi)


def infinite_width(k, x, z, w=None, bias=None):
    """The value of an NNGP or NTK, and the sum of the sizes of its terms."""
    w, bias = w or mpf(k.weight_variance), bias or mpf(k.bias_variance)
    a, b, c = (w * mp.fdot(p, q) / len(x) + bias for p, q in ((x, x), (z, z), (x, z)))
    theta, size = c, abs(c)
    for _ in range(k.depth):
        value, slope = expectations(k.activation, a, b, c)
        a, b = (w * expectations(k.activation, v, v, v)[0] + bias for v in (a, b))
        c = w * value + bias
        theta, size = c + w * slope * theta, abs(c) + w * slope * size
    return (theta, size) if isinstance(k, kmref.NTK) else (c, abs(c))


def value(k, x, z):
    """k(x, z) for lists of mpf, at mpmath's current precision."""
    match k:
        case kmref.Constant():
            return mpf(k.value)
        case kmref.Linear():
            return dot(x, z)
        case kmref.Polynomial():
            return (k.gamma * dot(x, z) + k.coef0) ** k.degree
        case kmref.CosineSimilarity():
            return dot(x, z) / mp.sqrt(dot(x, x) * dot(z, z))
        case kmref.ExpDot():
            return mp.exp(k.gamma * dot(x, z))
        case kmref.RBF():
            return mp.exp(-(mp.norm(differences(k, x, z)) ** 2) / 2)
        case kmref.Laplacian():
            return mp.exp(-mp.norm(differences(k, x, z), 1))
        case kmref.Matern(nu=math.inf):
            return value(kmref.RBF(k.lengthscale), x, z)
        case kmref.Matern():
            return matern(mpf(k.nu), mp.norm(differences(k, x, z)))
        case kmref.RationalQuadratic():
            return (1 + mp.norm(differences(k, x, z)) ** 2 / (2 * mpf(k.alpha))) ** -mpf(k.alpha)
        case kmref.Periodic():
            terms = zip(x, z, lengths(k, x), strict=True)
            return mp.exp(
                -2 * mp.fsum((mp.sinpi((a - b) / k.period) / s) ** 2 for a, b, s in terms)
            )
        case kmref.PoweredExponential():
            return mp.exp(-(mp.norm(differences(k, x, z)) ** mpf(k.power)))
        case kmref.PiecewisePolynomial():
            return wendland(len(x) // 2 + k.order + 1, k.order, mp.norm(differences(k, x, z)))
        case kmref.Spherical():
            r = mp.norm(differences(k, x, z))
            return 1 - 3 * r / 2 + r**3 / 2 if r < 1 else mpf(0)
        case kmref.Cosine():
            periods = k.period if isinstance(k.period, tuple) else [k.period] * len(x)
            return mp.cospi(2 * mp.fsum((a - b) / p for a, b, p in zip(x, z, periods, strict=True)))
        case kmref.Delta():
            return mpf(x == z)
        case kmref.Brownian():
            return mp.fprod(map(min, x, z))
        case kmref.ChiSquared():
            terms = ((a - b) ** 2 / (a + b) for a, b in zip(x, z, strict=True) if a + b)
            return mp.exp(-k.gamma * mp.fsum(terms))
        case kmref.Tanimoto():
            return dot(x, z) / (dot(x, x) + dot(z, z) - dot(x, z)) if any(x + z) else mpf(1)
        case kmref.ArcCosine():
            return arc_cosine(k.order, x, z)
        case kmref.Sigmoid():
            return mp.tanh(k.gamma * dot(x, z) + k.coef0)
        case kmref.Polyharmonic():
            r = mp.norm([a - b for a, b in zip(x, z, strict=True)])
            return r and (-r, r**2 * mp.log(r), r**3, -(r**4) * mp.log(r), -(r**5))[k.order - 1]
        case kmref.NNGP() | kmref.NTK():
            return infinite_width(k, x, z)[0]
        case kernels.Sum():
            return value(k.left, x, z) + value(k.right, x, z)
        case kernels.Product():
            return value(k.left, x, z) * value(k.right, x, z)
        case kernels.Scaled():
            return k.scale * value(k.kernel, x, z)
        case kernels.Power():
            return value(k.kernel, x, z) ** k.exponent
        case kernels.Normalized():
            return value(k.kernel, x, z) / mp.sqrt(value(k.kernel, x, x) * value(k.kernel, z, z))
    raise NotImplementedError(f"state the formula of {type(k).__name__} here")


def gram(k, X, Z):
    """k(X, Z) as an mpmath matrix, for arrays of points."""
    X, Z = ([[mpf(float(v)) for v in row] for row in points] for points in (X, Z))
    return mp.matrix([[value(k, x, z) for z in Z] for x in X])


def assert_correctly_rounded(doubles, truths):
    """To half a unit in the last place. Matérn's 30 digits may leave a near tie open."""
    for got, true in zip(doubles, truths, strict=True):
        assert abs(got - true) <= mpf(math.ulp(got)) / 2 * (1 + 1e-12)
