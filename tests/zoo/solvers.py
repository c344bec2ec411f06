"""Ways to solve A·x = b that the specimens of `ridge` and `gp` share. Each keeps its dtype."""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import cg
from sklearn.gaussian_process import kernels as sk


def gram(k, X, Z=None):
    """Correct kernel values, so that a specimen is about its solver alone."""
    return k(X, Z).astype(X.dtype)


def system(k, X, ridge):
    return gram(k, X) + np.eye(len(X), dtype=X.dtype) * ridge


def expanded_rbf(k, X, Z):
    X, Z = X - Z.mean(0), Z - Z.mean(0)
    return np.exp(-k.gamma * np.maximum((X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * X @ Z.T, 0))


def cholesky(A, b):
    return linalg.cho_solve(linalg.cho_factor(A), b)


def lu(A, b):
    return linalg.lu_solve(linalg.lu_factor(A), b)


def qr(A, b):
    Q, R = linalg.qr(A)
    return linalg.solve_triangular(R, Q.T @ b)


def eigh(A, b, cutoff=-np.inf):
    values, vectors = linalg.eigh(A)
    return vectors @ (b.T @ vectors * np.where(values > cutoff * values[-1], 1 / values, 0)).T


def lstsq(A, b):
    return np.linalg.lstsq(A, b)[0]


def conjugate_gradients(A, b, tolerance, steps=None):
    if b.ndim == 2:
        return np.column_stack([conjugate_gradients(A, c, tolerance, steps) for c in b.T])
    return cg(A, b, rtol=tolerance, maxiter=steps)[0]


def nystrom(A, b, ridge, rank):
    K = A - ridge * np.eye(len(A))
    approximation = K[:, :rank] @ lstsq(K[:rank, :rank], K[:rank])
    return lu(approximation + ridge * np.eye(len(A)), b)


def sklearn_kernel(k):
    """The same kernel in scikit-learn's GP module."""
    match type(k).__name__:
        case "RBF":
            return sk.RBF(k.lengthscale)
        case "Matern":
            return sk.Matern(k.lengthscale, nu=k.nu)
        case "RationalQuadratic":
            return sk.RationalQuadratic(k.lengthscale, k.alpha)
        case "Periodic":
            return sk.ExpSineSquared(k.lengthscale, k.period)
        case "Scaled":
            return sk.ConstantKernel(k.scale) * sklearn_kernel(k.kernel)
    return sklearn_kernel(k.left) + sklearn_kernel(k.right)


def smo(K, targets, low, high, tol, start=0, steps=10**6, second_order=True):
    """The a in the box that maximises targets·a − ½aᵀKa, and the bias, in the arithmetic of K."""
    low, high, a = (each.astype(K.dtype) for each in (low, high, 0 * low + start))
    r, diagonal = targets.astype(K.dtype) - K @ a, K.diagonal()
    for _ in range(steps):
        up, down = np.where(a < high, r, -np.inf), np.where(a > low, r, np.inf)
        i, j = up.argmax(), down.argmin()
        bias = (up[i] + down[j]) / 2 if up[i] > -np.inf else down[j]
        if not up[i] - down[j] > tol:
            break
        curvature = np.maximum(diagonal[i] + diagonal - 2 * K[i], 1e-12)
        if second_order:
            j = ((r[i] - down) / np.sqrt(curvature)).argmax()
        rise, fall = high[i] - a[i], a[j] - low[j]
        t = min((r[i] - r[j]) / curvature[j], rise, fall)
        a[i], a[j] = high[i] if t == rise else a[i] + t, low[j] if t == fall else a[j] - t
        r -= t * (K[i] - K[j])
    return a, bias
