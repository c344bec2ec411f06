"""The plots draw the right numbers, and leave everything else alone."""

import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import kmref
from kmref import datasets, plots

K = kmref.RBF(0.8)
X, Y = datasets.rings(40, rng=0)
LINE, VALUES = datasets.noisy_curve(12, rng=0)
Z = np.linspace(-4, 4, 9)
BOX = (-2, 2)
SVM = kmref.fit_svm(K, X, Y, C=10)
PCA = kmref.fit_pca(K, X, components=3)
RIDGE = kmref.fit_ridge(K, LINE, VALUES, ridge=0.1)
PATH = kmref.ridge_path(K, LINE, VALUES, ridges=[1, 1e-3, 0.1])
GP = kmref.fit_gp(K, LINE, VALUES, noise_variance=0.1)
FEATURES = kmref.nystrom(K, X, landmarks=X)
INDEFINITE = np.array([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]])
CALLS = {
    "points": (X, Y),
    "boundary": (SVM, X, Y),
    "embedding": (PCA, Y),
    "gram": (K(X),),
    "spectrum": (K(X),),
    "witness": (INDEFINITE,),
    "profile": (K,),
    "regression": (RIDGE, Z),
    "regularisation_path": (PATH,),
    "gp": (GP, Z),
    "convergence": ([1, 2], [2, 1]),
}


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn(ax):
    return dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))


def radius(P):
    return np.hypot(*P.T)


def test_matplotlib_loads_on_use():
    code = "import sys, kmref.plots, kmref.datasets; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("name", CALLS)
def test_it_returns_its_axes_and_keeps_global_state(name, ax):
    matplotlib.use("Agg")
    before = dict(matplotlib.rcParams), pyplot.get_fignums()
    assert getattr(plots, name)(*CALLS[name], ax=ax) is ax
    assert ax.has_data() and ax.get_xlabel() and ax.get_ylabel()
    assert (dict(matplotlib.rcParams), pyplot.get_fignums()) == before


def test_without_axes_each_call_has_a_new_figure():
    matplotlib.use("Agg")
    assert plots.points(X).figure is not plots.points(X).figure
    pyplot.close("all")


def test_a_closed_curve_repeats_its_first_point():
    (curve,) = plots.level_curves(lambda P: radius(P - [0.5, 0]), BOX, (-3, 3), level=1)
    assert np.array_equal(curve[0], curve[-1])
    assert np.abs(radius(curve - [0.5, 0]) - 1).max() < 2e-4
    assert plots.level_curves(radius, BOX, BOX, level=-1) == []


def test_a_curve_that_the_box_cuts_stays_open():
    arcs = plots.level_curves(radius, BOX, BOX, level=2.3)
    assert len(arcs) == 4
    for arc in arcs:
        assert np.abs(arc[[0, -1]]).max(axis=1) == pytest.approx(2)
        assert radius(arc[0] - arc[-1]) > 1
        assert np.abs(radius((arc[1:] + arc[:-1]) / 2) - 2.3).max() < 1e-3  # no chord


def test_boundary(ax):
    found = drawn(plots.boundary(SVM, X, Y, ax=ax))
    assert np.array_equal(found["y = +1"].get_offsets(), X[Y > 0])
    assert np.array_equal(found["support vector"].get_offsets(), X[SVM.support])
    assert np.abs(SVM.decision(found["f = 0"].get_xydata())).max() < 1e-3
    assert np.abs(SVM.decision(found["f = ±1"].get_xydata())) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("low", "high", "level"), [(-1, 1, 0), (0, 1, 0.5), (10, 14, 12)])
@pytest.mark.parametrize(
    ("fitted", "output"),
    [
        (lambda y: kmref.fit_ridge(K, X, y, ridge=0.1), "predict"),
        (
            lambda y: kmref.fit_feature_ridge(FEATURES, X, y, ridge=0.1),
            "predict",
        ),
        (lambda y: kmref.fit_svr(K, X, y, C=10, epsilon=0.1), "predict"),
        (lambda y: kmref.fit_gp(K, X, y, noise_variance=0.1), "mean"),
        (lambda y: kmref.fit_sparse_gp(K, X, y, inducing=X[::2], noise_variance=0.1), "mean"),
    ],
)
def test_a_regression_on_two_values_is_parted_halfway(ax, fitted, output, low, high, level):
    y = np.where(Y > 0, high, low)
    curve = drawn(plots.boundary(fit := fitted(y), X, y, resolution=61, ax=ax))[f"f = {level}"]
    assert getattr(fit, output)(curve.get_xydata()) == pytest.approx(level, abs=0.01 * (high - low))


def test_the_demos_ridge_fit_has_the_boundary_of_its_classifier():
    X, y = datasets.two_rings()
    ridge = kmref.fit_ridge_mean_loss(K, X, y, alpha=0.001)
    classifier = kmref.fit_least_squares_classifier(K, X, y, ridge=0.024)
    ours, theirs = (
        drawn(plots.boundary(fit, X, y, ax=Figure().subplots()))["f = 0"].get_xydata()
        for fit in (ridge, classifier)
    )
    assert np.allclose(ours, theirs)


def test_each_side_has_the_colour_of_its_class(ax):
    names = np.where(Y > 0, "in", "out")
    found = drawn(plots.boundary(kmref.fit_perceptron(K, X, names), X, names, ax=ax))
    (tints,) = (item for item in ax.collections if hasattr(item, "levels"))
    for side, name in enumerate(["in", "out"]):
        assert np.allclose(tints.get_facecolor()[side, :3], found[f"y = {name}"].get_fc()[0, :3])


def test_labels_are_plain_text(ax):
    plots.points(X[:3], [r"$\nonsense$", "_hidden", 3], ax=ax).figure.draw_without_rendering()
    assert list(drawn(ax)) == [r"y = $\nonsense$", "y = _hidden", "y = 3"]


def test_embedding(ax):
    plots.embedding(PCA, components=(3, 1), ax=ax)
    assert np.array_equal(ax.collections[0].get_offsets(), PCA.scores[:, [2, 0]])
    share = PCA.eigenvalues[2] / np.trace(kmref.center(K(X)))
    assert ax.get_xlabel().startswith(f"component 3 ({share:.0%}")


def test_a_centred_matrix_diverges_about_0(ax):
    centred = kmref.center(K(X))
    plain, diverging = plots.gram(centred, ax=plots.gram(K(X), ax=ax)).images
    assert plain.get_clim() == (0, 1) and plain.cmap.name == "viridis"
    assert diverging.get_clim() == (-centred.max(), centred.max())
    assert min(diverging.to_rgba(0.0)) > 0.95


def test_spectrum_shows_negative_values_and_hides_noise(ax):
    found = drawn(plots.spectrum(np.diag([1e-20, 3, -2, 1]), label="K", ax=ax))
    assert found["K"].get_xydata().tolist() == [[1, 3], [2, 1]]
    assert found["K: negative"].get_offsets().tolist() == [[4, 2]]


def test_witness(ax):
    w = np.array([bar.get_height() for bar in plots.witness(INDEFINITE, ax=ax).patches])
    assert f"= −{-w @ INDEFINITE @ w:.3g} <" in ax.get_title()


def test_profiles_differ_in_colour_and_dashes(ax):
    first, second = plots.profile(kmref.Laplacian(), 2, ax=plots.profile(K, ax=ax)).lines
    r, values = second.get_data()
    assert r[-1] == 2 and np.allclose(values, np.exp(-r))
    assert first.get_color() != second.get_color() and first.get_ls() != second.get_ls()


def test_regression_sorts_z_and_draws_the_data_once(ax):
    plots.regression(PATH.best, Z, ax=plots.regression(RIDGE, Z[::-1], ax=ax))
    assert np.allclose(ax.lines[0].get_data(), [Z, RIDGE.predict(Z)])
    assert len(ax.collections) == 1


def test_regularisation_path(ax):
    found = drawn(plots.regularisation_path(PATH, ax=ax))
    training = np.mean((PATH.predict(LINE) - VALUES) ** 2, axis=1)
    assert np.allclose(found["training"].get_ydata(), training[[1, 2, 0]])
    assert np.array_equal(found["leave-one-out"].get_ydata(), PATH.loo_error[[1, 2, 0]])


@pytest.mark.parametrize(("noise", "added", "of"), [(None, 0.1, "a new y"), (0, 0, "f")])
def test_gp_band(ax, noise, added, of):
    found = drawn(plots.gp(GP, Z[::-1], level=0.9, noise_variance=noise, samples=2, rng=0, ax=ax))
    outline = found[f"90% band for {of}"].get_paths()[0].vertices
    z, edge = outline.T
    assert np.allclose(np.abs(edge - GP.mean(z)), 1.6448536 * np.sqrt(GP.variance(z) + added))
    assert np.allclose([line.get_ydata() for line in ax.lines[1:]], GP.sample(Z, 2, rng=0))


def test_the_theory_keeps_its_slope_whatever_the_errors(ax):
    found = drawn(plots.convergence([100, 1], [0.01, 1], rate=-0.5, ax=ax))
    assert np.allclose(found["theory: slope −0.5"].get_data(), [[1, 100], [10**-0.5, 10**-1.5]])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: plots.points(LINE), "X must have 2 columns"),
        (lambda: plots.points(X, Y[1:]), "y has length 39"),
        (lambda: plots.points(X, Y * np.nan), "is NaN"),
        (lambda: plots.points(X, X), "one label per point"),
        (lambda: plots.points(np.ones((57, 2)), range(57)), "57 labels"),
        (lambda: plots.points(X, ax=Figure()), "ax must be"),
        (lambda: plots.boundary(PCA, X, Y), "decision, predict or mean"),
        (lambda: plots.boundary(RIDGE, X, Y), "two values, and these have 12"),
        (lambda: plots.boundary(kmref.fit_ridge(K, X, X, ridge=1), X, Y), "one target"),
        (lambda: plots.boundary(SVM, X, Y, resolution=10**7), "lower the resolution"),
        (lambda: plots.embedding(PCA, components=(0, 1)), "components"),
        (lambda: plots.embedding(PCA, components=(1, 4)), "from 1 to 3"),
        (lambda: plots.gram([1, 2]), "K must be a matrix"),
        (lambda: plots.gram([[np.nan]]), "NaN"),
        (lambda: plots.spectrum(np.zeros((2, 2))), "every eigenvalue"),
        (lambda: plots.witness(K(X)), "no witness"),
        (lambda: plots.regression(RIDGE, X), "z must be"),
        (lambda: plots.gp(GP, Z, samples=1), "rng"),
        (lambda: plots.convergence([1, 2], [1, 0]), "errors must be positive"),
        (lambda: plots.convergence([1, 2], [1]), "errors has 1"),
        (lambda: plots.level_curves(radius, (1, 0), BOX), "xlim"),
        (lambda: plots.level_curves(lambda P: P, BOX, BOX), "one value for each"),
        (lambda: plots.level_curves(lambda P: radius(P) * np.nan, BOX, BOX), "NaN"),
    ],
)
def test_a_refusal_names_the_cause_and_opens_no_figure(call, cause):
    before = pyplot.get_fignums()
    with pytest.raises((ValueError, TypeError), match=cause):
        call()
    assert pyplot.get_fignums() == before
