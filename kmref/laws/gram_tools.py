"""Laws of the Gram tools: explicit features, cosines, distances, spectra and the PSD test."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from kmref import exact
from kmref.arithmetic import F64
from kmref.arithmetic.ball import elementwise
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.regimes import GENTLE
from kmref.cases.scope import Scope
from kmref.gram.feature_space import feature_distances, normalize
from kmref.gram.features import polynomial_features
from kmref.gram.psd import psd_test
from kmref.gram.spectrum import condition_number, effective_dimension, spectrum
from kmref.kernels import CosineSimilarity, Kernel
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law
from kmref.laws.lengths import length
from kmref.laws.operation import Operation
from kmref.laws.subject import Subject
from kmref.runtime.arrays import UNIT_ROUNDOFF

_TINY = 2.0**-1022


def _feature_space(K: F64) -> dict[str, F64]:
    return {"cosines": normalize(K), "distances": feature_distances(K)}


def _spectral(K: F64, ridge: float) -> dict[str, F64 | float]:
    return {
        "eigenvalues": spectrum(K),
        "condition": condition_number(K, ridge),
        "dimension": effective_dimension(K, ridge),
    }


def _tested(K: F64) -> dict[str, F64 | float]:
    result = psd_test(K)
    witness = np.zeros(len(K)) if result.witness is None else result.witness
    return {"accepted": float(bool(result)), "witness": witness}


FEATURES = Operation(
    "polynomial_features",
    {"kernel": "", "X": "n d"},
    {"features": "n p"},
    own=polynomial_features,
)
FEATURE_SPACE = Operation(
    "feature_space", {"K": "n n"}, {"cosines": "n n", "distances": "n n"}, own=_feature_space
)
SPECTRUM = Operation(
    "spectrum",
    {"K": "n n", "ridge": ""},
    {"eigenvalues": "n", "condition": "", "dimension": ""},
    own=_spectral,
)
PSD_TEST = Operation("psd_test", {"K": "n n"}, {"accepted": "", "witness": "n"}, own=_tested)


def draw_polynomial(
    dice: Dice, scope: Scope, regime: str, *counts: int
) -> tuple[Kernel, list[F64]] | None:
    """A polynomial kernel with few enough features to write out, and sets of points."""
    few = replace(scope, kernels=("polynomial",), dims=None)
    return few.sample(dice, regime, *counts, dims=dice.integer(1, 4))


def _draw_points(dice: Dice, scope: Scope, regime: str) -> Case | None:
    sample = draw_polynomial(dice, scope, regime, dice.integer(2, 7))
    return sample and Case({"kernel": sample[0], "X": sample[1][0]}, regime, scope.layout(dice))


def _feature_identity(subject: Subject, case: Case) -> Iterator[Comparison]:
    kernel, X, features = case["kernel"], case["X"], subject(case)["features"]
    steps = 8 * (kernel.degree + 1) + features.shape[1]
    bound = steps * (UNIT_ROUNDOFF * kernel(np.abs(X)) + _TINY)
    true = exact.gram(kernel, X)
    yield Comparison("features", features @ features.T, true, bound, label="φφᵀ")


def _draw_vectors(dice: Dice, scope: Scope, regime: str) -> Case:
    """Integer features, whose inner products are exact, each row at its own scale."""
    n, rng = dice.integer(2, 7), dice.rng()
    features = rng.integers(1, 1000, (n, 4)) * rng.choice([-1.0, 1.0], (n, 4))
    if regime == "near_duplicates":
        features = features[:1] * 2**14 + rng.integers(-2, 3, (n, 4))
    ranges = {"mixed_scales": (-400, 400), "tiny_scale": (-500, -499), "huge_scale": (499, 500)}
    features = np.ldexp(features, rng.integers(*ranges.get(regime, (0, 1)), (n, 1)))
    return Case({"K": features @ features.T, "features": features}, regime, scope.layout(dice))


def _geometry(subject: Subject, case: Case) -> Iterator[Comparison]:
    features, got = case["features"], subject(case)
    if np.array_equal(features @ features.T, case["K"]):
        cosines = exact.gram(CosineSimilarity(), features)
        distances = length(features[:, None] - features, axis=-1)
        yield Comparison("cosines", got["cosines"], cosines, 3 * UNIT_ROUNDOFF * np.abs(cosines))
        yield Comparison("distances", got["distances"], distances, 8 * UNIT_ROUNDOFF * distances)


def _draw_gram(dice: Dice, scope: Scope, regime: str) -> Case | None:
    n = 130 if regime == "large" else dice.integer(2, 9)
    if sample := scope.sample(dice, "ordinary" if regime == "large" else regime, n):
        kernel, (X,) = sample
        K = kernel(X) if regime == "large" else exact.gram(kernel, X)
        return Case({"K": K}, regime, scope.layout(dice))
    return None


def _draw_system(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = _draw_gram(dice, scope, regime)
    if case is None or not 1e-280 < (size := np.abs(case["K"]).max()) < 1e280:
        return None
    return case.changed(ridge=float(size) * dice.log_uniform(1e-8, 10))


def _ridge_shift(subject: Subject, case: Case) -> Iterator[Comparison]:
    K, ridge, n = case["K"], case["ridge"], len(case["K"])
    plain, A = subject(case), K + ridge * np.eye(n)
    shifted = subject(case, K=A, ridge=0.0)
    relative = 4 * (n + 4) * UNIT_ROUNDOFF
    mu, condition = shifted["eigenvalues"], shifted["condition"]
    yield Comparison("eigenvalues", plain["eigenvalues"] + ridge, mu, relative * mu[0])
    yield Comparison("condition", plain["condition"], condition, 2 * relative * condition**2)
    yield Comparison("dimension", shifted["dimension"], n, relative)


def _spectral_identities(subject: Subject, case: Case) -> Iterator[Comparison]:
    K, n, got = case["K"], len(case["K"]), subject(case)
    A, relative = K + case["ridge"] * np.eye(n), 4 * (n + 4) * UNIT_ROUNDOFF
    singular, condition = np.linalg.svd(K, compute_uv=False), np.linalg.cond(A)
    yield Comparison(
        "eigenvalues", np.abs(got["eigenvalues"]), singular, 4 * relative * singular[0]
    )
    yield Comparison("condition", got["condition"], condition, 2 * relative * condition**2)
    trace = np.trace(np.linalg.solve(A, K))
    yield Comparison("dimension", got["dimension"], trace, n * relative * condition)


def _sign_of_form(K: F64, w: F64) -> float:
    """The sign of wᵀKw in rational arithmetic."""
    weights = elementwise(Fraction, w)
    form = weights @ elementwise(Fraction, K) @ weights
    return float((form > 0) - (form < 0))


def _accepts(subject: Subject, case: Case) -> Iterator[Comparison]:
    got = subject(case)
    yield Comparison("accepted", got["accepted"], 1.0, 0.0)
    sign = _sign_of_form(case["K"], got["witness"]) if got["witness"].any() else -1.0
    yield Comparison("witness", sign, -1.0, 0.0, label="the sign of wᵀKw")


def _draw_impostor(dice: Dice, scope: Scope, regime: str) -> Case:
    X = dice.quarters(dice.integer(1, 6), d := dice.integer(1, 3))
    X = np.vstack([X, np.outer([1, 16], np.eye(d)[0])])  # these two rows already break tanh
    if regime == "tanh":
        K = np.tanh(X @ X.T + dice.pick((1.0, 0.0, -1.0, 2.0)))
    else:
        K = -np.square(X[:, None] - X).sum(axis=-1)
    return Case(
        {"K": K * dice.pick((1.0, 1e-9, 1e-170, 1e170, 1e-310))}, regime, scope.layout(dice)
    )


def _rejects(subject: Subject, case: Case) -> Iterator[Comparison]:
    K, got = case["K"], subject(case)
    if K.any() and np.linalg.eigvalsh(K / np.abs(K).max())[0] < -1e-6:
        yield Comparison("accepted", got["accepted"], 0.0, 0.0)
        sign = _sign_of_form(K, got["witness"])
        yield Comparison("witness", sign, -1.0, 0.0, label="the sign of wᵀKw")


_SCALES = "mixed_scales", "near_duplicates", "tiny_scale", "huge_scale"

LAWS = (
    Law(
        "features.identity",
        "φ(x)·φ(z) = (γ x·z + c)^q",
        FEATURES,
        _draw_points,
        _feature_identity,
        (*GENTLE, *_SCALES, "extreme_parameter", "offset"),
    ),
    Law(
        "features.geometry",
        "the cosines and distances from K = φφᵀ are those of the rows of φ",
        FEATURE_SPACE,
        _draw_vectors,
        _geometry,
        ("ordinary", *_SCALES),
    ),
    Law(
        "spectrum.ridge_shift",
        "the eigenvalues of K + λI are those of K, plus λ",
        SPECTRUM,
        _draw_system,
        _ridge_shift,
        (*GENTLE, *_SCALES),
    ),
    Law(
        "spectrum.identities",
        "μ are the singular values, κ = ‖K + λI‖‖(K + λI)⁻¹‖, and the dimension is tr K(K + λI)⁻¹",
        SPECTRUM,
        _draw_system,
        _spectral_identities,
        (*GENTLE, *_SCALES),
        ("large",),
    ),
    Law(
        "psd_test.accepts",
        "a rounded Gram matrix is accepted, and any witness has wᵀKw < 0",
        PSD_TEST,
        _draw_gram,
        _accepts,
        (*GENTLE, *_SCALES, "wide_kernel", "far_tails", "offset", "outlier"),
        ("large",),
    ),
    Law(
        "psd_test.rejects",
        "−‖x − z‖² and tanh(x·z + c) are rejected at any scale, with a w that has wᵀKw < 0",
        PSD_TEST,
        _draw_impostor,
        _rejects,
        ("negative_distance", "tanh"),
        rounds=8,
    ),
)
