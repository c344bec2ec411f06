"""Hard sparse GPs against the certified tier: no error is much above its estimate."""

import contextlib

import numpy as np
import pytest

from kmref import RBF, ExpDot, Linear, Matern, PrecisionError, RationalQuadratic, exact
from kmref.linalg.span import Span
from kmref.methods.sparse_gp import Problem


def hard_problem(seed, rows):
    """Crowded, repeated and gridded inducing points, repeated rows, and targets that misfit."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    n, m, d = pick(*rows), pick(1, 2, 4, 8, 12, 16, 24), pick(1, 1, 1, 2, 2, 3)
    length = 10 ** rng.uniform(-0.7, 1)
    smooth, rough = RBF(length), Matern(pick(0.5, 2.5), length)
    others = rough, RationalQuadratic(2.0, length), smooth + Linear(), ExpDot()
    k = pick(1.0, 1e6, 1e-20) * pick(smooth, smooth, smooth, *others)
    size = n + m + 5, d
    pool = pick(rng.normal(size=size), rng.uniform(-2, 2, size), rng.integers(-4, 5, size) / 2)
    X, new, Z = np.split(pool, [n, n + m])
    twice, gap = np.resize(new[: m // 2 + 1], new.shape), 10 ** rng.uniform(-12, -2)
    S = pick(
        *(X[:m], new, twice, np.linspace(-2, 2, m)[:, None] + (d > 1) * new),
        *(twice + gap * rng.normal(size=(m, d)), new * gap**0.25, np.vstack([X[:m], X[:1] + gap])),
    )
    share, wave = 10.0 ** pick(1, -1, -1, -2, -2, -4, -6, -9, -12, -15), np.sin(X.sum(axis=1))
    y = pick(wave, wave + share**0.5 * rng.normal(size=n), rng.normal(size=n), 100 + wave**9)
    top = k.diag(X).max()
    given = {"inducing": S, "noise_variance": share * top, "method": pick("vfe", "fitc")}
    return k, X, y * pick(top**0.5, 1e-30), np.vstack([X[:2], S[:1], Z[:3], 3 * Z[3:]]), given


def worst_ratio(seed, rows):
    """Of an error in float64 to its estimate, wherever that estimate could let it stand."""
    k, X, y, Z, given = hard_problem(seed, rows)
    true, problem = exact.fit_sparse_gp(k, X, y, **given), Problem.of(k, X, y, *given.values())
    span, ratios = Span(k, problem.inducing.X), [0.0]
    mean, variance = true.mean(Z), true.variance(Z)
    for way in [problem.in_float64, problem.crowded][: 1 + span.is_crowded]:
        with contextlib.suppress(PrecisionError):
            p = (errors := way(span)).p
            found = np.r_[p.objective(), p.mean(Z), p.variance(Z)]
            error = abs(found - np.r_[true.objective, mean, variance])
            sizes = np.r_[
                max(abs(true.objective), 1), np.maximum(abs(mean), errors.scale), variance
            ]
            estimate = np.r_[errors.of_objective(), *errors.measured(Z)]
            counted = (error > 1e-11 * sizes) & (estimate < sizes / 4)
            ratios += (error[counted] / estimate[counted]).tolist()
    return max(ratios)


@pytest.mark.parametrize(
    ("seeds", "rows"),
    [
        (range(30), (1, 3, 10, 30)),
        pytest.param(range(30, 630), (1, 3, 10, 30, 60, 120), marks=pytest.mark.calibration),
        pytest.param(range(630, 654), (4000,), marks=pytest.mark.calibration),
    ],
)
def test_no_error_is_twice_its_estimate(seeds, rows):
    worst, seed = max((worst_ratio(seed, rows), seed) for seed in seeds)
    print(f"the worst error is {worst:.2f} times its estimate, at seed {seed}")
    assert 0 < worst < 2
