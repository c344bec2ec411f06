"""The mean of the logistic function under a normal distribution.

Expand 1/(1 + t) in t = e^−|x| on each side of 0. Then the mean is Σ (−1)ʲcⱼ, where

    cⱼ = E[e^−jx; x > 0] + E[e^(j+1)x; x < 0]

are closed forms in erfc, and are the moments of a positive measure on [0, 1]. For such a series,
the N weighted terms of Cohen, Rodriguez Villegas and Zagier (2000) leave a relative error under
2/5.8ᴺ. So the same sum is fast in float64 and proved in balls, at any mean and variance.
"""

import functools
import math

import numpy as np
from flint import arb, ctx
from scipy import special

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.nudged import Nudged
from kmref.kernels import tiles
from kmref.linalg.matrices import M

_BITS_OF_A_TERM = 2.54


def mean_logistic(mean: M, variance: M) -> M:
    """∫ N(x | mean, variance)/(1 + e⁻ˣ) dx, for each entry of two vectors."""
    if isinstance(mean, Ball):
        return mean.map(_in_balls, variance)
    if isinstance(mean, Nudged):
        return mean.nudges.rounded(mean_logistic(mean.value, variance.value), 16)
    # The smaller of p and 1 − p is found to its last digits, and the other from it.
    small = np.empty(len(mean))
    for rows in tiles.spans(len(mean), 2048):
        small[rows] = _in_float64(-np.abs(mean[rows]), variance[rows])
    return np.where(mean == 0, 0.5, np.where(mean > 0, 1 - small, small))


@functools.cache
def _weights(bits: int) -> tuple[list[int], int]:
    """Whole numbers, and their divisor T_N(3). One over that bounds the relative error."""
    N = math.ceil((bits + 1) / _BITS_OF_A_TERM)
    chebyshev = [N * math.comb(N + j, 2 * j) * 4**j // (N + j) for j in range(N + 1)]
    return [(-1) ** j * sum(chebyshev[j + 1 :]) for j in range(N)], sum(chebyshev)


@np.errstate(all="ignore")
def _in_float64(mean: F64, variance: F64) -> F64:
    weights, divisor = _weights(54)
    j, width = np.arange(len(weights), dtype=np.float64)[:, None], np.sqrt(2 * variance)
    bell = np.exp(-np.square(mean / width))

    def below_zero(j: F64, mean: F64) -> F64:
        """E[eʲˣ; x < 0] = ½ exp(j·mean + j²·variance/2) erfc(h), in a form that cannot overflow."""
        h = mean / width + j * width / 2
        tail = bell * special.erfcx(np.abs(h)) / 2
        return np.asarray(np.where(h < 0, np.exp(j * (mean + j * variance / 2)) - tail, tail))

    moments = below_zero(j, -mean) + below_zero(j + 1, mean)
    series = np.minimum(np.array([weight / divisor for weight in weights]) @ moments, 0.5)
    return np.where(variance == 0, special.expit(mean), series)


def _in_balls(mean: arb, variance: arb) -> arb:
    if not variance > arb(2) ** -ctx.prec:  # the logistic bends by less than 1
        return 1 / (1 + (-mean).exp()) * arb(0, variance.abs_upper()).exp()
    (weights, divisor), width = _weights(min(ctx.prec, 1280)), (2 * variance).sqrt()

    def below_zero(j: int, mean: arb) -> arb:
        if (h := mean / width + j * width / 2) > 1000:  # Arb's erfc would give only a bound
            bell = (-mean * mean / (2 * variance)).exp()
            return bell * (h * h).hypgeom_u(0.5, 0.5) / (2 * arb.pi().sqrt())
        return (j * (mean + j * variance / 2)).exp() * h.erfc() / 2

    terms = (w * (below_zero(j, -mean) + below_zero(j + 1, mean)) for j, w in enumerate(weights))
    return sum(terms, arb(0)) / divisor * arb(1, arb(2) / divisor)
