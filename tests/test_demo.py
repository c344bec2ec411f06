"""`kmref demo`, and the data sets."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.image import imread

import kmref
from kmref import datasets, demo
from kmref.cli import main

WORKED = json.loads((Path(__file__).parent / "data" / "worked_examples.json").read_text())
FILES = ["kernelmethod.png", "kernelmethod_boundary.csv", "kernelmethod_points.csv"]


def invoke(*words):
    return CliRunner().invoke(main, ["demo", *map(str, words)])


def test_the_points_and_the_fit_are_those_of_the_worked_example():
    example, result = WORKED["two_rings"], demo.run()
    # Bit for bit here, but another platform's sine may differ in the last place.
    np.testing.assert_allclose(result.X, example["X"], rtol=4e-16, atol=0)
    assert result.y.tolist() == example["y"]
    np.testing.assert_allclose(result.fit.coef, example["coef"], atol=1e-12, rtol=0)
    radii = np.hypot(*result.boundary[0].T)
    assert [radii.min(), radii.max()] == pytest.approx(example["boundary_radius_range"], abs=1e-3)


def test_it_prints_five_claims_and_writes_three_files(tmp_path):
    out = tmp_path / "new folder" / "$HOME"
    result = invoke("--out", out)
    lines = result.stdout.splitlines()
    assert result.exit_code == 0 and [line.split()[0] for line in lines] == ["ok"] * 5
    assert "0.50" in lines[0] and "1.00" in lines[1] and "12.43282584899" in lines[3]
    assert sorted(path.name for path in out.iterdir()) == FILES
    assert imread(out / FILES[0]).std() > 0

    header, *points = (out / FILES[2]).read_text().splitlines()
    assert (header, points[0], len(points)) == ("x1,x2,label,cls", "1.0126,0.0000,+1,pos", 24)
    assert points[9].startswith("0.0000,") and all(row.endswith(",-1,neg") for row in points[12:])

    header, *curve = (out / FILES[1]).read_text().splitlines()
    assert header == "x1,x2" and curve[0] == curve[-1]
    assert all(re.fullmatch(r"-?\d\.\d{4},-?\d\.\d{4}", row) for row in curve)
    assert np.abs(demo.run().fit.decision(np.loadtxt(curve, delimiter=","))).max() < 1e-3


def test_curves_are_parted_by_nan():
    curves = [np.array([[0, 1], [2, -1e-9]]), np.array([[0.12345678, 3]])]
    expected = "x1,x2\n0.0000,1.0000\n2.0000,0.0000\nnan,nan\n0.1235,3.0000\n"
    assert demo.boundary_table(curves) == expected


def test_a_failed_claim_exits_with_1(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "KERNEL", kmref.RBF(0.7))
    result = invoke()
    assert result.exit_code == 1 and "FAILED  the squared RKHS norm" in result.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == FILES


def failing(result):
    return [index for index, claim in enumerate(demo.claims(result)) if not claim.holds]


def test_each_claim_can_fail(monkeypatch):
    sound = demo.run()

    def refitted(y, ridge):
        fit = kmref.fit_least_squares_classifier(demo.KERNEL, sound.X, y, ridge=ridge)
        return replace(sound, fit=fit)

    assert failing(replace(sound, line=sound.fit)) == [0]
    assert failing(refitted(-sound.y, 0.024)) == [1, 2]
    assert failing(refitted(sound.y, 0.024 + 1e-9)) == [2, 3]
    assert 4 in failing(refitted(np.where(np.arange(24) == 0, 1, -1), 0.024))  # round one point
    for box in ((-1.55, 1.55), (-3.5, 0.0)):  # several arcs, and a single one
        monkeypatch.setattr(demo, "BOX", box)
        assert failing(replace(sound)) == [4]


def test_a_failure_to_write_replaces_nothing(tmp_path, monkeypatch):
    def full(curves):
        raise OSError("no space left")

    (tmp_path / FILES[0]).write_text("old")
    monkeypatch.setattr(demo, "boundary_table", full)
    result = invoke("--out", tmp_path)
    assert result.exit_code == 2 and "no space left" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    assert invoke("--out", tmp_path / FILES[0]).exit_code == 2


def test_rings():
    X, y = datasets.rings(4001, noise=0.1, rng=0)
    for label, radius, count in ((1, 0.7, 2000), (-1, 1.6, 2001)):
        radii = np.hypot(*X[y == label].T)
        assert len(radii) == count
        assert (radii.mean(), radii.std()) == pytest.approx((radius, 0.1), abs=0.01)
    assert np.abs(X.mean(axis=0)).max() < 0.05


def test_the_worked_rings_take_three_components_too():
    X, y = WORKED["rings"]["X"], WORKED["rings"]["y"]
    scores = kmref.fit_pca(kmref.RBF.from_gamma(1.5), X, components=3).scores
    two, three = (kmref.fit_svm(kmref.Linear(), scores[:, :q], y, C=1e3) for q in (2, 3))
    assert two.margins.min() < 0 < three.margins.min()


def test_noisy_curve():
    x, y = datasets.noisy_curve(4000, noise=0.2, rng=0)
    assert (x[0], x[-1]) == (-3, 3)
    assert np.std(y - np.sin(2 * x) - 0.3 * x) == pytest.approx(0.2, abs=0.01)


def test_co2():
    year, ppm = datasets.co2()
    assert (len(year), ppm[0]) == (521, 316.1) and np.all(np.diff(year) > 0.08)
    assert (year[0], year[-1]) == pytest.approx((1958 + 2 / 12, 2001 + 11 / 12))


@pytest.mark.parametrize("make", [datasets.rings, datasets.noisy_curve])
def test_seeds_and_refusals(make):
    first, again, other = (np.column_stack(make(rng=seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    for bad, cause in (({"n": 0}, "n must"), ({"noise": -1}, "noise"), ({"n": 10**15}, "memory")):
        with pytest.raises(ValueError, match=cause):
            make(**bad, rng=0)
    with pytest.raises(TypeError, match="rng"):
        make(rng=None)
