"""The covariance Σ and the tangent kernel Θ of an infinitely wide network, layer by layer.

    Σ¹ = Θ¹ = w x·z/d + b        Σ' = w E[φ(u)φ(v)] + b        Θ' = Σ' + Θ w E[φ'(u)φ'(v)]

where (u, v) is normal with covariance Σ. A cosine near ±1 has lost half the digits of its angle,
and Θ depends on that angle. So each recursion carries what keeps two points apart.
"""

from kmref.arithmetic import R, columns, dot, sqdist, sqrt
from kmref.arithmetic.angles import atan2, bulge, over_pi, rectified, sqsin, turns
from kmref.arithmetic.careful import cancelling, either, geometric_mean, quotient, root_difference
from kmref.arithmetic.rounding import Tier


def relu_layers(x: R, z: R, depth: int, w: R, b: R) -> tuple[R, R]:
    """Σ and Θ, from E[φφ] = ‖u‖‖v‖(sin θ + (π − θ) cos θ)/2π and E[φ'φ'] = (π − θ)/2π."""
    d = columns(x)
    xx, zz, b = dot(x, x), dot(z, z), d * b  # all is d times too large, until the last line
    gap, cogap = _gaps(x, z, geometric_mean(xx, zz))
    xx, zz = w * xx, w * zz
    length = geometric_mean(xx, zz)
    norms, apart = _biased(xx, zz, length, b)
    gap, cogap = (
        quotient(length * gap + apart, norms),
        quotient(length * cogap + apart + 2 * b, norms),
    )
    sigma = theta = norms * (1 - gap)
    for layer in range(depth):
        gap, cogap = cancelling(gap, 1), cancelling(cogap, 1)
        if depth == 1:  # opposite points give nearly 0, and no later layer covers that
            active = turns(cogap, gap)
            cosine = bulge(active)
        else:
            angle = turns(gap, cogap)
            gap = rectified(gap, cogap, angle)
            active, cosine = 1 - angle, 1 - gap
        xx, zz = w / 2 * (xx + b), w / 2 * (zz + b)
        length = geometric_mean(xx, zz)
        sigma = length * cancelling(cosine, 1, Tier.BACKWARD) + b
        theta = sigma + w / 2 * theta * cancelling(active, 1, Tier.BACKWARD)
        if layer < depth - 1:
            norms, apart = _biased(xx, zz, length, b)
            gap = quotient(length * gap + apart, norms)
            cogap = 2 - gap
    return sigma / d, theta / d


def _gaps(x: R, z: R, norms: R) -> tuple[R, R]:
    """1 − cos θ and 1 + cos θ. Their product is sin²θ, which gives the smaller from the larger."""
    cosine = quotient(dot(x, z), norms)
    larger = 1 + abs(cosine)
    smaller = sqsin(x, z) / larger
    return either(cosine, smaller, larger), either(cosine, larger, smaller)


def _biased(xx: R, zz: R, length: R, b: R) -> tuple[R, R]:
    """N = √((xx + b)(zz + b)), and N − `length` − b: a bias parts points of unequal norm."""
    norms = geometric_mean(xx + b, zz + b)
    return norms, quotient(b, norms + length + b) * root_difference(xx, zz) ** 2


def erf_layers(x: R, z: R, depth: int, w: R, b: R) -> tuple[R, R]:
    """Σ and Θ, from E[φφ] = (2/π) atan(2Σ₁₂/√D) and E[φ'φ'] = (4/π)/√D, for D = det(I + 2Σ).

    With a large w, nearby points part exponentially with depth. So `area` = det Σ and
    `excess` = |Σ₁₁ − Σ₂₂| are carried along, rather than found by subtraction.
    """
    first = w / columns(x)
    xx, zz, sigma = first * dot(x, x), first * dot(z, z), first * dot(x, z)
    area, apart = xx * zz * sqsin(x, z), first * sqdist(x, z, 1)
    excess = sqrt(abs(apart * first * sqdist(x, -z, 1) - 4 * area))
    xx, zz, sigma, area = xx + b, zz + b, sigma + b, area + b * apart
    theta, gain = sigma, over_pi(2 * w)
    for layer in range(depth):
        A, B, root = _root(xx, xx, 0), _root(zz, zz, 0), _root(xx, zz, area)
        alpha, beta, gamma = atan2(2 * xx, A), atan2(2 * zz, B), atan2(2 * sigma, root)
        if layer < depth - 1:
            # Let μ, δ = (α ± β)/2 and M = (1 + 2xx)(1 + 2zz). Then nothing cancels in
            # sin(μ − γ) sin(μ + γ) = sin²δ + 4 area/M. Below, μ and γ have sides scaled by √M.
            difference, height = 4 * excess / (A + B), 2 * abs(sigma)  # A − B, and |sin γ|
            cos_mu, sin_mu = (A + B) / 2, 2 * (xx + zz + 4 * xx * zz) / (A * B + 1)
            sine = quotient(difference**2 / 4 + 4 * area, sin_mu * root + cos_mu * height)
            cosine = (cos_mu * root + sin_mu * height) / ((1 + 2 * xx) * (1 + 2 * zz))
            smaller = atan2(sine, cosine)  # μ − |γ|
            larger, delta = (alpha + beta) / 2 + abs(gamma), atan2(difference, A * B + 1)
            apart = 2 * gain * either(sigma, smaller, larger)
            area, excess = gain**2 * (smaller * larger - delta**2) + b * apart, 2 * gain * delta
        xx, zz, sigma = gain * alpha + b, gain * beta + b, gain * gamma + b
        theta = sigma + 2 * gain * theta / root
    return sigma, theta


def _root(xx: R, zz: R, area: R | int) -> R:
    """√D, which the textbook finds from (1 + 2Σ₁₁)(1 + 2Σ₂₂) − 4Σ₁₂²."""
    return sqrt(cancelling(1 + 2 * xx + 2 * zz + 4 * area, (1 + 2 * xx) * (1 + 2 * zz)))
