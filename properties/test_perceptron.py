"""The perceptron adds y·k(x, ·) to f at each point with y·f(x) ≤ 0."""

import numpy as np
from hypothesis import assume, given

from kmref import fit_perceptron
from kmref.strategies import GENTLE, kernels_with_points


@given(kernels_with_points(regime=GENTLE, min_rows=2))
def test_a_margin_limits_the_number_of_mistakes(sample):
    """If a unit w has the margin γ and k(x, x) ≤ R², there are at most R²/γ² (Novikoff)."""
    k, X = sample
    K = k(X)
    f = K[0] - K[1]  # that of w = φ(x₀) − φ(x₁), which labels the points that it is sure of
    assume(min(f[0], -f[1]) > 1e-3 * K.max())
    sure = abs(f) >= min(f[0], -f[1]) / 2
    margin = abs(f[sure]).min() / np.sqrt(f[0] - f[1])
    fit = fit_perceptron(k, X[sure], np.sign(f[sure]), epochs=60)
    assert sum(fit.mistakes) <= K.diagonal()[sure].max() / margin**2 * (1 + 1e-9)
