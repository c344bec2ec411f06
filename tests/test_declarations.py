"""What a kernel is, as found from its formula or declared, and what the checker makes of it."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import kmref
from kmref import RBF, Constant, Domain, Kernel, Linear, Matern, Periodic, Polynomial, parameter
from kmref.arithmetic import cos, dist, dot, exp, sqdist, total
from kmref.cases.dice import Dice
from kmref.cases.families import Draw, family
from kmref.kernels.catalogue import built_in, example
from kmref.kernels.scales import depends_on, natural_length, natural_lengths
from kmref.kernels.units import by_amplitude, by_length
from tests.own_kernels import kernel_of

X = np.random.default_rng(0).normal(size=(12, 2))


GAUSSIANS = {  # each has the lengthscale 1e-9
    "width": kernel_of(lambda x, z, a: exp(-sqdist(x, z, a) / 2), 1e-9),
    "variance": kernel_of(lambda x, z, a: exp(-total((x - z) ** 2) / (2 * a)), 1e-18),
    "rate": kernel_of(lambda x, z, a: exp(-a * sqdist(x, z, 1)), 5e17),
    "moved points": kernel_of(lambda x, z, a: exp(-sqdist(x / a, z / a, 1) / 2), 1e-9),
    "constant": kernel_of(lambda x, z, a: a * exp(-(10**18) * sqdist(x, z, 1) / 2)),
}


def gaussian(X, Z, half=0.5):
    return np.exp(-half * cdist(X, Z, "sqeuclidean") * 1e18).astype(X.dtype)


@pytest.mark.parametrize("kernel", GAUSSIANS.values(), ids=GAUSSIANS)
def test_the_scale_comes_from_the_formula(kernel):
    (length,) = natural_lengths(kernel)
    assert 2e-10 < length < 5e-9
    report = kmref.check(lambda k, X, Z: gaussian(X, Z, half=1), kernel, dtype="float32")
    assert report.verdict == "wrong"


def test_sound_code_passes_at_that_scale():
    report = kmref.check(
        lambda k, X, Z: gaussian(X, Z), GAUSSIANS["rate"], dtype="float32", max_rows=9
    )
    assert report.verdict == "right"


@pytest.mark.parametrize(
    "kernel",
    [
        RBF() + RBF(1e-9),
        kernel_of(lambda x, z, a: exp(-sqdist(x, z, 1) / 2) + exp(-sqdist(x, z, a) / 2), 1e-9),
    ],
)
def test_every_scale_of_a_kernel_is_tried(kernel):
    def one_term_wrong(k, X, Z):
        return np.exp(-cdist(X, Z, "sqeuclidean") / 2) + gaussian(X, Z, half=1)

    assert kmref.check(one_term_wrong, kernel, dtype="float32", max_rows=9).verdict == "wrong"


def test_entries_that_ignore_the_points_judge_nothing(monkeypatch):
    assert depends_on(RBF(), X, 6e-8, 1e-38) and depends_on(Constant(2), X, 6e-8, 1e-38)
    assert not depends_on(RBF(1e-9), X, 6e-8, 1e-38) and not depends_on(RBF(1e9), X, 6e-8, 1e-38)
    monkeypatch.setattr("kmref.cases.scope.natural_lengths", lambda kernel: (1e6,))
    report = kmref.check(lambda k, X, Z: gaussian(X, Z, half=1), GAUSSIANS["width"], max_rows=9)
    assert report.verdict == "undecided"


def test_an_expression_holds_only_kernels_that_a_subject_can_be_expected_to_know():
    drawn = [family("expression")(Draw(Dice.seeded(seed))) for seed in range(100)]
    kinds = {type(part) for kernel in drawn for part in kernel.parts()}
    assert {RBF, Periodic, Constant} <= kinds and not {kmref.NTK, kmref.NNGP} & kinds


def test_a_constant_is_judged():
    def level(k, X, Z):
        return np.full((len(X), len(Z)), k.value)

    assert kmref.check(level, Constant, max_rows=9).verdict == "right"


EXPRESSIONS = [
    2 * RBF((1, 2)) + 3 * Matern(1.5),
    2 * Linear() * (3 * Periodic(2)),
    (2 * RBF() + Constant(1)) ** 3,
    (2 * Polynomial(3)).normalized(),
    *GAUSSIANS.values(),
]


@pytest.mark.parametrize("kernel", [*map(example, built_in()), *EXPRESSIONS], ids=str)
def test_rescaling_the_parameters_by_their_units(kernel):
    points = kernel.domain.folded(X * natural_length(kernel))
    for scaling, moved in (by_length(kernel), 3 * points), (by_amplitude(kernel), points):
        if scaling.degree is not None:
            scaled = {k: v * 3 ** scaling.exponents[k] for k, v in kernel.parameters.items()}
            got, true = kernel.with_parameters(scaled)(moved), 3**scaling.degree * kernel(points)
            np.testing.assert_allclose(got, true, rtol=1e-12, atol=1e-14)


def test_units():
    assert by_length(Periodic(2)).exponents == {"period": 1, "lengthscale": 0}
    assert by_length(2 * Polynomial()).exponents == {
        "scale": 0,
        "kernel.gamma": -2,
        "kernel.coef0": 0,
    }
    assert [by_length(k).exponents["a"] for k in GAUSSIANS.values()] == [1, 2, -2, 1, 0]
    assert (by_length(Linear()).degree, by_length(RBF() + Linear()).degree) == (2, None)
    assert by_amplitude(EXPRESSIONS[0]).degree == by_amplitude(EXPRESSIONS[2]).degree == 1


@pytest.mark.parametrize(
    ("body", "stationary", "isotropic", "rank"),
    [
        (lambda x, z, a: 1 / (1 + sqdist(x, z, a)), True, True, None),
        (lambda x, z, a: exp(-total(abs(x - z)) / a), True, False, None),
        (lambda x, z, a: (a + dot(x, z) / 2) ** 2, False, True, 6),
        (lambda x, z, a: exp(dot(x, z) / a), False, True, np.inf),
        (lambda x, z, a: dot(x, z) - a, False, True, None),
        (lambda x, z, a: a / (1 + dot(x, z) ** 2), False, True, None),
        (lambda x, z, a: exp(-a * dot(x, z)), False, True, None),
        (lambda x, z, a: dot(x, x) + dot(z, z) + a, False, True, None),
        (lambda x, z, a: exp(-sqdist(x, -z, a)), False, False, None),
    ],
)
def test_what_a_formula_shows(body, stationary, isotropic, rank):
    kernel = kernel_of(body)
    assert (kernel.is_stationary, kernel.is_isotropic) == (stationary, isotropic)
    assert kernel.is_known_psd == (RBF() * kernel).is_known_psd == (rank is not None)
    assert kernel.feature_dimension(2) == (rank or np.inf)
    if rank == 6:
        assert np.linalg.matrix_rank(kernel(X)) == rank
    np.testing.assert_allclose(kernel.diag(X), kernel(X).diagonal(), rtol=1e-14)


def test_a_spectrum_goes_with_its_formula():
    @dataclass(frozen=True)
    class Rough(RBF):
        @staticmethod
        def formula(x, z, lengthscale):
            return exp(-dist(x, z, lengthscale))

    @dataclass(frozen=True)
    class Stated(Rough):
        def spectrum(self, draw):
            return draw.student(1) / self.lengthscale

    with pytest.raises(ValueError, match="no spectral density"):
        kmref.random_fourier(Rough(), dims=2, features=8, rng=0)
    features = kmref.random_fourier(Stated(2), dims=2, features=40_000, rng=0)(X)
    assert features @ features.T == pytest.approx(Stated(2)(X), abs=0.03)


@dataclass(frozen=True)
class Wave(Kernel, domain=Domain(most_columns=1)):
    cycles: int = parameter(1, least=1, most=2)
    span: float = 1.0
    damping: float = parameter(0.01, least=0.001, most=0.02)

    @staticmethod
    def formula(x, z, cycles, span, damping):
        r = dist(x, z, span)
        return cos(cycles * r) * exp(-damping * r)


@dataclass(frozen=True)
class Brownian(Kernel, domain=Domain(least=0, most_columns=1)):
    @staticmethod
    def formula(x, z):
        return total(x + z - abs(x - z)) / 2


def test_a_class_has_its_parameters_drawn_within_their_ranges():
    drawn = [family(Wave)(Draw(Dice.seeded(seed), scale=1e6)) for seed in range(30)]
    assert {k.cycles for k in drawn} == {1, 2} and len({k.damping for k in drawn}) > 4
    assert all(1e5 < k.span < 1e7 for k in drawn)


@pytest.mark.calibration
def test_checking_a_class():
    def wave(k, X, Z, cycles=None):
        r = np.abs(X - Z.T) / k.span
        return np.cos((cycles or k.cycles) * r) * np.exp(-k.damping * r)

    report = kmref.check(wave, Wave, max_rows=9)
    assert (report.verdict, report.kernels) == ("right", "Wave")
    assert kmref.check(lambda k, X, Z: wave(k, X, Z, cycles=1), Wave, max_rows=9).verdict == "wrong"
    squared = kmref.check(
        lambda k, X, Z: wave(Wave(k.cycles, k.span**2, k.damping), X, Z), Wave, max_rows=9
    )
    assert "squared once too often" in squared.suspect


def test_points_outside_the_domain_are_refused():
    with pytest.raises(
        ValueError, match=r"Z has -1.0 in row 1, but coordinates must be at least 0"
    ):
        (RBF() + Brownian())([1], [2, -1])
    with pytest.raises(ValueError, match="X has 2 columns, but needs at most 1"):
        Brownian()(np.abs(X))
    with pytest.raises(ValueError, match="X has 2 columns, but needs at least 3"):
        kernel_of(lambda x, z, a: x[..., 2] * z[..., 2])(X)


def test_the_checker_draws_inside_the_domain():
    def smaller(k, X, Z):
        assert X.shape[1] == 1 and min(X.min(), Z.min()) >= 0
        return np.minimum(X, Z.T)

    assert kmref.check(smaller, Brownian, max_rows=9).verdict == "right"


def test_an_indefinite_kernel_is_checked_for_its_values():
    kernel = kernel_of(lambda x, z, a: 1 - sqdist(x, z, a), 1.0, definite=False)
    assert not (kernel + RBF()).is_definite and not (kernel + RBF()).is_known_psd
    report = kmref.check(lambda k, X, Z: 1 - cdist(X, Z, "sqeuclidean"), kernel, max_rows=9)
    assert report.verdict == "right"
