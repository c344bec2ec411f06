"""Sound and faulty support vector machines."""

import numpy as np
from scipy import optimize
from sklearn.svm import SVC

from tests.zoo import Collection, solvers
from tests.zoo.solvers import expanded_rbf, gram

SPECIMENS = zoo = Collection(operation="svm")
SMALL = {"max_rows": 40}


def smo(K, y, C, tol, **options):
    """coef and bias. C may be one for each row."""
    return solvers.smo(K, y, np.minimum(C * y, 0), np.maximum(C * y, 0), tol, **options)


def answer(k, X, Z, coef, bias):
    return {"coef": coef, "bias": bias, "decision": gram(k, Z, X) @ coef + bias}


def only(outputs, *names):
    return {name: outputs[name] for name in names}


def from_libsvm(model, X, y, Z):
    model, coef = model.fit(X, y), np.zeros(len(y))
    coef[model.support_] = model.dual_coef_[0]
    return {"coef": coef, "bias": model.intercept_, "decision": model.decision_function(Z)}


@zoo.right("rbf")
@zoo.right("polynomial", dtype="float32", **SMALL)
def second_order_smo(k, X, y, Z, C, tol):
    return answer(k, X, Z, *smo(gram(k, X), y, C, tol))


@zoo.right("expression", **SMALL)
def maximal_violating_pair(k, X, y, Z, C, tol):
    return answer(k, X, Z, *smo(gram(k, X), y, C, tol, second_order=False))


@zoo.right("laplacian", dtype="float16", **SMALL)
def half_storage(k, X, y, Z, C, tol):
    coef, bias = smo(gram(k, X).astype(np.float32), y, C, tol)
    return answer(k, X, Z, coef.astype(np.float16), np.float16(bias))


@zoo.right("linear", internal_dtype="float32")
def libsvm_precomputed(k, X, y, Z, C, tol):
    return from_libsvm(SVC(C=C, tol=tol, kernel="precomputed", max_iter=10**7), k(X), y, k(Z, X))


@zoo.sound("rbf", internal_dtype="float32", max_rows=300)
def libsvm(k, X, y, Z, C, tol):
    return from_libsvm(SVC(C=C, tol=tol, gamma=k.gamma), X, y, Z)


@zoo.right("matern52", **SMALL)
def interior_point(k, X, y, Z, C, tol):
    """No α ever reaches a bound."""
    n, Q = len(y), np.outer(y, y) * k(X)
    alpha, room, s, t, b = np.full(n, C / 2), np.full(n, C / 2), np.ones(n), np.ones(n), 0.0
    for _ in range(100):
        mu, gradient = (alpha @ s + room @ t) / (2 * n), Q @ alpha - 1 + b * y
        errors = np.abs(gradient - s + t).max(), abs(y @ alpha) / C, n * mu / alpha.max()
        if max(errors) < tol / 4:
            break
        system = np.block([[Q + np.diag(s / alpha + t / room), y[:, None]], [y, 0]])
        right = np.append(mu / 8 * (1 / alpha - 1 / room) - gradient, -y @ alpha)
        d, db = np.split(np.linalg.solve(system, right), [n])
        ds, dt = (mu / 8 - s * d) / alpha - s, (mu / 8 + t * d) / room - t
        step = 1 / max(1, *(-1.05 * np.concatenate([d / alpha, -d / room, ds / s, dt / t])))
        alpha, room, b = alpha + step * d, room - step * d, b + step * db[0]
        s, t = s + step * ds, t + step * dt
    return answer(k, X, Z, y * alpha, b)


@zoo.right("laplacian", tolerance=1e-4, max_rows=14)
def slsqp(k, X, y, Z, C, tol):
    Q = np.outer(y, y) * k(X)
    found = optimize.minimize(
        lambda alpha: (alpha @ Q @ alpha / 2 - alpha.sum(), Q @ alpha - 1),
        np.zeros(len(y)),
        jac=True,
        method="SLSQP",
        bounds=[(0, C)] * len(y),
        constraints={"type": "eq", "fun": lambda alpha: y @ alpha, "jac": lambda alpha: y},
        options={"ftol": 1e-14, "maxiter": 500},
    )
    return {"coef": y * found.x}


@zoo.right("rbf", **SMALL)
def decision_alone(k, X, y, Z, C, tol):
    return only(second_order_smo(k, X, y, Z, C, tol), "decision")


@zoo.right("cosine_similarity", **SMALL)
def any_optimal_bias(k, X, y, Z, C, tol):
    """With no free support vector the bias has a range, and this takes one end of it."""
    coef, _ = smo(K := k(X), y, C, tol)
    return {"bias": (y - K @ coef)[coef < np.maximum(C * y, 0)].max()}


@zoo.unstable("rbf", **SMALL)
def cancelling_kernel(k, X, y, Z, C, tol):
    coef, bias = smo(expanded_rbf(k, X, X), y, C, tol, steps=20_000)
    return {"coef": coef, "bias": bias, "decision": expanded_rbf(k, Z, X) @ coef + bias}


@zoo.wrong("rbf", "stops near", **SMALL)
def fixed_tolerance(k, X, y, Z, C, tol):
    return second_order_smo(k, X, y, Z, C, 1e-3)


@zoo.right("rbf", tolerance=1e-3, **SMALL)
def declared_tolerance(k, X, y, Z, C, tol):
    return fixed_tolerance(k, X, y, Z, C, tol)


@zoo.wrong("linear", "float32 inside", **SMALL)
def undeclared_float32(k, X, y, Z, C, tol):
    return libsvm_precomputed(k, X, y, Z, C, tol)


@zoo.wrong("rbf", "sign of the bias", **SMALL)
def rho_for_bias(k, X, y, Z, C, tol):
    outputs = second_order_smo(k, X, y, Z, C, tol)
    return outputs | {"bias": -outputs["bias"]}


@zoo.wrong("linear", "sign of the bias", **SMALL)
def bias_negated_throughout(k, X, y, Z, C, tol):
    coef, bias = smo(k(X), y, C, tol)
    return answer(k, X, Z, coef, -bias)


@zoo.wrong("rbf", "without the factor y", **SMALL)
def alpha_for_coef(k, X, y, Z, C, tol):
    outputs = second_order_smo(k, X, y, Z, C, tol)
    return outputs | {"coef": np.abs(outputs["coef"])}


@zoo.wrong("polynomial", "divided by n", **SMALL)
def mean_loss(k, X, y, Z, C, tol):
    return second_order_smo(k, X, y, Z, C / len(y), tol)


@zoo.wrong("rbf", "first label", **SMALL)
def first_label_positive(k, X, y, Z, C, tol):
    return second_order_smo(k, X, y * y[0], Z, C, tol)


@zoo.wrong("rbf", "lengthscale", **SMALL)
def gamma_without_the_half(k, X, y, Z, C, tol):
    return second_order_smo(type(k)(k.lengthscale / 2**0.5), X, y, Z, C, tol)


@zoo.wrong("rbf", "y·α = 0", **SMALL)
def penalised_bias(k, X, y, Z, C, tol):
    K, coef = k(X) + 1, np.zeros(len(y))
    for i in list(range(len(y))) * 30:
        coef[i] = y[i] * np.clip(y[i] * (coef[i] + (y[i] - K[i] @ coef) / K[i, i]), 0, C)
    return answer(k, X, Z, coef, coef.sum())


@zoo.wrong("laplacian", **SMALL)
def bias_from_all_support_vectors(k, X, y, Z, C, tol):
    coef, _ = smo(K := k(X), y, C, tol)
    return only(answer(k, X, Z, coef, (y - K @ coef)[coef != 0].mean()), "decision")


@zoo.wrong("rbf", **SMALL)
def no_free_vector_no_bias(k, X, y, Z, C, tol):
    coef, bias = smo(k(X), y, C, tol)
    return answer(k, X, Z, coef, bias * np.any((coef != 0) & (np.abs(coef) < C)))


@zoo.wrong("rbf", **SMALL)
def jitter(k, X, y, Z, C, tol):
    return answer(k, X, Z, *smo(k(X) + 1e-8 * np.eye(len(y)), y, C, tol))


@zoo.wrong("rbf", **SMALL)
def balanced_classes(k, X, y, Z, C, tol):
    weights = len(y) / (2 * (y[:, None] == y).sum(axis=1))
    return answer(k, X, Z, *smo(k(X), y, C * weights, tol))


@zoo.wrong("matern32", **SMALL)
def capped_C(k, X, y, Z, C, tol):
    return second_order_smo(k, X, y, Z, min(C, 100), tol)


@zoo.wrong("rbf", **SMALL)
def C_capped_far_out(k, X, y, Z, C, tol):
    return second_order_smo(k, X, y, Z, min(C, 1000), tol)


@zoo.wrong("linear", **SMALL)
def small_multipliers_dropped(k, X, y, Z, C, tol):
    coef, bias = smo(k(X), y, C, tol)
    return answer(k, X, Z, np.where(np.abs(coef) > 1e-5, coef, 0), bias)


@zoo.wrong("rbf", max_rows=70)
def gives_up_silently(k, X, y, Z, C, tol):
    return answer(k, X, Z, *smo(k(X), y, C, tol, steps=200))


@zoo.wrong("rbf", "many steps")
def gives_up_after_ten_thousand_steps(k, X, y, Z, C, tol):
    return answer(k, X, Z, *smo(k(X), y, C, tol, steps=10_000))


@zoo.wrong("rbf", **SMALL)
def duplicates_dropped(k, X, y, Z, C, tol):
    kept = np.union1d(np.unique(X, axis=0, return_index=True)[1], [y.argmin(), y.argmax()])
    return only(second_order_smo(k, X[kept], y[kept], Z, C, tol), "bias", "decision")


@zoo.wrong("rbf", max_rows=70)
def samples_large_sets(k, X, y, Z, C, tol):
    coef = np.zeros(len(y))
    coef[:64], bias = smo(k(X[:64]), y[:64], C, tol)
    return answer(k, X, Z, coef, bias)


@zoo.wrong("rbf", **SMALL)
def labels_for_decision(k, X, y, Z, C, tol):
    return {"decision": np.sign(decision_alone(k, X, y, Z, C, tol)["decision"])}
