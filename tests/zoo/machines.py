"""Sound and faulty SVR, one-class SVMs, and machines with weights."""

import numpy as np
from scipy import optimize
from sklearn.svm import SVC, SVR, OneClassSVM

from tests.zoo import Collection
from tests.zoo.solvers import expanded_rbf, gram, smo

regressors = Collection(operation="svr", max_rows=40)
detectors = Collection(operation="one_class", max_rows=40)
weighers = Collection(operation="svm", weights=True, max_rows=40)
LIBSVM = {"internal_dtype": "float32", "max_rows": None}


def solved_svr(K, y, C, epsilon, tol, **options):
    n, C = len(y), C * np.ones(len(y))
    targets, box = np.r_[y - epsilon, y + epsilon], (np.r_[0 * C, -C], np.r_[C, 0 * C])
    a, bias = smo(np.tile(K, (2, 2)), targets, *box, tol, **options)
    return a[:n] + a[n:], bias


def solved_one_class(K, total, tol, **options):
    zero = np.zeros(len(K))
    return smo(K, zero, zero, zero + 1, tol, np.clip(total - np.arange(len(K)), 0, 1), **options)


def answer(name, K, coef, bias):
    return {"coef": coef, "bias": bias, name: K @ coef + bias}


def from_libsvm(model, K, rows=slice(None)):
    coef = np.zeros(K.shape[1])
    coef[np.arange(len(coef))[rows][model.support_]] = model.dual_coef_[0]
    return coef, model.intercept_[0]


@regressors.right("rbf", weights=True, max_rows=300)
@regressors.right("polynomial", dtype="float32")
def smo_svr(k, X, y, Z, C, epsilon, tol, weights=1, **options):
    found = solved_svr(gram(k, X), y, C * weights, epsilon, tol, **options)
    return answer("prediction", gram(k, Z, X), *found)


@regressors.right("expression")
def steepest_pair_svr(k, X, y, Z, C, epsilon, tol):
    return smo_svr(k, X, y, Z, C, epsilon, tol, second_order=False)


@regressors.right("matern32", weights=True)
def prediction_alone(k, X, y, Z, C, epsilon, tol, weights=1):
    return {"prediction": smo_svr(k, X, y, Z, C, epsilon, tol, weights)["prediction"]}


@regressors.right("rbf")
def centred_targets(k, X, y, Z, C, epsilon, tol):
    coef, bias = solved_svr(k(X), y - y.mean(), C, epsilon, tol)
    return answer("prediction", k(Z, X), coef, bias + y.mean())


@regressors.right("linear", **LIBSVM)
def libsvm_svr(k, X, y, Z, C, epsilon, tol):
    model = SVR(C=C, epsilon=epsilon, tol=tol, kernel="precomputed").fit(k(X), y)
    return answer("prediction", K := k(Z, X), *from_libsvm(model, K))


@regressors.unstable("rbf")
def cancelling_svr(k, X, y, Z, C, epsilon, tol):
    found = solved_svr(expanded_rbf(k, X, X), y, C, epsilon, tol, steps=20_000)
    return answer("prediction", expanded_rbf(k, Z, X), *found)


@regressors.wrong("rbf", "ε is halved")
def tube_as_its_width(k, X, y, Z, C, epsilon, tol):
    return smo_svr(k, X, y, Z, C, epsilon / 2, tol)


@regressors.wrong("rbf")
def zero_epsilon_as_the_default(k, X, y, Z, C, epsilon, tol):
    return smo_svr(k, X, y, Z, C, epsilon or 0.1, tol)


@regressors.wrong("laplacian", "standardised")
def standardised_targets(k, X, y, Z, C, epsilon, tol):
    scale = y.std() or 1
    coef, bias = solved_svr(k(X), y / scale, C, epsilon, tol / scale)
    return answer("prediction", k(Z, X), coef * scale, bias * scale)


@regressors.wrong("rbf")
def bias_without_epsilon(k, X, y, Z, C, epsilon, tol):
    coef, bias = solved_svr(k(X), y, C, epsilon, tol)
    free = (coef != 0) & (abs(coef) < C)
    return answer(
        "prediction", k(Z, X), coef, (y - k(X) @ coef)[free].mean() if free.any() else bias
    )


@regressors.wrong("rbf")
def no_support_vector_no_bias(k, X, y, Z, C, epsilon, tol):
    coef, bias = solved_svr(k(X), y, C, epsilon, tol)
    return {"prediction": k(Z, X) @ coef + bias * coef.any()}


@regressors.wrong("linear", "sign of coef")
def multipliers_swapped(k, X, y, Z, C, epsilon, tol):
    outputs = smo_svr(k, X, y, Z, C, epsilon, tol)
    return outputs | {"coef": -outputs["coef"]}


@regressors.wrong("rbf", "many steps", max_rows=None)
def svr_gives_up(k, X, y, Z, C, epsilon, tol):
    return smo_svr(k, X, y, Z, C, epsilon, tol, steps=8000)


@regressors.wrong("rbf", weights=True)
def weights_on_one_side(k, X, y, Z, C, epsilon, tol, weights=1):
    one, n = np.ones(len(y)), len(y)
    box = np.r_[0 * one, -C * one], np.r_[C * weights * one, 0 * one]
    a, bias = smo(np.tile(k(X), (2, 2)), np.r_[y - epsilon, y + epsilon], *box, tol)
    return answer("prediction", k(Z, X), a[:n] + a[n:], bias)


@detectors.right("rbf", max_rows=300)
@detectors.right("polynomial", dtype="float32")
@detectors.right("linear")
def smo_one_class(k, X, Z, nu, tol, **options):
    found = solved_one_class(gram(k, X), nu * len(X), tol, **options)
    return answer("decision", gram(k, Z, X), *found)


@detectors.right("matern52")
def the_papers_scale_converted(k, X, Z, nu, tol):
    zero, total = np.zeros(len(X)), nu * len(X)
    coef, bias = smo(k(X), zero, zero, zero + 1 / total, tol / total, zero + 1 / len(X))
    return {"decision": (k(Z, X) @ coef + bias) * total}


@detectors.right("laplacian", tolerance=1e-4, max_rows=14)
def slsqp_one_class(k, X, Z, nu, tol):
    K, one = k(X), np.ones(len(X))
    found = optimize.minimize(
        lambda a: (a @ K @ a / 2, K @ a),
        nu * one,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(X),
        constraints={"type": "eq", "fun": lambda a: a.sum() - nu * len(X), "jac": lambda a: one},
        options={"ftol": 1e-15, "maxiter": 500},
    )
    return {"coef": found.x}


@detectors.right("matern32", **LIBSVM)
def libsvm_one_class(k, X, Z, nu, tol):
    model = OneClassSVM(nu=nu, tol=tol, kernel="precomputed").fit(k(X))
    return answer("decision", K := k(Z, X), *from_libsvm(model, K))


@detectors.wrong("rbf", "as in the paper")
def the_papers_scale(k, X, Z, nu, tol):
    return {name: v / (nu * len(X)) for name, v in smo_one_class(k, X, Z, nu, tol).items()}


@detectors.wrong("rbf", "sign of the bias")
def rho_for_bias(k, X, Z, nu, tol):
    outputs = smo_one_class(k, X, Z, nu, tol)
    return outputs | {"bias": -outputs["bias"]}


@detectors.wrong("rbf", "rounded up")
def whole_rows(k, X, Z, nu, tol):
    return smo_one_class(k, X, Z, np.ceil(nu * len(X)) / len(X), tol)


@detectors.wrong("rbf")
def at_least_one_row(k, X, Z, nu, tol):
    return smo_one_class(k, X, Z, max(nu, 1 / len(X)), tol)


@detectors.wrong("laplacian")
def rho_as_a_quantile(k, X, Z, nu, tol):
    coef, _ = solved_one_class(k(X), nu * len(X), tol)
    return {"decision": k(Z, X) @ coef - np.quantile(k(X) @ coef, nu)}


@detectors.wrong("polynomial")
def a_ball_in_place_of_a_plane(k, X, Z, nu, tol):
    """Tax and Duin's data description, which is the same only if k(x, x) is constant."""
    zero, total = np.zeros(len(X)), nu * len(X)
    return {"coef": smo(k(X), total * k.diag(X) / 2, zero, zero + 1, tol, zero + nu)[0]}


@weighers.right("rbf")
@weighers.right("matern32", dtype="float32")
def weighted_smo(k, X, y, Z, C, tol, weights=1):
    found = smo(gram(k, X), y, np.minimum(C * weights * y, 0), np.maximum(C * weights * y, 0), tol)
    return answer("decision", gram(k, Z, X), *found)


@weighers.right("linear", internal_dtype="float32", max_rows=70)
def libsvm_without_the_rows_of_weight_0(k, X, y, Z, C, tol, weights):
    rows = weights > 0
    model = SVC(C=C, tol=tol, kernel="precomputed").fit(k(X[rows]), y[rows], weights[rows])
    return answer("decision", K := k(Z, X), *from_libsvm(model, K, rows))


@weighers.wrong("linear", "rows of weight 0")
def renumbered_rows(k, X, y, Z, C, tol, weights):
    rows = weights > 0
    found = weighted_smo(k, X[rows], y[rows], Z, C, tol, weights[rows])
    return {"decision": k(Z, X[: rows.sum()]) @ found["coef"] + found["bias"]}


@weighers.wrong("rbf", "mean of 1")
def normalised_weights(k, X, y, Z, C, tol, weights):
    return weighted_smo(k, X, y, Z, C, tol, weights / weights.mean())


@weighers.wrong("rbf")
def a_floor_under_the_weights(k, X, y, Z, C, tol, weights):
    return weighted_smo(k, X, y, Z, C, tol, np.maximum(weights, 1e-5))


@weighers.wrong("rbf")
def equal_weights_ignored(k, X, y, Z, C, tol, weights):
    return weighted_smo(k, X, y, Z, C, tol, weights if np.ptp(weights) else 1)


SPECIMENS = regressors + detectors + weighers
