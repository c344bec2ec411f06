"""What the theory of Gaussian processes says about kmref's own fits."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from flint import arb
from scipy.linalg import cho_factor, cho_solve

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import working_precision
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.exact.gp import log_likelihood
from kmref.kernels import Kernel
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.operation import Operation
from kmref.laws.regression_cases import HARD, SMOOTH, Joint, draw_regression, padded
from kmref.laws.subject import Subject
from kmref.methods.enclosures import BallSystem
from kmref.methods.gp import fit_gp
from kmref.methods.gp_gradient import kernel_gradient, likelihood_gradient
from kmref.methods.ridge import fit_ridge

LIKELIHOOD = "log_marginal_likelihood"


def _fit(kernel: Kernel, X: F64, y: F64, Z: F64, noise: F64) -> dict[str, F64 | float]:
    fit = fit_gp(kernel, X, y, noise_variance=noise)
    return {
        "mean": fit.mean(Z),
        "variance": fit.variance(Z),
        "plain_variance": fit.uncertainty.plain_variance(Z)[1],
        "covariance": fit.covariance(Z),
        LIKELIHOOD: fit.log_marginal_likelihood,
    }


def _gradient(kernel: Kernel, X: F64, y: F64, noise: F64) -> F64:
    return np.array([*likelihood_gradient(fit_gp(kernel, X, y, noise_variance=noise)).values()])


GP_FIT = Operation(
    "gp_fit",
    {"kernel": "", "X": "n d", "y": "n", "Z": "m d", "noise": "n"},
    {"mean": "m", "variance": "m", "plain_variance": "m", "covariance": "m m", LIKELIHOOD: ""},
    _fit,
)
GRADIENT = Operation(
    "likelihood_gradient",
    {"kernel": "", "X": "n d", "y": "n", "noise": "n"},
    {"gradient": "p"},
    _gradient,
)


def _draw(
    dice: Dice, scope: Scope, regime: str, least: float = 1e-9, most: float = 30.0
) -> Case | None:
    """Noise that varies up to `most` times. One test point is a training point."""
    if (drawn := draw_regression(dice, scope, regime, least=least)) is None:
        return None
    case, level = drawn
    noise = level * most ** dice.rng().random(len(case["X"]))
    return case.changed(Z=np.vstack([case["Z"], case["X"][-1:]]), noise=noise)


def _draw_equal_noise(dice: Dice, scope: Scope, regime: str) -> Case | None:
    return _draw(dice, scope, regime, most=1.0)


def _draw_little_noise(dice: Dice, scope: Scope, regime: str) -> Case | None:
    return _draw(dice, scope, regime, least=1e-11)


def _draw_gradient(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = _draw(dice, scope, regime, least=1e-5)
    return case and replace(case, arguments={name: case[name] for name in GRADIENT.arguments})


def _joint(subject: Subject, case: Case) -> Joint:
    return Joint.of(subject, case["kernel"], np.vstack([case["X"], case["Z"]]), case["noise"])


def _first(subject: Subject, case: Case, n: int, Z: F64) -> dict[str, F64]:
    """The posterior at Z from the first n points."""
    return subject(case, Z=Z, **{name: case[name][:n] for name in ("X", "y", "noise")})


def _mean_is_ridge(subject: Subject, case: Case) -> Iterator[Comparison]:
    ridge = fit_ridge(case["kernel"], case["X"], case["y"], ridge=case["noise"][0])
    bound = 2 * _joint(subject, case).mean_bound(case["y"])
    yield Comparison("mean", subject(case)["mean"], ridge.predict(case["Z"]), bound)


def _plain_variance(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, joint, n = subject(case), _joint(subject, case), len(case["X"])
    plain, prior = got["plain_variance"], joint.K.diagonal()[n:]
    bound = joint.covariance_bound(n).diagonal()
    yield Comparison("plain_variance", plain, 0.0, bound, relation="≥", scale=prior)
    yield Comparison("plain_variance", plain, prior, bound, relation="≤")
    yield Comparison("variance", got["variance"], plain, 2 * bound)
    yield Comparison("covariance", got["covariance"].diagonal(), plain, 2 * bound)


def _more_data(subject: Subject, case: Case) -> Iterator[Comparison]:
    joint, n, m = _joint(subject, case), len(case["X"]), len(case["Z"])
    fewer = _first(subject, case, n - 1, case["Z"])["variance"]
    bound = sum(joint.covariance_bound(count).diagonal()[-m:] for count in (n - 1, n))
    yield Comparison("variance", subject(case)["variance"], fewer, bound, relation="≤")


def _two_steps(subject: Subject, case: Case) -> Iterator[Comparison]:
    got, joint, y, n = subject(case), _joint(subject, case), case["y"], len(case["X"])
    half, rest = n // 2, n - n // 2
    first = _first(subject, case, half, np.vstack([case["X"][half:], case["Z"]]))
    # That posterior is the prior of the second step, and its errors are the second step's E.
    C, surprise = first["covariance"], y[half:] - first["mean"][:rest]
    S = C + np.diag(padded(case["noise"][half:], len(C)))
    second = Joint(C, S, joint.covariance_bound(half), joint.rounding)
    L = cho_factor(S[:rest, :rest])
    a, W = cho_solve(L, surprise), cho_solve(L, C[:rest, rest:])
    carried = joint.mean_bound(y[:half])

    mean = first["mean"][rest:] + C[rest:, :rest] @ a
    bound = second.contrasts(rest).T @ carried + second.mean_bound(surprise)
    yield Comparison("mean", got["mean"], mean, bound + joint.mean_bound(y))

    bound = second.covariance_bound(rest) + joint.covariance_bound(n)
    yield Comparison("covariance", got["covariance"], C[rest:, rest:] - C[rest:, :rest] @ W, bound)

    added = -surprise @ a / 2 - np.log(L[0].diagonal()).sum() - rest * np.log(2 * np.pi) / 2
    slack = np.abs(a) @ carried[:rest] + second.likelihood_bound(surprise)
    slack += joint.likelihood_bound(y) + joint.likelihood_bound(y[:half])
    yield Comparison(LIKELIHOOD, got[LIKELIHOOD], first[LIKELIHOOD] + added, float(slack))


def _differences(kernel: Kernel, X: F64, y: F64, noise: F64) -> F64:
    """Central differences in balls, a few doubles wide, by each log parameter and the noise."""

    def slope(value: float, up: BallSystem, down: BallSystem) -> float:
        rise = log_likelihood(up, y) - log_likelihood(down, y)
        return float((rise * Ball(arb(value) / arb(4 * np.spacing(value)))).midpoint()[0])

    def moved(name: str, value: float) -> BallSystem:
        return BallSystem(kernel.with_parameters({name: value}), X, noise)

    found = []
    with working_precision(256):
        for name, value in kernel.parameters.items():
            step = 2 * np.spacing(value)
            sides = (moved(name, value + sign * step) for sign in (1, -1))
            found.append(slope(value, *sides) if value else 0.0)
        steps = np.diag(2 * np.spacing(noise))
        by_point = (
            slope(value, BallSystem(kernel, X, noise + step), BallSystem(kernel, X, noise - step))
            for value, step in zip(noise, steps, strict=True)
        )
        return np.array([*found, sum(by_point)])


def _gradient_matches(subject: Subject, case: Case) -> Iterator[Comparison]:
    kernel, X, y, noise = (case[name] for name in GRADIENT.arguments)
    joint = Joint.of(subject, kernel, X, noise)
    a, inverse = np.abs(joint.solve(y)), np.abs(joint.solve(np.eye(len(y))))
    sizes = np.abs(np.concatenate([kernel_gradient(kernel, X), np.diag(noise)[None]]))
    moved = inverse @ joint.E @ (inverse + 2 * np.outer(a, a))  # the error of aaᵀ − A⁻¹
    # Calibrated: a derivative is taken to be within 16 times the error of the kernel's value.
    bound = (moved * sizes + 16 * (inverse + np.outer(a, a)) * joint.E).sum(axis=(1, 2)) / 2
    yield Comparison(
        "gradient", subject(case)["gradient"], _differences(kernel, X, y, noise), bound
    )


LAWS = (
    Law(
        "gp.mean_is_ridge",
        "the posterior mean is ridge regression with λ = the noise variance",
        GP_FIT,
        _draw_equal_noise,
        _mean_is_ridge,
        HARD,
    ),
    Law(
        "gp.plain_variance",
        "0 ≤ k(z, z) − ‖L⁻¹k*‖² ≤ k(z, z) before any repair, and a repair moves it by round-off",
        GP_FIT,
        _draw_little_noise,
        _plain_variance,
        HARD,
    ),
    Law("gp.more_data", "one more point never raises a variance", GP_FIT, _draw, _more_data, HARD),
    Law(
        "gp.two_steps",
        "conditioning on half of the data and then on the rest equals conditioning on all",
        GP_FIT,
        _draw,
        _two_steps,
        HARD,
    ),
    Law(
        "gp.likelihood_gradient",
        "the gradient equals high-precision differences of the log marginal likelihood",
        GRADIENT,
        _draw_gradient,
        _gradient_matches,
        SMOOTH,
    ),
)
