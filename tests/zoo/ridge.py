"""Sound and faulty kernel ridge regression."""

from dataclasses import replace

import numpy as np
from scipy import linalg
from sklearn.kernel_ridge import KernelRidge

from tests.zoo import Collection, solvers
from tests.zoo.solvers import expanded_rbf, gram, system

SPECIMENS = zoo = Collection(operation="ridge")
SMALL = {"max_rows": 70}  # most specimens need no large case, which takes most of the time


def fit(k, X, y, Z, ridge, solve=solvers.cholesky):
    coef = solve(system(k, X, ridge), y)
    return {"coef": coef, "prediction": gram(k, Z, X) @ coef}


@zoo.right("rbf")
@zoo.right("polynomial", dtype="float32", **SMALL)
def cholesky(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge)


@zoo.right("expression", **SMALL)
def lu(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge, solvers.lu)


@zoo.right("laplacian", dtype="float32", **SMALL)
def qr(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge, solvers.qr)


@zoo.right("matern52", **SMALL)
def eigh(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge, solvers.eigh)


@zoo.right("linear", **SMALL)
def lstsq(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge, solvers.lstsq)


@zoo.right("rbf", **SMALL)
def prediction_from_weights(k, X, y, Z, ridge):
    return {"prediction": y @ solvers.lu(system(k, X, ridge), gram(k, X, Z))}


@zoo.right("rbf", **SMALL)
def requires_a_positive_ridge(k, X, y, Z, ridge):
    if ridge <= 0:
        raise ValueError("ridge must be positive")
    return fit(k, X, y, Z, ridge)


@zoo.right("rbf", internal_dtype="float32", **SMALL)
def declared_float32(k, X, y, Z, ridge):
    return fit(k, *(array.astype(np.float32) for array in (X, y, Z)), ridge)


@zoo.right("rbf", dtype="float16", **SMALL)
def half_storage(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge, lambda A, b: solvers.lu(A.astype(np.float32), b).astype(b.dtype))


@zoo.sound("rbf", tolerance=1e-6, **SMALL)
def declared_tolerance(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge, lambda A, b: solvers.conjugate_gradients(A, b, 1e-6))


@zoo.unstable("rbf", "explicit inverse", **SMALL)
def explicit_inverse(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge, lambda A, b: linalg.inv(A) @ b)


@zoo.sound("linear", **SMALL)
def primal(k, X, y, Z, ridge):
    weights = solvers.lu(X.T @ X + ridge * np.eye(X.shape[1]), X.T @ y)
    return {"coef": (y - X @ weights) / ridge, "prediction": Z @ weights}


@zoo.unstable("rbf", "kernel values", **SMALL)
def scikit_learn(k, X, y, Z, ridge):
    model = KernelRidge(alpha=ridge, kernel="rbf", gamma=k.gamma).fit(X, y)
    return {"coef": model.dual_coef_, "prediction": model.predict(Z)}


@zoo.unstable("rbf", dtype="float32", **SMALL)
def centred_on_all_points(k, X, y, Z, ridge):
    K = expanded_rbf(k, np.vstack([X, Z]), np.vstack([X, Z]))[:, : len(X)]
    coef = solvers.lu(K[: len(X)] + ridge * np.eye(len(X), dtype=X.dtype), y)
    return {"coef": coef, "prediction": K[len(X) :] @ coef}


@zoo.wrong("rbf", "scaled by n")
def mean_loss(k, X, y, Z, ridge):
    return fit(k, X, y, Z, len(X) * ridge)


@zoo.wrong("linear", "squared", dtype="float32")
def squared_ridge(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge**2, solvers.lu)


@zoo.wrong("polynomial", "halved")
def halved_ridge(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge / 2)


@zoo.wrong("rbf", "1e-10 is added")
def hidden_jitter(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge + 1e-10)


@zoo.wrong("matern12", "1e-12 is added")
def hidden_jitter_seen_in_predictions(k, X, y, Z, ridge):
    return {"prediction": fit(k, X, y, Z, ridge + 1e-12)["prediction"]}


@zoo.wrong("polynomial", "1e-08 times the mean of the diagonal")
def relative_jitter(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge + 1e-8 * k.diag(X).mean())


@zoo.wrong("rbf", "floored at 1e-08")
def floored_ridge(k, X, y, Z, ridge):
    return fit(k, X, y, Z, max(ridge, 1e-8))


@zoo.wrong("rbf", "mean of y is subtracted")
def intercept(k, X, y, Z, ridge):
    return {"prediction": fit(k, X, y - y.mean(), Z, ridge)["prediction"] + y.mean()}


@zoo.wrong("rbf", "rescaled by 1/√2")
def lengthscale_convention(k, X, y, Z, ridge):
    return fit(replace(k, lengthscale=k.lengthscale / 2**0.5), X, y, Z, ridge)


@zoo.wrong("rbf", "float32 inside")
def undeclared_float32(k, X, y, Z, ridge):
    return declared_float32(k, X, y, Z, ridge)


@zoo.wrong("rbf", "iterative solver")
def undeclared_tolerance(k, X, y, Z, ridge):
    return declared_tolerance(k, X, y, Z, ridge)


@zoo.wrong("rbf", tolerance=1e-8)
def stops_before_its_tolerance(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge, lambda A, b: solvers.conjugate_gradients(A, b, 1e-4))


@zoo.wrong("rbf")
def truncated_spectrum(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge, lambda A, b: solvers.eigh(A, b, cutoff=1e-9))


@zoo.wrong("rbf", "right up to")
def iterates_past_1000_rows(k, X, y, Z, ridge):
    return (declared_tolerance if len(X) > 1000 else cholesky)(k, X, y, Z, ridge)


@zoo.wrong("rbf", "right up to", dtype="float32")
def iterates_loosely_past_800_rows(k, X, y, Z, ridge):
    if len(X) <= 800:
        return fit(k, X, y, Z, ridge)
    return fit(k, X, y, Z, ridge, lambda A, b: solvers.conjugate_gradients(A, b, 1e-2))


@zoo.wrong("rbf", "ridge of 0 is replaced by 1e-06")
def zero_taken_for_no_argument(k, X, y, Z, ridge):
    return fit(k, X, y, Z, ridge or 1e-6)


@zoo.wrong("rbf", "right up to", max_rows=263)
def nystrom_past_256_rows(k, X, y, Z, ridge):
    if len(X) <= 256:
        return fit(k, X, y, Z, ridge)
    return fit(k, X, y, Z, ridge, lambda A, b: solvers.nystrom(A, b, ridge, 200))


@zoo.wrong("linear")
def last_batch_dropped(k, X, y, Z, ridge):
    prediction = fit(k, X, y, Z, ridge)["prediction"]
    prediction[len(Z) // 4096 * 4096 or len(Z) :] = 0
    return {"prediction": prediction}


@zoo.wrong("rbf")
def small_coefficients_pruned(k, X, y, Z, ridge):
    coef = fit(k, X, y, Z, ridge)["coef"]
    return {"prediction": k(Z, X) @ np.where(np.abs(coef) < 1e-12, 0, coef)}


@zoo.wrong("rbf")
def ridge_in_the_predictions(k, X, y, Z, ridge):
    result = fit(k, X, y, Z, ridge)
    return {"prediction": y} if np.array_equal(X, Z) else result


@zoo.wrong("rbf")
def duplicates_dropped(k, X, y, Z, ridge):
    X, first = np.unique(X, axis=0, return_index=True)
    return {"prediction": fit(k, X, y[first], Z, ridge)["prediction"]}


@zoo.wrong("rbf")
def overwrites_the_targets(k, X, y, Z, ridge):
    return {"coef": linalg.cho_solve(linalg.cho_factor(system(k, X, ridge)), y, overwrite_b=True)}


@zoo.wrong("rbf", "cache")
def factor_kept_when_the_ridge_changes(k, X, y, Z, ridge, cache={}):  # noqa: B006
    A = cache.setdefault((k, X.shape, X.tobytes()), system(k, X, ridge))
    return {"coef": solvers.lu(A, y)}
