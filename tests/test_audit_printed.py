"""Audits of text files, whose numbers may have lost digits."""

import numpy as np
import pytest

import kmref
from kmref import RBF, Linear, Matern, Polynomial

KERNEL = RBF(1.3)


def normal(n, d=3, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def saved(folder, K, X, gram="%.17g", points="%.17g"):
    np.savetxt(folder / "K.csv", K, gram, ",")
    np.savetxt(folder / "X.csv", X, points, ",")
    return folder / "K.csv", folder / "X.csv"


@pytest.mark.parametrize("kernel", [KERNEL, Matern(0.5), Polynomial(3), kmref.CosineSimilarity()])
@pytest.mark.parametrize(
    ("gram", "points", "words"),
    [
        ("%.6f", "%.18e", "the matrix to 6 decimals"),
        ("%.2f", "%.18e", "the matrix to 2 decimals"),
        ("%.5g", "%.5g", "the points to 5 significant digits"),
        ("%.7e", "%.7e", "the matrix to 8 significant digits"),
        ("%.18e", "%.4f", "the points to 4 decimals"),
        ("%.15g", "%.15g", "the matrix to 15 significant digits"),
    ],
)
def test_printed_files_are_judged_at_their_precision(tmp_path, kernel, gram, points, words):
    X = normal(25)
    K = kernel(X)
    K_path, X_path = saved(tmp_path, K, X, gram, points)
    report = kmref.audit(K_path, kernel, X_path)
    assert report.verdict == "right"
    assert words in report.printed
    K[3, 4] += 4 * report.largest.allowed + 100 * report.largest.error
    saved(tmp_path, K, X, gram, points)
    assert not kmref.audit(K_path, kernel, X_path)


@pytest.mark.parametrize("kernel", [RBF(0.4), Polynomial(5)])
@pytest.mark.parametrize(
    ("places", "form"), [(6, "%s"), (6, "%.15g"), (10, "%s"), (16, "%.16f"), (14, "%.14f")]
)
def test_a_rounded_matrix_is_judged_at_its_decimals(tmp_path, kernel, places, form):
    """pandas and R print the small entries with an exponent, and %.16f has 17 digits at 1."""
    X = normal(30)
    K = kernel(X).round(places) if "f" not in form else kernel(X)
    K_path, X_path = saved(tmp_path, K, X, form)
    report = kmref.audit(K_path, kernel, X_path)
    assert report.verdict == "right" and f"to {places} decimals" in report.printed
    K.flat[np.abs(K).argmin()] += 2 * 10.0**-places
    verdict = kmref.audit(saved(tmp_path, K.round(places), X, form)[0], kernel, X).verdict
    assert verdict == ("wrong" if places <= 10 else "unstable")  # negligible beside the diagonal


def test_float32_in_text_is_suspected(tmp_path):
    X = normal(30).astype("f4")
    K = np.exp(-np.float32(KERNEL.gamma) * ((X[:, None] - X) ** 2).sum(-1))
    K_path, X_path = saved(tmp_path, K, X, "%s", "%s")
    assert "float32" in kmref.audit(K_path, KERNEL, X_path).suspect
    assert kmref.audit(K_path, KERNEL, X_path, dtype="float32")


@pytest.mark.parametrize("form", ["%g", "%.1f", "%.6f"])
@pytest.mark.parametrize("step", [1, 0.5, 0.1])
def test_short_exact_points_excuse_nothing(tmp_path, form, step):
    X = np.round(np.random.default_rng(0).integers(-4, 5, (30, 3)) * step, 1)
    one_entry = KERNEL(X)
    one_entry[3, 4] += 1e-7
    for K in (one_entry, RBF(1.3 + 1e-7)(X)):
        K_path, X_path = saved(tmp_path, K, X, points=form)
        assert kmref.audit(K_path, KERNEL, X_path).verdict == "wrong"


@pytest.mark.parametrize("K", [np.eye(2), [[1, 0.5], [0.5, 1]], np.ones((2, 2))])
def test_short_exact_entries_excuse_nothing(tmp_path, K):
    K_path, X_path = saved(tmp_path, K, [0, 1.5], "%g", "%g")  # the true entry is 0.514
    assert kmref.audit(K_path, KERNEL, X_path).verdict == "wrong"


def test_very_short_points_are_undecided_until_declared(tmp_path):
    X = normal(20)
    K_path, X_path = saved(tmp_path, KERNEL(X), X, points="%.2f")
    report = kmref.audit(K_path, KERNEL, X_path)
    assert report.verdict == "undecided"
    assert "--point-format" in report.reason
    assert kmref.audit(K_path, KERNEL, X_path, point_format="%.2f").verdict == "right"
    assert kmref.audit(K_path, KERNEL, X_path, point_format="exact").verdict == "wrong"


@pytest.mark.parametrize("kernel", [RBF(0.05), Matern(0.3), Matern(0.5), Linear()])
@pytest.mark.parametrize(("n", "scale"), [(2, 1), (3, 1), (13, 1), (13, 1e-3)])
@pytest.mark.parametrize(("gram", "points"), [("%.6f", "%.3f"), ("%.15g", "%.2f")])
def test_rounded_points_are_never_blamed(tmp_path, kernel, n, scale, gram, points):
    X = normal(n) * scale
    K_path, X_path = saved(tmp_path, kernel(X), X, gram, points)
    assert kmref.audit(K_path, kernel, X_path).verdict in ("right", "undecided")


@pytest.mark.parametrize("form", ["%g", "%.3g", "%.0f", "%.1f", "%.2e"])
@pytest.mark.parametrize(
    ("offset", "spread"), [(5e5, 1), (5e5, 300), (5e6, 1), (500, 30), (1, 1e-7)]
)
@pytest.mark.parametrize("shape", [(2, 1), (6, 3)])
def test_points_that_were_rounded_to_whole_numbers_are_never_blamed(
    tmp_path, form, offset, spread, shape
):
    X, kernel = offset + spread * normal(*shape), RBF(2.0 * spread)
    K_path, X_path = saved(tmp_path, kernel(X), X, points=form)
    assert kmref.audit(K_path, kernel, X_path).verdict in ("right", "undecided")


def test_long_whole_points_are_exact_if_the_matrix_shows_it(tmp_path):
    X, kernel = np.round(5e5 + 300 * normal(30)), RBF(400.0)
    one_entry = kernel(X)
    one_entry[3, 4] += 1e-7
    for K, verdict in (kernel(X), "right"), (one_entry, "wrong"), (RBF(400.01)(X), "wrong"):
        K_path, X_path = saved(tmp_path, K, X, points="%g")
        assert kmref.audit(K_path, kernel, X_path).verdict == verdict


def test_the_search_for_a_suspect_keeps_to_the_sample(tmp_path):
    X = normal(320, 1)
    K = KERNEL(X) * (1 + 1e-7 * normal(320, 320))
    K[100, 290] = 5  # in a tile that the sample leaves out, so float32 still explains the rest
    np.save(tmp_path / "K.npy", K)
    report = kmref.audit(tmp_path / "K.npy", KERNEL, X, gram_format="%.10g", sample=0)
    assert report.largest.error < 1e-5 and "float32" in report.suspect


def test_a_matrix_printed_as_zeros_is_undecided(tmp_path):
    X, Z = normal(5), normal(4, seed=1) + 6
    K_path, X_path = saved(tmp_path, KERNEL(X, Z), X, "%.3f")
    assert kmref.audit(K_path, KERNEL, X_path, Z).verdict == "undecided"


def test_arrays_are_exact_unless_declared():
    X = normal(10)
    assert kmref.audit(KERNEL(X).round(6), KERNEL, X).verdict == "wrong"
    assert kmref.audit(KERNEL(X).round(6), KERNEL, X, gram_format="%.6f").verdict == "right"
