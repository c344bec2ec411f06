"""Sound and faulty implementations with a trend, weights, standardised or several targets."""

import math
from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg
from sklearn.kernel_ridge import KernelRidge

from tests.zoo import Collection, gp, solvers
from tests.zoo.solvers import gram, system

SPECIMENS = zoo = Collection(max_rows=70)
GP, RIDGE = {"operation": "gp"}, {"operation": "ridge"}
ORDINARY, UNIVERSAL = GP | {"trend": "constant"}, GP | {"trend": "linear"}
WEIGHTED = RIDGE | {"weights": True}
INTERPOLATOR = RIDGE | {"ranges": {"ridge": (0, 0)}}
LIKELIHOOD = "log_marginal_likelihood"


def basis(X, Z, degree, centred=True):
    """The monomials at X and at Z."""
    low, high = X.min(0), X.max(0)
    centre, width = (low / 2 + high / 2, np.where(high > low, high - low, 1)) if centred else (0, 1)
    terms = list(combinations_with_replacement(range(X.shape[1] + 1), degree))
    padded = (np.insert((points - centre) / width, 0, 1, axis=1) for points in (X, Z))
    return [np.column_stack([T[:, list(term)].prod(1) for term in terms]) for T in padded]


def bordered(k, X, y, Z, noise, degree, solve=solvers.lu, centred=True):
    (P, H), n = basis(X, Z, degree, centred), len(X)
    matrix = np.block([[system(k, X, noise), P], [P.T, 0 * P.T @ P]])
    sides = np.vstack([gram(k, X, Z), H.T])
    solution = solve(matrix, np.concatenate([y, np.zeros((P.shape[1], *y.shape[1:]), y.dtype)]))
    covariance = gram(k, Z) - sides.T @ solve(matrix, sides)
    return solution[:n], sides.T @ solution, covariance


def kriged(*arguments, **options):
    _, mean, covariance = bordered(*arguments, **options)
    return {"mean": mean, "variance": np.diag(covariance), "covariance": covariance}


def spline(*arguments, **options):
    coef, prediction, _ = bordered(*arguments, **options)
    return {"coef": coef, "prediction": prediction}


def least_squares(k, X, y, Z, noise, degree, centred=True):
    """Section 2.7 of Rasmussen and Williams, as it stands."""
    (P, H), A, cross = basis(X, Z, degree, centred), system(k, X, noise), gram(k, X, Z)
    by_P, by_y, by_k = (solvers.cholesky(A, B) for B in (P, y, cross))
    b, R = solvers.lu(P.T @ by_P, P.T @ by_y), H.T - P.T @ by_k
    a, volume = by_y - by_P @ b, np.linalg.slogdet(P.T @ by_P)[1]
    if centred and degree:
        volume += 2 * np.log(np.ptp(X, axis=0)).sum()
    logarithms = np.linalg.slogdet(A)[1] + volume + (len(X) - len(b)) * math.log(2 * math.pi)
    return {
        "mean": cross.T @ a + H @ b,
        "covariance": gram(k, Z) - cross.T @ by_k + R.T @ solvers.lu(P.T @ by_P, R),
        LIKELIHOOD: -((y - P @ b) @ a + logarithms) / 2,
    }


@zoo.right("rbf", **ORDINARY | {"max_rows": None})
@zoo.right("expression", **ORDINARY, dtype="float32")
def ordinary_by_lu(k, X, y, Z, noise):
    return kriged(k, X, y, Z, noise, 0)


@zoo.right("matern32", **ORDINARY)
def ordinary_by_least_squares(k, X, y, Z, noise):
    return least_squares(k, X, y, Z, noise, 0)


@zoo.right("matern12", **ORDINARY, ranges={"noise_variance": (0, 0)})
def ordinary_by_variogram(k, X, y, Z, noise):
    sill = k.diag(X[:1])[0]
    matrix = np.block([[sill - k(X), np.ones((len(X), 1))], [np.ones(len(X)), 0]])
    sides = np.vstack([sill - k(X, Z), np.ones(len(Z))])
    weights = solvers.lu(matrix, sides)
    return {"mean": y @ weights[:-1], "variance": (weights * sides).sum(0)}


@zoo.right("matern52", **UNIVERSAL, targets=True)
@zoo.right("polynomial", **UNIVERSAL, dtype="float32")
def universal_by_lu(k, X, y, Z, noise):
    return kriged(k, X, y, Z, noise, 1)


@zoo.right("rbf", **UNIVERSAL)
def universal_by_least_squares(k, X, y, Z, noise):
    return least_squares(k, X, y, Z, noise, 1)


@zoo.right("rbf", **GP, trend="quadratic")
def quadratic_by_lu(k, X, y, Z, noise):
    return kriged(k, X, y, Z, noise, 2)


@zoo.unstable("rbf", **GP, trend="quadratic")
def plain_monomials(k, X, y, Z, noise):
    return kriged(k, X, y, Z, noise, 2, centred=False)


@zoo.unstable("matern32", **UNIVERSAL)
def plain_normal_equations(k, X, y, Z, noise):
    return least_squares(k, X, y, Z, noise, 1, centred=False)


@zoo.unstable("rbf", **UNIVERSAL)
def pseudo_inverse(k, X, y, Z, noise):
    return kriged(k, X, y, Z, noise, 1, lambda A, b: linalg.pinv(A) @ b, centred=False)


@zoo.sound("rbf", **ORDINARY)
def ordinary_by_inverse(k, X, y, Z, noise):
    return kriged(k, X, y, Z, noise, 0, lambda A, b: np.linalg.inv(A) @ b)


@zoo.right("polyharmonic", **RIDGE, trend="quadratic")
def smoothing_spline(k, X, y, Z, ridge):
    return spline(k, X, y, Z, ridge, 2)


@zoo.right("Polyharmonic(2)", **INTERPOLATOR, trend="linear", targets=True)
def thin_plate(k, X, y, Z, ridge):
    return spline(k, X, y, Z, 0.0, 1)


@zoo.right("Polyharmonic(3)", **INTERPOLATOR, trend="constant")
def cubic_below_its_trend(k, X, y, Z, ridge):
    return spline(k, X, y, Z, 0.0, 0)


@zoo.wrong("Polyharmonic(3)", **INTERPOLATOR, trend="constant")
def interpolator_on_one_point(k, X, y, Z, ridge):
    return {"prediction": spline(k, X, y, Z, 0.0, 0)["prediction"] * k(X).any()}


@zoo.wrong("rbf", 'declare trend="constant"', **GP)
def undeclared_trend(k, X, y, Z, noise):
    return kriged(k, X, y, Z, noise, 0)


@zoo.wrong("rbf", 'declare trend="constant"', **RIDGE, trend="linear")
def slope_left_out(k, X, y, Z, ridge):
    return spline(k, X, y, Z, ridge, 0)


@zoo.wrong("matern32", "uncertainty of the trend", **ORDINARY)
def simple_kriging_variance(k, X, y, Z, noise):
    return {
        "mean": kriged(k, X, y, Z, noise, 0)["mean"],
        "variance": gp.only("variance", k, X, y, Z, noise),
    }


@zoo.wrong("rbf", "ordinary least squares", **UNIVERSAL)
def detrended_first(k, X, y, Z, noise):
    P, H = basis(X, Z, 1)
    b = solvers.lstsq(P, y)
    return {"mean": H @ b + gp.only("mean", k, X, y - P @ b, Z, noise)}


@zoo.wrong("rbf", "not the restricted one", **ORDINARY)
def profile_likelihood(k, X, y, Z, noise):
    w = solvers.lu(system(k, X, noise), np.ones(len(X)))
    return {LIKELIHOOD: gp.only(LIKELIHOOD, k, X, y - w @ y / w.sum(), Z, noise)}


@zoo.wrong("rbf", "1e-10 is added", **ORDINARY)
def kriging_with_a_hidden_nugget(k, X, y, Z, noise):
    return kriged(k, X, y, Z, noise + 1e-10, 0)


@zoo.wrong("rbf", **RIDGE, trend="constant")
def intercept_by_a_wide_prior(k, X, y, Z, ridge):
    return {"prediction": (k(Z, X) + 1e6) @ solvers.lu(system(k, X, ridge) + 1e6, y)}


@zoo.wrong("rbf", **GP, trend="quadratic")
def no_cross_terms(k, X, y, Z, noise):
    P, H = (np.column_stack([np.ones(len(A)), A - X[0], (A - X[0]) ** 2]) for A in (X, Z))
    matrix = np.block([[system(k, X, noise), P], [P.T, 0 * P.T @ P]])
    return {"mean": np.hstack([k(Z, X), H]) @ solvers.lu(matrix, np.pad(y, (0, P.shape[1])))}


def by_weights(k, X, y, Z, ridge, weights):
    """(WK + λI)a = Wy"""
    weights = np.ones(len(X), X.dtype) if weights is None else weights
    matrix = weights[:, None] * gram(k, X) + ridge * np.eye(len(X), dtype=X.dtype)
    coef = solvers.lu(matrix, (weights * y.T).T)
    return {"coef": coef, "prediction": gram(k, Z, X) @ coef}


@zoo.right("rbf", **WEIGHTED, targets=True)
@zoo.right("linear", **WEIGHTED, dtype="float32")
def weighted_rows(k, X, y, Z, ridge, weights=None):
    return by_weights(k, X, y, Z, ridge, weights)


@zoo.right("laplacian", **WEIGHTED | {"max_rows": 263}, targets=True)
def weighted_by_scikit_learn(k, X, y, Z, ridge, weights=None):
    model = KernelRidge(ridge, kernel="precomputed").fit(k(X), y, sample_weight=weights)
    return {"coef": model.dual_coef_, "prediction": model.predict(k(Z, X))}


@zoo.right("matern32", **WEIGHTED, trend="linear")
def weighted_with_a_trend(k, X, y, Z, ridge, weights=None):
    kept = np.ones(len(X), bool) if weights is None else weights > 0
    ridges = ridge if weights is None else ridge / weights[kept]
    return {"prediction": spline(k, X[kept], y[kept], Z, ridges, 1)["prediction"]}


@zoo.wrong("rbf", "weights are squared", **WEIGHTED)
def weights_on_both_sides(k, X, y, Z, ridge, weights=None):
    return by_weights(k, X, y, Z, ridge, None if weights is None else weights**2)


@zoo.wrong("rbf", "mean of 1", **WEIGHTED)
def normalised_weights(k, X, y, Z, ridge, weights=None):
    return by_weights(k, X, y, Z, ridge, None if weights is None else weights / weights.mean())


@zoo.wrong("rbf", **WEIGHTED)
def floored_weights(k, X, y, Z, ridge, weights=None):
    return by_weights(k, X, y, Z, ridge, None if weights is None else np.maximum(weights, 1e-8))


def standardised(k, X, y, Z, noise, scale):
    scale = scale if scale > 1e-8 else 1.0
    result = gp.posterior(k, X, (y - y.mean()) / scale, Z, noise)
    scaled = {name: result[name] * scale**2 for name in ("variance", "covariance")}
    return result | scaled | {"mean": y.mean() + scale * result["mean"]}


@zoo.right("matern52", **GP, standardizes="population", targets=True)
def normalize_y(k, X, y, Z, noise):
    return gp.from_sklearn(k, X, y, Z, noise, normalize_y=True)


@zoo.right("rbf", **GP, standardizes="sample", dtype="float32")
def by_the_sample_deviation(k, X, y, Z, noise):
    return standardised(k, X, y, Z, noise, y.std(ddof=1))


@zoo.wrong("rbf", 'declare standardizes="sample"', **GP, standardizes="population")
def the_other_deviation(k, X, y, Z, noise):
    return standardised(k, X, y, Z, noise, y.std(ddof=1))


@zoo.wrong("rbf", **GP, standardizes="population")
def variance_scaled_by_the_deviation(k, X, y, Z, noise):
    return {"variance": gp.only("variance", k, X, y, Z, noise) * y.std()}


@zoo.wrong("rbf", **GP, standardizes="population")
def epsilon_in_the_deviation(k, X, y, Z, noise):
    return standardised(k, X, y, Z, noise, y.std() + 1e-9)


@zoo.wrong("rbf", **GP, standardizes="population", targets=True)
def one_mean_for_all_targets(k, X, y, Z, noise):
    return {"mean": y.mean() + k(Z, X) @ solvers.lu(system(k, X, noise), y - y.mean())}


@zoo.wrong("rbf", **GP, targets=True)
def one_determinant_for_all_targets(k, X, y, Z, noise):
    A = system(k, X, noise)
    constant = y.size * math.log(2 * math.pi)
    return {LIKELIHOOD: -((y * solvers.lu(A, y)).sum() + np.linalg.slogdet(A)[1] + constant) / 2}
