"""Each estimator gives the values and the shapes of its namesake in scikit-learn."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import decomposition, gaussian_process, kernel_approximation, kernel_ridge, svm
from sklearn.base import clone
from sklearn.gaussian_process import kernels

import kmref
from kmref import RBF, estimators
from kmref.runtime import memory

RNG = np.random.default_rng(0)
X, Z, WEIGHTS = RNG.normal(size=(40, 2)), RNG.normal(size=(7, 2)), RNG.uniform(0.2, 3, 40)
Y = np.sin(2 * X[:, 0]) + X[:, 1] + RNG.normal(size=40) / 4
K, THEIR_K, GAMMA = RBF(1.25), kernels.RBF(1.25), 0.32
TARGETS = {"one": 50 + 9 * Y, "a column": Y[:, None], "three": np.c_[Y, 100 * Y**2, 0 * Y + 0.1]}
LABELS = {
    "two": np.where(Y > 0.4, "high", "low"),
    "four": np.array(["d", "a", "c", "b"])[np.digitize(Y, [-1, 0, 0.7])],
}
LIBSVM = {"gamma": GAMMA, "tol": 1e-7}  # it keeps its kernel values in float32

each_target = pytest.mark.parametrize("y", TARGETS.values(), ids=TARGETS)
each_labelling = pytest.mark.parametrize("y", LABELS.values(), ids=LABELS)


def assert_same(ours, theirs, within=1e-9):
    assert np.shape(ours) == np.shape(theirs)
    assert np.abs(ours - theirs).max() <= within * np.abs(theirs).max()


def assert_same_machine(ours, theirs):
    order = theirs.support_.argsort()
    assert np.array_equal(ours.support_, theirs.support_[order])
    assert np.array_equal(ours.support_vectors_, theirs.support_vectors_[order])
    assert_same(ours.intercept_, theirs.intercept_, 1e-4)
    if len(ours.intercept_) == 1:
        assert_same(ours.dual_coef_, theirs.dual_coef_[:, order], 1e-3)


@each_target
@pytest.mark.parametrize("weights", [None, 3.0, WEIGHTS], ids=["none", "one", "each"])
def test_kernel_ridge(y, weights):
    ours = estimators.KernelRidge(K, alpha=0.3).fit(X, y, weights)
    theirs = kernel_ridge.KernelRidge(0.3, kernel="rbf", gamma=GAMMA).fit(X, y, weights)
    assert_same(ours.predict(Z), theirs.predict(Z))
    assert_same(ours.dual_coef_, theirs.dual_coef_)


@pytest.mark.parametrize("kind", [estimators.KernelRidge, estimators.GaussianProcessRegressor])
def test_a_trend_carries_a_plane_far_from_the_data(kind):
    model = kind(K, trend="linear").fit(X, 3 + X @ [1, 2])
    assert_same(model.predict([[100.0, 1000.0]]), [2103.0])


@each_target
@pytest.mark.parametrize("normalize_y", [False, True])
@pytest.mark.parametrize("noise", [0.2, WEIGHTS], ids=["one", "each"])
def test_gp_regression(y, normalize_y, noise):
    ours = estimators.GaussianProcessRegressor(K, noise_variance=noise, normalize_y=normalize_y)
    theirs = gaussian_process.GaussianProcessRegressor(
        THEIR_K, alpha=noise, normalize_y=normalize_y, optimizer=None
    )
    ours.fit(X, y), theirs.fit(X, y)
    assert_same(ours.predict(Z), theirs.predict(Z))
    for spread in ({"return_std": True}, {"return_cov": True}):
        for pair in zip(ours.predict(Z, **spread), theirs.predict(Z, **spread), strict=True):
            assert_same(*pair)
    assert_same(ours.log_marginal_likelihood_value_, theirs.log_marginal_likelihood_value_)
    assert ours.sample_y(Z, 5).shape == theirs.sample_y(Z, 5).shape


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_normalize_y_works_at_any_scale(unit):
    model = estimators.GaussianProcessRegressor(K, normalize_y=True)
    plain = np.array(model.fit(X, Y).predict(Z, return_std=True))
    assert_same(np.array(model.fit(X, unit * Y).predict(Z, return_std=True)) / unit, plain)


@each_target
def test_draws_have_the_posteriors_mean_and_deviation(y):
    model = estimators.GaussianProcessRegressor(K, normalize_y=True).fit(X, y)
    (mean, deviation), draws = model.predict(Z, return_std=True), model.sample_y(Z, 10_000)
    assert np.abs((draws.mean(axis=-1) - mean) / deviation).max() < 0.05
    assert np.abs(draws.std(axis=-1) / deviation - 1).max() < 0.05
    assert np.array_equal(model.sample_y(Z), model.sample_y(Z))
    assert not np.array_equal(model.sample_y(Z), model.sample_y(Z, random_state=1))


def test_the_spread_is_one_thing_or_the_other():
    with pytest.raises(ValueError, match="not both"):
        estimators.GaussianProcessRegressor().fit(X, Y).predict(Z, True, True)


def test_a_tuned_gp_finds_scikit_learns_peak():
    ours = estimators.GaussianProcessRegressor(1.0 * K, tune=True).fit(X, Y)
    theirs = gaussian_process.GaussianProcessRegressor(1.0 * THEIR_K + kernels.WhiteKernel())
    found = [*ours.kernel_.parameters.values(), ours.noise_variance_]
    assert np.allclose(found, np.exp(theirs.fit(X, Y).kernel_.theta), rtol=1e-3)
    ours.set_params(fixed=["noise_variance"], bounds={"kernel.lengthscale": (1.2, 1.26)}).fit(X, Y)
    assert ours.noise_variance_ == 0.1
    assert 1.2 <= ours.kernel_.parameters["kernel.lengthscale"] <= 1.26


@each_labelling
def test_gp_classification(y):
    ours = estimators.GaussianProcessClassifier(4.0 * K).fit(X, y)
    theirs = gaussian_process.GaussianProcessClassifier(4.0 * THEIR_K, optimizer=None).fit(X, y)
    assert np.array_equal(ours.classes_, theirs.classes_)
    assert np.array_equal(ours.predict(Z), theirs.predict(Z))
    assert_same(ours.predict_proba(Z), theirs.predict_proba(Z), 1e-3)  # theirs is five erfs
    assert_same(ours.log_marginal_likelihood_value_, theirs.log_marginal_likelihood_value_, 1e-7)


def test_a_tuned_classifier_finds_scikit_learns_peak():
    ours = estimators.GaussianProcessClassifier(1.0 * K, tune=True, fixed=["scale"])
    theirs = gaussian_process.GaussianProcessClassifier(THEIR_K).fit(X, y := LABELS["two"])
    found = ours.fit(X, y).kernel_.parameters
    assert np.allclose(list(found.values()), [1, theirs.kernel_.length_scale], rtol=1e-3)
    plain = kmref.fit_gp_classifier(ours.kernel_, X, y)
    assert_same(np.array(ours.latent_mean_and_variance(Z)), [plain.mean(Z), plain.variance(Z)])
    with pytest.raises(ValueError, match="an f of its own"):
        ours.set_params(tune=False).fit(X, LABELS["four"]).latent_mean_and_variance(Z)


@each_labelling
@pytest.mark.parametrize("shape", ["ovr", "ovo"])
@pytest.mark.parametrize("weighing", ["none", "balanced", "both"])
def test_svc(y, shape, weighing):
    by_class = {"none": None, "balanced": "balanced", "both": {y[0]: 3.0}}[weighing]
    options = {"C": 2.0, "decision_function_shape": shape, "class_weight": by_class}
    weights = WEIGHTS if weighing == "both" else None
    ours = estimators.SVC(K, **options).fit(X, y, weights)
    theirs = svm.SVC(**options, **LIBSVM).fit(X, y, weights)
    assert np.array_equal(ours.predict(Z), theirs.predict(Z))
    assert_same(ours.decision_function(Z), theirs.decision_function(Z), 1e-5)
    assert_same_machine(ours, theirs)
    by_hand = K(Z, ours.support_vectors_) @ ours.dual_coef_.T + ours.intercept_
    assert_same(by_hand.squeeze(), ours.fit_.decision(Z))


def test_scores_by_class_do_not_depend_on_the_batch(monkeypatch):
    model = estimators.SVC(K).fit(X, LABELS["four"])
    whole = model.decision_function(Z)
    monkeypatch.setattr("kmref.estimators.svm._DECISIONS_AT_ONCE", 12)
    assert_same(model.decision_function(Z), whole)


def test_svr():
    ours = estimators.SVR(K, C=2.0, epsilon=0.3).fit(X, Y, WEIGHTS)
    theirs = svm.SVR(C=2.0, epsilon=0.3, **LIBSVM).fit(X, Y, WEIGHTS)
    assert_same(ours.predict(Z), theirs.predict(Z), 1e-5)
    assert_same_machine(ours, theirs)


def test_one_class_svm():
    ours = estimators.OneClassSVM(K, nu=0.3).fit(X, sample_weight=WEIGHTS)
    theirs = svm.OneClassSVM(nu=0.3, **LIBSVM).fit(X, sample_weight=WEIGHTS)
    assert np.array_equal(ours.predict(Z), theirs.predict(Z))
    assert_same(ours.decision_function(Z), theirs.decision_function(Z), 1e-5)
    assert_same(ours.score_samples(Z), theirs.score_samples(Z), 1e-5)
    assert_same(ours.offset_, theirs.offset_, 1e-5)
    assert_same_machine(ours, theirs)


@pytest.mark.parametrize(("components", "rows"), [(3, 40), (None, 8), (100, 8)])
def test_kernel_pca(components, rows):
    options = {"n_components": components, "alpha": 0.1, "fit_inverse_transform": True}
    ours = estimators.KernelPCA(K, **options)
    theirs = decomposition.KernelPCA(kernel="rbf", gamma=GAMMA, **options)
    kept = slice(rows - 1)  # theirs may keep the last eigenvalue, which is rounding alone
    assert_same(
        ours.fit_transform(X[:rows])[:, kept], theirs.fit_transform(X[:rows])[:, kept], 1e-7
    )
    assert len(ours.eigenvalues_) == min(components or rows - 1, rows)
    assert_same(ours.eigenvalues_[kept], theirs.eigenvalues_[kept])
    mine, other = ours.transform(Z), theirs.transform(Z)
    assert_same(mine[:, kept], other[:, kept], 1e-7)
    assert_same(ours.inverse_transform(mine), theirs.inverse_transform(other), 1e-6)


def test_the_way_back_from_scores_may_need_a_kernel_of_its_own():
    model = estimators.KernelPCA(RBF([1.0, 2.0]), n_components=5, alpha=1e-6)
    with pytest.raises(ValueError, match="does not apply to the scores"):
        model.inverse_transform(model.fit_transform(X))
    with pytest.raises(ValueError, match="does not apply to the scores"):
        clone(model).set_params(fit_inverse_transform=True).fit(X)
    scores = model.set_params(inverse_kernel=RBF(0.3)).fit_transform(X)
    assert_same(model.inverse_transform(scores), X, 1e-3)
    with pytest.raises(ValueError, match="X has 4 columns but transform's result has 5"):
        model.inverse_transform(scores[:, :4])


def test_nystroem_on_the_same_landmarks():
    theirs = kernel_approximation.Nystroem(gamma=GAMMA, n_components=8, random_state=0).fit(X)
    ours = estimators.Nystroem(K, landmarks=theirs.components_).fit(X)
    mine, other = ours.transform(Z), theirs.transform(Z)
    assert_same(mine @ mine.T, other @ other.T)


@pytest.mark.parametrize("landmarks", ["pivoted", "uniform"])
def test_nystroem_is_nystrom(landmarks):
    ours = estimators.Nystroem(K, n_components=8, landmarks=landmarks, random_state=5)
    plain = kmref.nystrom(K, X, rank=8, landmarks=landmarks, rng=5)
    assert np.array_equal(ours.fit_transform(X), plain(X))


@pytest.mark.parametrize("options", [{}, {"form": "phase"}, {"orthogonal": True}], ids=repr)
def test_random_fourier_is_random_fourier(options):
    ours = estimators.RandomFourier(K, n_components=9, random_state=5, **options)
    plain = kmref.random_fourier(K, dims=2, features=9, rng=5, **options)
    assert np.array_equal(ours.fit_transform(X), plain(X))


def test_what_only_an_estimator_stores_is_refused_first(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**8)
    line = np.linspace(0, 1, 1000)[:, None]
    with pytest.raises(kmref.TooLargeError, match="20 GP classifiers on 1,000 points"):
        estimators.GaussianProcessClassifier().fit(line, np.arange(1000) % 20)
    model = estimators.GaussianProcessRegressor().fit(line[:2], np.ones((2, 100)))
    with pytest.raises(kmref.TooLargeError, match="for each of 100 targets"):
        model.predict(line[:500], return_cov=True)


@pytest.mark.calibration
def test_a_bayesian_optimisation_without_noise_finishes_on_crowded_points():
    def branin(x, z):
        valley = z - 5.1 * (x / 2 / np.pi) ** 2 + 5 * x / np.pi - 6
        return valley**2 + 10 * (1 - 1 / 8 / np.pi) * np.cos(x) + 10

    rng, box = np.random.default_rng(0), ([-5, 0], [10, 15])
    tried = rng.uniform(*box, (5, 2))
    options = {"noise_variance": 0.0, "normalize_y": True, "tune": True}
    model = estimators.GaussianProcessRegressor(1.0 * RBF([1.0, 1.0]), **options)
    for _ in range(35):
        y = branin(*tried.T)
        near = tried[y.argmin()] + rng.normal(0, 0.02, (100, 2))
        candidates = np.vstack([near, rng.uniform(*box, (400, 2))])
        mean, deviation = model.fit(tried, y).predict(candidates, return_std=True)
        z = (y.min() - mean) / deviation
        gain = deviation * (z * norm.cdf(z) + norm.pdf(z))
        tried = np.vstack([tried, candidates[gain.argmax()]])
    assert model.fit_.condition > 1e11
    assert branin(*tried.T).min() < 5 / 4 / np.pi + 0.01
