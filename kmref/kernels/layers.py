"""The covariance Σ and the tangent kernel Θ of an infinitely wide network, layer by layer.

    Σ¹ = Θ¹ = w x·z/d + b        Σ' = w E[φ(u)φ(v)] + b        Θ' = Σ' + Θ w E[φ'(u)φ'(v)]

where (u, v) is normal with covariance Σ. A cosine near ±1 has lost half the digits of its angle,
and Θ depends on that angle. So each recursion carries what keeps two points apart.
"""

from typing import TypeAlias

from kmref.arithmetic import R, columns, dot, sqdist, sqrt
from kmref.arithmetic.angles import atan2, bulge, over_pi, rectified, sqsin, turns
from kmref.arithmetic.careful import cancelling, either, geometric_mean, quotient, root_difference
from kmref.arithmetic.rounding import Tier

# What a layer hands on for one pair: two sizes, two measures of how far apart they are, Σ and Θ.
Pair: TypeAlias = tuple[R, R, R, R, R, R]


def layers(x: R, z: R, depth: int, activation: str, w: R, b: R) -> tuple[R, R]:
    """Σ and Θ after so many hidden layers."""
    d, given = columns(x), measured(x, z, activation)
    if activation == "erf":
        pair = erf_input(given, w / d, b)
        for _ in range(depth):
            pair = erf_layer(pair, w, b)
        return pair[4:]
    pair = relu_input(given, w, d * b)  # all is d times too large, until the last line
    for _ in range(depth):
        pair = relu_layer(pair, w, d * b) if depth > 1 else _only_relu_layer(pair, w, d * b)
    return pair[4] / d, pair[5] / d


def measured(x: R, z: R, activation: str) -> Pair[R]:
    """All that is read from the points. Only erf needs the two distances."""
    xz = dot(x, z)
    near, far = (sqdist(x, z, 1), sqdist(x, -z, 1)) if activation == "erf" else (xz, xz)
    return dot(x, x), dot(z, z), xz, sqsin(x, z), near, far


def relu_input(given: Pair[R], w: R, b: R) -> Pair[R]:
    """It carries the gaps 1 − cos θ and 1 + cos θ. Their product sin²θ gives the smaller one."""
    xx, zz, xz, square_sine, _, _ = given
    cosine = quotient(xz, geometric_mean(xx, zz))
    larger = 1 + abs(cosine)
    smaller = square_sine / larger
    gap, cogap = either(cosine, smaller, larger), either(cosine, larger, smaller)
    xx, zz = w * xx, w * zz
    length = geometric_mean(xx, zz)
    norms, apart = _biased(xx, zz, length, b)
    gap = quotient(length * gap + apart, norms)
    cogap = quotient(length * cogap + apart + 2 * b, norms)
    return xx, zz, gap, cogap, norms * (1 - gap), norms * (1 - gap)


def relu_layer(pair: Pair[R], w: R, b: R) -> Pair[R]:
    """From E[φφ] = ‖u‖‖v‖(sin θ + (π − θ) cos θ)/2π and E[φ'φ'] = (π − θ)/2π."""
    gap, cogap = cancelling(pair[2], 1), cancelling(pair[3], 1)
    angle = turns(gap, cogap)
    gap = rectified(gap, cogap, angle)
    return _after_relu(pair, gap, 1 - gap, 1 - angle, w, b)


def _only_relu_layer(pair: Pair[R], w: R, b: R) -> Pair[R]:
    """Opposite points give nearly 0, and no later layer covers that."""
    active = turns(cancelling(pair[3], 1), cancelling(pair[2], 1))
    return _after_relu(pair, 1 - bulge(active), bulge(active), active, w, b)


def _after_relu(pair: Pair[R], gap: R, cosine: R, active: R, w: R, b: R) -> Pair[R]:
    xx, zz = w / 2 * (pair[0] + b), w / 2 * (pair[1] + b)
    length = geometric_mean(xx, zz)
    sigma = length * cancelling(cosine, 1, Tier.BACKWARD) + b
    theta = sigma + w / 2 * pair[5] * cancelling(active, 1, Tier.BACKWARD)
    norms, apart = _biased(xx, zz, length, b)
    gap = quotient(length * gap + apart, norms)
    return xx, zz, gap, 2 - gap, sigma, theta


def _biased(xx: R, zz: R, length: R, b: R) -> tuple[R, R]:
    """N = √((xx + b)(zz + b)), and N − `length` − b: a bias parts points of unequal norm."""
    norms = geometric_mean(xx + b, zz + b)
    return norms, quotient(b, norms + length + b) * root_difference(xx, zz) ** 2


def erf_input(given: Pair[R], first: R, b: R) -> Pair[R]:
    """With a large w, nearby points part exponentially with depth.

    So `area` = det Σ and `excess` = |Σ₁₁ − Σ₂₂| are carried, rather than found by subtraction.
    """
    xx, zz, sigma = first * given[0], first * given[1], first * given[2]
    area, apart = xx * zz * given[3], first * given[4]
    excess = sqrt(abs(apart * first * given[5] - 4 * area))
    return xx + b, zz + b, area + b * apart, excess, sigma + b, sigma + b


def erf_layer(pair: Pair[R], w: R, b: R) -> Pair[R]:
    """From E[φφ] = (2/π) atan(2Σ₁₂/√D) and E[φ'φ'] = (4/π)/√D, for D = det(I + 2Σ)."""
    xx, zz, area, excess, sigma, theta = pair
    A, B, root, gain = _root(xx, xx, 0), _root(zz, zz, 0), _root(xx, zz, area), over_pi(2 * w)
    alpha, beta, gamma = atan2(2 * xx, A), atan2(2 * zz, B), atan2(2 * sigma, root)
    # Let μ, δ = (α ± β)/2 and M = (1 + 2xx)(1 + 2zz). Then nothing cancels in
    # sin(μ − γ) sin(μ + γ) = sin²δ + 4 area/M. Below, μ and γ have sides scaled by √M.
    difference, height = 4 * excess / (A + B), 2 * abs(sigma)  # A − B, and |sin γ|
    cos_mu, sin_mu = (A + B) / 2, 2 * (xx + zz + 4 * xx * zz) / (A * B + 1)
    sine = quotient(difference**2 / 4 + 4 * area, sin_mu * root + cos_mu * height)
    cosine = (cos_mu * root + sin_mu * height) / ((1 + 2 * xx) * (1 + 2 * zz))
    smaller = atan2(sine, cosine)  # μ − |γ|
    larger, delta = (alpha + beta) / 2 + abs(gamma), atan2(difference, A * B + 1)
    apart = 2 * gain * either(sigma, smaller, larger)
    area, sigma = gain**2 * (smaller * larger - delta**2) + b * apart, gain * gamma + b
    theta = sigma + 2 * gain * theta / root
    return gain * alpha + b, gain * beta + b, area, 2 * gain * delta, sigma, theta


def _root(xx: R, zz: R, area: R | int) -> R:
    """√D, which the textbook finds from (1 + 2Σ₁₁)(1 + 2Σ₂₂) − 4Σ₁₂²."""
    return sqrt(cancelling(1 + 2 * xx + 2 * zz + 4 * area, (1 + 2 * xx) * (1 + 2 * zz)))
