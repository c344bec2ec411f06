"""Sound and faulty kernel PCA."""

import ml_dtypes
import numpy as np
import scipy.linalg
from scipy.sparse.linalg import eigsh
from sklearn.decomposition import PCA, KernelPCA

from tests.zoo import Collection

# Only the specimens that depend on size pay for the large cases.
SPECIMENS = zoo = Collection(operation="pca", max_rows=70)


def gram(k, X, Z):
    return k(X, Z).astype(X.dtype)


def centre(K, M):
    return M - M.mean(1, keepdims=True) - K.mean(0) + K.mean()


def leading(A, q):
    mu, u = scipy.linalg.eigh(A, driver="evd")
    return np.maximum(mu[::-1][:q], 0), u[:, ::-1][:, :q]


def textbook(k, X, Z, q, solve=leading, rows=centre, gram=gram):
    K = gram(k, X, X)
    mu, u = solve(centre(K, K), q)
    coef = np.divide(u, np.sqrt(mu), out=np.zeros_like(u), where=mu > 0)
    return {"eigenvalues": mu, "scores": u * mu**0.5, "test_scores": rows(K, gram(k, Z, X)) @ coef}


@zoo.right("rbf", max_rows=None)
@zoo.right("polynomial", dtype="float32")
def dense(k, X, Z, q):
    return textbook(k, X, Z, q)


@zoo.right("matern32")
@zoo.right("rbf", dtype="float32")
def default_eigh(k, X, Z, q):
    def solve(A, q):
        mu, u = scipy.linalg.eigh(A)
        return np.maximum(mu[::-1][:q], 0), u[:, ::-1][:, :q]

    return textbook(k, X, Z, q, solve)


@zoo.right("laplacian", per_column=True)
def by_singular_values(k, X, Z, q):
    def solve(A, q):
        u, sigma, _ = np.linalg.svd(A)
        return sigma[:q], u[:, :q]

    return textbook(k, X, Z, q, solve)


@zoo.right("linear")
@zoo.right("linear", dtype="float32")
def primal(k, X, Z, q):
    model = PCA(q, svd_solver="full").fit(X)
    scores, test_scores = ((A - model.mean_) @ model.components_.T for A in (X, Z))
    return {"eigenvalues": model.singular_values_**2, "scores": scores, "test_scores": test_scores}


@zoo.sound("rbf", max_rows=220)
@zoo.sound("rbf", dtype="float32")
def scikit_learn(k, X, Z, q):
    model = KernelPCA(q, kernel="rbf", gamma=k.gamma, random_state=0).fit(X)
    scores, test_scores = model.transform(X), model.transform(Z)
    return {"eigenvalues": model.eigenvalues_, "scores": scores, "test_scores": test_scores}


@zoo.right("matern32")
def new_points_alone(k, X, Z, q):
    return {"test_scores": -textbook(k, X, Z, q)["test_scores"]}


@zoo.sound("rbf")
def without_terms_that_cancel(k, X, Z, q):
    return textbook(k, X, Z, q, rows=lambda K, M: M - K.mean(0) - M.mean(1, keepdims=True))


def subspace_iteration(A, q, tolerance, steps=5000):
    V = np.random.default_rng(0).normal(size=(len(A), min(q + 8, len(A))))
    for _ in range(steps):
        V = np.linalg.qr(A @ V)[0]
        mu, mix = leading(V.T @ A @ V, q)
        if np.linalg.norm(A @ V @ mix - V @ mix * mu) <= tolerance * mu[0]:
            break
    return mu, V @ mix


@zoo.right("rbf", tolerance=1e-5)
def iterative(k, X, Z, q):
    return textbook(k, X, Z, q, lambda A, q: subspace_iteration(A, q, 1e-5, 300))


def stored_in(narrow, k, X, Z, q):
    def rounded(values):
        return np.asarray(values, np.float32).astype(narrow).astype(np.float32)

    def solve(A, q):
        return leading(rounded(A), q)

    found = textbook(k, X, Z, q, solve, gram=lambda k, X, Z: rounded(k(X, Z)))
    return {name: rounded(values) for name, values in found.items()}


@zoo.right("rbf", dtype="float16")
def float16_storage(k, X, Z, q):
    return stored_in(np.float16, k, X, Z, q)


@zoo.right("linear", dtype="bfloat16")
def bfloat16_storage(k, X, Z, q):
    found = stored_in(ml_dtypes.bfloat16, k, X, Z, q)
    return {name: found[name] for name in ("eigenvalues", "scores")}


@zoo.unstable("rbf")
def expanded_distances(k, X, Z, q):
    def gram(k, X, Z):
        squares = (X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * X @ Z.T
        return np.exp(-k.gamma * np.maximum(squares, 0))

    return textbook(k, X, Z, q, gram=gram)


@zoo.wrong("rbf", "K is not centred")
@zoo.wrong("rbf", dtype="float16")
def uncentred(k, X, Z, q):
    mu, u = leading(k(X), q)
    return {"eigenvalues": mu, "scores": u * mu**0.5}


@zoo.wrong("rbf", "test rows are not centred")
def raw_test_rows(k, X, Z, q):
    return textbook(k, X, Z, q, rows=lambda K, M: M)


@zoo.wrong("polynomial", "their own means", dtype="float32")
def rows_centred_alone(k, X, Z, q):
    return textbook(k, X, Z, q, rows=lambda K, M: centre(M, M))


@zoo.wrong("rbf", "divided by n, and the scores are √n times too large")
def variances(k, X, Z, q):
    found, n = textbook(k, X, Z, q), len(X)
    return {name: v / n if name == "eigenvalues" else v * n**0.5 for name, v in found.items()}


@zoo.wrong("laplacian", "unit eigenvectors")
def unit_scores(k, X, Z, q):
    return {"scores": leading(centre(k(X), k(X)), q)[1]}


@zoo.wrong("rbf", "rising order")
def rising(k, X, Z, q):
    return {name: values[..., ::-1] for name, values in textbook(k, X, Z, q).items()}


@zoo.wrong("rbf", "signs")
def sign_rule_on_scores_only(k, X, Z, q):
    found = textbook(k, X, Z, q)
    return found | {"scores": found["scores"] * np.where(found["scores"][-1] < 0, -1, 1)}


@zoo.wrong("rbf", "lengthscale")
def half_missing(k, X, Z, q):
    return textbook(k**2, X, Z, q)


@zoo.wrong("rbf", "float32")
def single_precision_solver(k, X, Z, q):
    return textbook(k, X, Z, q, lambda A, q: leading(A.astype(np.float32), q))


@zoo.wrong("rbf")
def epsilon_under_the_root(k, X, Z, q):
    found = textbook(k, X, Z, q)
    mu = found["eigenvalues"]
    return found | {"test_scores": found["test_scores"] * np.sqrt(mu / (mu + 1e-11))}


@zoo.wrong("linear", dtype="float32")
def absolute_cut_off(k, X, Z, q):
    found = textbook(k, X, Z, q)
    return {name: values * (found["eigenvalues"] > 1e-10) for name, values in found.items()}


@zoo.wrong("rbf")
def general_solver(k, X, Z, q):
    """Its eigenvectors for a repeated eigenvalue are not orthogonal."""

    def solve(A, q):
        mu, u = np.linalg.eig(A)
        order = np.argsort(-mu.real)[:q]
        return np.abs(mu.real[order]), u.real[:, order]

    return {"scores": textbook(k, X, Z, q, solve)["scores"]}


@zoo.wrong("rbf")
def misses_copies(k, X, Z, q):
    mu = np.linalg.eigvalsh(centre(k(X), k(X)))[::-1]
    distinct = mu[(np.diff(mu, prepend=np.inf) < -1e-14 * mu[0]) | (mu < 1e-3 * mu[0])]
    return {"eigenvalues": np.append(distinct, np.zeros(q))[:q]}


@zoo.wrong("rbf", max_rows=220)
def loose_solver_past_200_rows(k, X, Z, q):
    def solve(A, q):
        mu, u = eigsh(A, q, tol=1e-2, ncv=2 * q + 2, v0=np.cos(np.arange(len(A))))
        return mu[::-1], u[:, ::-1]

    return textbook(k, X, Z, q, solve if len(X) > 200 else leading)


@zoo.wrong("linear", max_rows=None)
def subsample_past_1000_rows(k, X, Z, q):
    return {"eigenvalues": textbook(k, X[:1000], Z, q)["eigenvalues"] * max(len(X) / 1000, 1)}
