"""The Matérn correlation M(s) = 2 (s/2)^ν K_ν(s) / Γ(ν), which falls from M(0) = 1 to 0."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from flint import arb
from numpy.polynomial import Polynomial
from scipy import special

from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.primitive import Form, Parametric, R, Unary, function, implemented_by
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF

_LARGE_ORDER = 20
_DEBYE_TERMS = 16


def _float64(s: F64, nu: F64 | float) -> F64:
    order = float(nu)
    value = _large_order(s, order) if order >= _LARGE_ORDER else _small_order(s, order)
    return np.where((s < 0) | (order <= 0), np.nan, value)


def _small_order(s: F64, nu: float) -> F64:
    # Past 1,000 the value is below the smallest double, and K_ν is not needed.
    s = np.minimum(s, 1000.0)
    decay = np.exp(-s / 2)
    value = 2 / math.gamma(nu) * (s / 2) ** nu * special.kve(nu, s) * decay * decay
    # Near 0, K_ν overflows while M is 1 to the last bit: 1 − M goes as s^min(2ν, 2).
    return np.where(s <= 1e-12 ** (1 / min(nu, 1)), 1.0, value)


def _large_order(s: F64, nu: float) -> F64:
    """Debye's expansion of K_ν(νt), divided by its limit at 0, so that nothing large is formed."""
    t = np.minimum(s / nu, 1e6)
    root = np.sqrt(1 + t * t)
    excess = t * t / (1 + root)  # root − 1, without the cancellation
    series = _debye_series(nu)
    decay = np.exp(nu * (np.log1p(excess / 2) - excess))
    value: F64 = decay / np.sqrt(root) * (np.polyval(series, 1 / root) / np.polyval(series, 1.0))
    return value


@functools.lru_cache(maxsize=64)
def _debye_series(nu: float) -> F64:
    """The coefficients of Σ (−1)ᵏ uₖ(p)/νᵏ, highest power first (DLMF 10.41.9)."""
    p = Polynomial([0.0, 1.0])
    term = series = Polynomial([1.0])
    for _ in range(_DEBYE_TERMS):
        term = (p**2 * (1 - p**2) * term.deriv() / 2 + ((1 - 5 * p**2) * term).integ() / 8) / -nu
        series = series + term
    return np.asarray(series.trim(1e-20).coef[::-1], dtype=np.float64)


def _ball(s: arb, nu: arb) -> arb:
    return arb(1) if s.is_zero() else 2 * (s / 2) ** nu * s.bessel_k(nu) / nu.gamma()


def _slope(y: F64, s: F64, nu: F64) -> F64:
    """dM/ds = −2 (s/2)^ν K_{ν−1}(s) / Γ(ν). At s = 0 it multiplies a derivative of 0."""
    order = float(nu)
    if order > 1:
        return -s / (2 * (order - 1)) * _float64(s, order - 1)
    slope = -2 / math.gamma(order) * (s / 2) ** order * special.kv(1 - order, s)
    return np.where(s == 0, 0.0, slope)


def _roundoff(rounding: Rounding, y: F64, s: F64, nu: F64) -> F64:
    """Calibrated: library Bessel functions lose up to some hundreds of ulps near s = 2."""
    error: F64 = ((8 + 2 * np.abs(s)) * rounding.u + 1024 * rounding.u_sum) * y
    if rounding.tier is Tier.FORWARD:
        return error
    # Sound code adds logarithms to avoid overflow, and each rounds at its own size.
    log_s = np.log(np.maximum(np.abs(s), rounding.tiny))
    error += 4 * rounding.u * (nu * np.abs(log_s) + abs(math.lgamma(nu))) * y
    return error + _flushed(rounding, y, log_s, float(nu))


def _flushed(rounding: Rounding, y: F64, log_s: F64, nu: float) -> F64:
    """K_ν underflows before its product with (s/2)^ν does: SciPy's from about 1e-304."""
    factor = 2 * np.exp(nu * (log_s - math.log(2)) - math.lgamma(nu))
    return np.asarray(np.minimum(y, max(rounding.tiny, 1e-303) * factor))


def half_integer(nu: float) -> Callable[[Unary], Unary]:
    """Let the closed form of M for this ν be computed from K_ν and logarithms too. Calibrated.

    K_ν is elementary here, and libraries have it to a few ulps. At s = 0, where it is infinite,
    double-precision code may take any tiny s instead.
    """

    def allowing(closed_form: Any) -> Any:
        steps = closed_form.versions[Bounded]

        def on_bounded(s: Bounded) -> Bounded:
            M, rounding, size = steps(s), s.rounding, np.abs(s.value)
            if rounding.tier is Tier.FORWARD:
                return cast(Bounded, M)
            log_s, y = np.log(np.maximum(size, rounding.tiny)), np.abs(M.value)
            logarithms = (4 + size + 1.5 * nu * np.abs(log_s)) * rounding.u_sum
            relative = 32 * UNIT_ROUNDOFF + np.where(size, logarithms, 512 * UNIT_ROUNDOFF)
            error = M.error + relative * y + _flushed(rounding, y, log_s, nu)
            return Bounded(M.value, error, rounding, M.origin)

        closed_form.versions[Bounded] = on_bounded
        return closed_form

    return allowing


def _slope_by_order(y: F64, s: F64, nu: F64) -> F64:
    """It has no closed form. NaN asks for it in balls, which happens only if ν is left free."""
    return np.where(s == 0, 0.0, np.nan)


@implemented_by(
    function(
        Form("bessel_correlation(s, order)", roundings=8),
        _float64,
        _ball,
        (_slope, _slope_by_order),
        _roundoff,
        least=0.0,
    )
)
def bessel_correlation(s: R, order: R | float, /) -> R:
    """The Matérn correlation, which falls from 1 at s = 0 towards 0.

        2 (s/2)^ν K_ν(s) / Γ(ν)

    Args:
        s: A scaled distance, 0 or more.
        order: ν > 0, one number that cannot depend on the points. A derivative by it is slow.

    Example:
        >>> kmref.arithmetic.bessel_correlation(np.array([1.0, 2.0]), 0.5)  # exp(−s)
        array([0.3679, 0.1353])
    """


def _exact_slope(s: F64, nu: F64) -> F64:
    """Up to ν = 1/2 there is a kink at 0."""
    return np.where((s == 0) & (nu <= 0.5), np.nan, _slope(s, s, nu))


def _curvature(s: F64, nu: F64) -> F64:
    """d²M/ds², by Bessel's equation, or from lower orders where its terms would cancel."""
    order = float(nu)
    rate = _float64(s, order - 1) / (2 * (order - 1)) if order > 1 else -_slope(s, s, nu) / s
    if order > 3:
        return s * _float64(s, order - 2) * s / (4 * (order - 1) * (order - 2)) - rate
    return _float64(s, order) - (2 * order - 1) * rate


def _ball_slope(s: arb, nu: arb) -> arb:
    if s.is_zero():
        return arb(0) if nu > 0.5 else arb.nan()
    return -2 * (s / 2) ** nu * s.bessel_k(nu - 1) / nu.gamma()


def _ball_curvature(s: arb, nu: arb) -> arb:
    if s.is_zero():
        return -1 / (2 * (nu - 1)) if nu > 1 else arb.nan()
    return _ball(s, nu) + (2 * nu - 1) * _ball_slope(s, nu) / s


def _curvature_roundoff(rounding: Rounding, y: F64, s: F64, nu: F64) -> F64:
    rate = np.where(s > 0, np.abs(_slope(y, s, nu)) / s, 0.0)
    return _roundoff(rounding, np.abs(y) + rate, s, nu)


# dM/ds and d²M/ds², for derivatives by the points. No parameter's gradient passes through them.
bessel_slope: Parametric = function(
    Form("bessel_slope(s, order)"),
    _exact_slope,
    _ball_slope,
    (),
    lambda rounding, y, s, nu: _roundoff(rounding, np.abs(y), s, nu),
    least=0.0,
)
bessel_curvature: Parametric = function(
    Form("bessel_curvature(s, order)"),
    _curvature,
    _ball_curvature,
    (),
    _curvature_roundoff,
    least=0.0,
)
