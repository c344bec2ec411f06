"""What GPU code was seen to do, emulated in NumPy. docs/gpu.md has the measurements."""

import numpy as np
from scipy import linalg

from tests.zoo import Collection
from tests.zoo.formats import bfloat16, single, tf32
from tests.zoo.gram_sound import squared_distances
from tests.zoo.solvers import gram, system

SPECIMENS = zoo = Collection(dtype="float32", max_rows=30)


def tensor_cores(A, B):
    return tf32(A) @ tf32(B)


def expanded(X, Z, product):
    return np.maximum((X * X).sum(1)[:, None] + (Z * Z).sum(1) - 2 * product(X, Z.T), 0)


def fast_exp(t):
    """`__expf` rounds t·log₂e first, so its error grows with t. Subnormal results are flushed."""
    y = np.exp2(single(t) * np.float32(np.log2(np.e)))
    return np.where(y < np.finfo(np.float32).tiny, 0, y)


@zoo.right("polynomial", internal_dtype="tf32")
@zoo.wrong("polynomial", "TF32 inside")
def truncated_products(k, X, Z):
    return (k.gamma * tensor_cores(X, Z.T) + k.coef0) ** k.degree


@zoo.wrong("matern12", "move in jumps")
def tf32_past_25_rows(k, X, Z):
    """As in `torch.cdist`. The root makes the errors on the diagonal as large as bfloat16's."""
    small = max(len(X), len(Z)) <= 25
    squares = squared_distances(X, Z) if small else expanded(X, Z, tensor_cores)
    return np.exp(-np.sqrt(squares) / k.lengthscale)


@zoo.wrong("matern12", "move in jumps")
def autocast(k, X, Z):
    squares = expanded(X, Z, lambda A, B: bfloat16(bfloat16(A) @ bfloat16(B)))
    return np.exp(-np.sqrt(squares) / k.lengthscale)


@zoo.wrong("matern12", "move in jumps", dtype="float64")
def single_precision_before_a_root(k, X, Z):
    return np.exp(-np.sqrt(expanded(single(X), single(Z), np.matmul)) / k.lengthscale)


@zoo.wrong(None, "TF32 inside", operation="kernel", dims=2, max_rows=200)
def tf32_spoils_positivity(X, Z):
    """Rounded to nearest, as by cuBLAS, a square can go negative. Its clamp does the damage."""
    up = 1 + 2.0**-11
    return np.exp(-expanded(X, Z, lambda A, B: tensor_cores(A * up, B * up)))


@zoo.wrong("rbf", "TF32 inside", operation="gp")
def tf32_in_the_last_product(k, X, y, Z, noise_variance):
    V = linalg.solve_triangular(
        np.linalg.cholesky(system(k, X, noise_variance)), gram(k, X, Z), lower=True
    )
    return {"covariance": gram(k, Z) - (tensor_cores(V.T, V) if len(X) > 1 else V.T @ V)}


@zoo.right("rbf", operation="nystrom", internal_dtype="tf32")
def truncated_features(k, X, landmarks):
    values, vectors = np.linalg.eigh(gram(k, landmarks))
    kept = values > values[-1] * len(values) * 2.0**-23
    features = tensor_cores(gram(k, X, landmarks), vectors[:, kept] / np.sqrt(values[kept]))
    return tensor_cores(features, features.T)


@zoo.unstable("rbf", "test rows are not centred", operation="pca", internal_dtype="tf32")
def fault_within_what_cancellation_could_do(k, X, Z, components):
    K = gram(k, X)
    values, vectors = np.linalg.eigh(K - K.mean(0) - K.mean(1)[:, None] + K.mean())
    roots, vectors = np.sqrt(values[::-1][:components]), vectors[:, ::-1][:, :components]
    return {"scores": vectors * roots, "test_scores": gram(k, Z, X) @ vectors / roots}


@zoo.right("rbf")
def fast_exponential(k, X, Z):
    return fast_exp(-k.gamma * squared_distances(X, Z))


@zoo.unstable("rbf", "rescaled by 0.999998")
def short_constant_for_log2_e(k, X, Z):
    return np.exp2(np.float32(-1.4427 * k.gamma) * squared_distances(X, Z))


@zoo.unstable("rational_quadratic")
def fast_power(k, X, Z):
    """`__powf` takes a log₂ that is off by a fixed amount near 1, at most about 3.5·2⁻²⁴."""
    base = 1 + squared_distances(X, Z) / np.float32(2 * k.alpha * k.lengthscale**2)
    return np.exp2(-k.alpha * (np.log2(base) + np.float32(3.5 * 2.0**-24) * (base > 1)))


@zoo.unstable("linear", "kept in half precision", dtype="float16")
def tensor_cores_with_a_half_accumulator(k, X, Z):
    K = np.zeros((len(X), len(Z)), np.float16)
    for c in range(0, X.shape[1], 16):
        K = (K + single(X[:, c : c + 16]) @ single(Z[:, c : c + 16]).T).astype(np.float16)
    return K


@zoo.unstable("rbf", "kept in float16", operation="matvec", dtype="float16", max_rows=None)
def blocks_added_into_a_half_output(k, X, Z, v):
    sums = np.add.reduceat(k(X, Z) * v, np.arange(0, len(v), 64), axis=1)
    return np.cumsum(sums.astype(np.float16), axis=1)[:, -1]


@zoo.right("rbf")
def strides_checked_even_for_one_row(k, X, Z):
    """As in torch's efficient attention, behind an adapter that asks for C order."""
    X, Z = np.ascontiguousarray(X), np.ascontiguousarray(Z)
    if any(A.strides != (A.shape[1] * A.itemsize, A.itemsize) for A in (X, Z)):
        raise RuntimeError("No available kernel")
    return gram(k, X, Z)


class DeviceArray:
    """Like CuPy's, it refuses to convert unasked. Like any, it reports errors when it is read."""

    __cuda_array_interface__ = None

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def get(self):
        if self.values.size > 500:
            raise RuntimeError("CUDA out of memory")
        return self.values


@zoo.right("rbf")
def left_on_a_small_device(k, X, Z):
    return DeviceArray(gram(k, X, Z))
