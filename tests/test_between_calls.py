"""The laws between calls catch what no single call shows, and spare sound caches and maps."""

import zlib
from dataclasses import replace

import numpy as np
import pytest

import kmref
from kmref.checking.plan import make_plan
from kmref.laws import operation_named


def run(function, kernels, name, law, **facts):
    operation = operation_named(name)
    (chosen,) = (each for each in operation.laws if each.id == f"{name}.{law}")
    return make_plan(function, kernels, operation, **facts).run([chosen])


def caching_gp(key, size=None):
    """A GP that keeps its weights under a key, and at most `size` of them."""
    kept = {}

    def fit(k, X, y, Z, noise):
        if (name := key(k, X, y, noise)) not in kept:
            if len(kept) == size:
                kept.clear()
            kept[name] = np.linalg.solve(k(X) + noise * np.eye(len(X)), y)
        return {"mean": k(Z, X) @ kept[name]}

    return fit


def whole(k, X, y, noise):
    return k, X.shape, X.tobytes(), y.tobytes(), noise


POOR_KEYS = {
    "no kernel": lambda k, X, y, noise: whole(None, X, y, noise),
    "no order": lambda k, X, y, noise: whole(k.lengthscale, X, y, noise),
    "a rounded noise": lambda k, X, y, noise: whole(k, X, y, f"{noise:.5g}"),
    "the text of X": lambda k, X, y, noise: (k, repr(X.round(12)), y.tobytes(), noise, X[0, 0]),
    "the sum of y": lambda k, X, y, noise: whole(k, X, np.sort(y), noise),
}


@pytest.mark.parametrize("size", [pytest.param(1, marks=pytest.mark.calibration), None])
@pytest.mark.parametrize("key", POOR_KEYS)
def test_weights_that_outlive_a_change_are_stale(key, size):
    family = "matern" if key == "no order" else "rbf"
    report = run(caching_gp(POOR_KEYS[key], size), family, "gp", "sequence")
    assert report.verdict == "wrong" and "cache" in report.suspect


def test_a_cache_with_a_whole_key_is_right():
    assert run(caching_gp(whole), "matern", "gp", "sequence", max_rows=8)


def test_a_stale_gp_replays(tmp_path):
    report = kmref.check(caching_gp(POOR_KEYS["no kernel"]), "matern52", operation="gp")
    assert [finding.id for finding in report.findings] == ["gp.sequence-matern52:wrong:any"]
    report.save(path := tmp_path / "case.json")
    assert not kmref.replay(path, caching_gp(POOR_KEYS["no kernel"]))
    assert kmref.replay(path, caching_gp(whole))


def test_a_slip_in_an_update_for_appended_rows():
    last = {"X": np.empty((0, 0))}

    def growing(k, X):
        appended = len(X) == len(last["X"]) + 1 and np.array_equal(X[:-1], last["X"])
        last["X"] = X.copy()
        return k.diag(X) * np.r_[np.ones(len(X) - 1), 1 + 1e-9 * appended]

    assert run(growing, "linear", "diag", "sequence").failure.case.regime == "rows_appended"


def test_a_cache_that_is_spoilt_when_an_argument_is_reverted(tmp_path):
    def spoiling():
        seen = []

        def diagonal(k, X):
            seen.append(X.tobytes())
            return k.diag(X) * (1 + (len(seen) > 2 and seen[-1] == seen[-3] != seen[-2]))

        return diagonal

    (report := run(spoiling(), "linear", "diag", "sequence")).save(tmp_path / "case.json")
    assert report.failure.case.regime == "reverted" and "this call, and then" in str(report)
    assert not kmref.replay(tmp_path / "case.json", spoiling())


def test_a_fault_that_strikes_by_luck_is_not_taken_for_a_cache():
    def lucky(k, X):
        return k.diag(X) * (1 + zlib.crc32(X.tobytes()) % 2)

    assert not any(run(lucky, "linear", "diag", "sequence", seed=s).findings for s in range(5))


def test_a_wrong_formula_is_not_taken_for_a_cache():
    report = kmref.check(lambda k, X, Z: kmref.RBF(1.0)(X, Z), "rbf", max_rows=8)
    assert report.failure.law.id == "gram.value"


def features(block=None, centre=lambda X: 0, seeded=lambda X, seed: seed):
    def mapped(k, X, count, seed):
        rng, X, parts = np.random.default_rng(seeded(X, seed)), X - centre(X), []
        for rows in np.split(X, range(block, len(X), block) if block else []):
            W, b = rng.normal(size=(X.shape[1], count)), rng.uniform(0, 2 * np.pi, count)
            parts.append(np.cos(rows @ W / k.lengthscale + b))
        return np.vstack(parts) * np.sqrt(2 / count)

    return mapped


@pytest.mark.parametrize("block", [1024, pytest.param(16_384, marks=pytest.mark.calibration)])
def test_frequencies_that_are_drawn_again_for_each_block(block):
    (finding,) = run(features(block), "rbf", "fourier", "batch").findings
    assert f"right up to {block:,} rows of X" in finding.boundary[0]


def test_frequencies_that_depend_on_the_number_of_rows():
    assert not run(features(seeded=lambda X, seed: seed + len(X)), "rbf", "fourier", "batch")


@pytest.mark.parametrize("centre", [lambda X: X.mean(0), lambda X: X[0], lambda X: X.min(0)])
def test_a_map_may_centre_its_points(centre):
    assert run(features(centre=centre), "rbf", "fourier", "batch", dtype="float32")


def test_one_bad_row_of_a_long_batch():
    def product(k, X, Z, v):
        return k(X, Z) @ v * (1 + 1e-9 * (np.arange(len(X)) == 4096))

    assert run(product, "rbf", "matvec", "batch").findings[0].id.endswith(":n_past_4096")


def test_a_shortcut_for_sorted_rows_and_one_for_constant_vectors():
    def product(k, X, Z, v):
        return k(X, Z) @ (v[::-1] if (np.diff(Z[:, 0]) > 0).all() else v if np.ptp(v) else 0 * v)

    assert not run(product, "rbf", "matvec", "permutation")
    assert not run(product, "rbf", "matvec", "linearity")


@pytest.mark.parametrize(
    "declared", [{"rowwise": "d"}, {"unordered": "k"}, {"linear": {"y": ["variance", "means"]}}]
)
def test_a_declaration_must_name_what_the_operation_has(declared):
    with pytest.raises(ValueError, match=f"{min(declared)} has"):
        replace(operation_named("gp"), **declared)
