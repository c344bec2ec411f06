"""The empirical neural tangent kernel of any function: the linear kernel of its gradients."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Linear
from kmref.runtime import validation
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, frozen
from kmref.runtime.errors import PrecisionError
from kmref.runtime.foreign import format_of
from kmref.runtime.memory import require_memory
from kmref.runtime.progress import progress

Model: TypeAlias = Callable[[F64, F64], ArrayLike]

_FIRST_STEP = 2.0**-15  # times |θ|, or 1 if that is larger
_STEPS = 40
_SETTLED = 1e-9  # the relative error at which the step stops shrinking
_TOLERANCE = 1e-6  # an error over this share of the longest gradient is refused


def empirical_ntk(
    f: Model,
    theta: ArrayLike,
    X: ArrayLike,
    Z: ArrayLike | None = None,
    *,
    jacobian: Model | None = None,
) -> F64:
    """The neural tangent kernel of any model, at the parameters θ.

        K[i, j] = ∇f(θ, xᵢ)·∇f(θ, zⱼ),  with the gradients by θ

    Args:
        f: The model. `f(theta, X)` returns one number for each row of X.
        theta: θ, of shape (p,).
        X: Points, of shape (n, d).
        Z: Points, of shape (m, d). By default they are X.
        jacobian: `jacobian(theta, X)` returns the gradients, of shape (n, p). Without it they come
            from central differences, and K keeps 6 digits of its largest entry.

    Returns:
        K, of shape (n, m).

    Raises:
        PrecisionError: There is no `jacobian`, and f returns less than float64, or is so rough that
            the estimated error is over 1e-6 of the longest gradient.

    Example:
        The tangent kernel of a linear model is the linear kernel.

        >>> kmref.empirical_ntk(lambda theta, X: X @ theta, [0.5], [1.0, 2.0])
        array([[1., 2.],
               [2., 4.]])
    """
    if not callable(f) or not (jacobian is None or callable(jacobian)):
        raise TypeError("f and jacobian must be functions of (theta, X)")
    parameters = validation.real_array(theta, "theta")
    if parameters.ndim != 1 or not parameters.size:
        raise ValueError(f"theta must be a vector, not an array of shape {parameters.shape}")
    left, right = validation.point_pair(X, Z)
    require_memory(8 * len(left) * len(right), f"a {len(left):,} × {len(right):,} matrix")
    size = 8 * (len(left) + len(right)) * len(parameters)
    require_memory(size, "the Jacobian", "pass fewer rows at a time")

    def gradients(points: F64) -> F64:
        if jacobian is None:
            return _differences(f, parameters, frozen(points))
        J = np.array(validation.real_array(jacobian(parameters.copy(), points.copy()), "jacobian"))
        if J.shape != (wanted := (len(points), len(parameters))):
            raise ValueError(f"jacobian returned the shape {J.shape}, not {wanted}")
        return J

    return Linear()(gradients(left), None if right is left else gradients(right))


def _differences(f: Model, theta: F64, X: F64) -> F64:
    J, squared_error = np.empty((len(X), len(theta))), 0.0
    centre = _outputs(f, theta.copy(), X)
    with progress("central differences", len(theta)) as done:
        for p in range(len(theta)):
            J[:, p], error = _derivative(f, theta, X, p, centre)
            squared_error += error * error
            done(p + 1)
    if not squared_error <= _TOLERANCE**2 * np.vecdot(J, J).max(initial=0):
        raise PrecisionError(
            "central differences cannot find this gradient: f is too rough, too noisy or too far "
            "from 0 beside its changes; compute it in float64, or pass jacobian="
        )
    return J


def _derivative(f: Model, theta: F64, X: F64, p: int, centre: F64) -> tuple[F64, float]:
    """∂f/∂θ[p] and its estimated error. The step shrinks, past any kink, until two agree."""
    step = _FIRST_STEP * max(abs(theta[p]), 1.0)
    previous, previous_bend, _ = _central(f, theta, X, p, step, centre)
    best, least = previous, np.inf
    for _ in range(_STEPS):
        step /= 8
        slope, bend, noise = _central(f, theta, X, p, step, centre)
        # The bend shrinks with the step, or stays at a kink. It grows if both steps clear a peak.
        missed = np.maximum(bend - 2 * previous_bend - 2 * noise, 0)
        error = float((np.abs(slope - previous) + missed).max(initial=0)) + noise
        if error < least:
            best, least = slope, error
        if least <= _SETTLED * np.abs(best).max(initial=0) or not 8 * noise < least:
            break
        previous, previous_bend = slope, bend
    return best, least


def _central(
    f: Model, theta: F64, X: F64, p: int, step: float, centre: F64
) -> tuple[F64, F64, float]:
    """A central difference, how far each one-sided one is from it, and what rounding f adds."""
    up, down = theta.copy(), theta.copy()
    up[p] += step
    down[p] -= step
    width = up[p] - down[p]  # the step that was really taken
    if width == 0:
        return np.zeros(len(X)), np.zeros(len(X)), np.inf
    high, low = _outputs(f, up, X), _outputs(f, down, X)
    noise = 2 * UNIT_ROUNDOFF * float(np.abs(high).max(initial=0)) / width
    return (high - low) / width, np.abs((high - centre) + (low - centre)) / width, noise


def _outputs(f: Model, theta: F64, X: F64) -> F64:
    given = validation.numeric_array(f(theta, X), "f(theta, X)")
    if (name := format_of(given).name) != "float64":
        raise PrecisionError(f"f returns {name}; differences need float64, or pass jacobian=")
    if given.shape not in ((len(X),), (len(X), 1)):
        raise ValueError(f"f must return one number for each row, not the shape {given.shape}")
    return validation.real_array(given, "f(theta, X)").flatten()
