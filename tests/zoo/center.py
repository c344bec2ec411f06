"""Sound and faulty ways to centre a Gram matrix."""

import math

import ml_dtypes
import numpy as np
from sklearn.preprocessing import KernelCenterer

from tests.zoo import Collection

SPECIMENS = zoo = Collection(operation="center")


def by_means(K, M):
    return M - M.mean(1, keepdims=True) - K.mean(0) + K.mean()


def both(centre, K, K_test):
    return {"train": centre(K, K), "test": centre(K, K_test)}


@zoo.right(integers=True)
@zoo.right(dtype="float32")
def means(K, K_test):
    return both(by_means, K, K_test)


@zoo.right()
@zoo.right(dtype="float32")
def matrix_products(K, K_test):
    n = len(K)
    H = np.eye(n, dtype=K.dtype) - K.dtype.type(1 / n)
    return {"train": H @ K @ H, "test": (K_test - np.full(K_test.shape, 1 / n, K.dtype) @ K) @ H}


@zoo.right()
@zoo.right(dtype="float32")
def scikit_learn(K, K_test):
    fitted = KernelCenterer().fit(K)
    return {"train": fitted.transform(K), "test": fitted.transform(K_test)}


@zoo.right(max_rows=70)
def python_lists(K, K_test):
    columns = [math.fsum(row) / len(K) for row in K.tolist()]
    rows = [[a - b for a, b in zip(row, columns, strict=True)] for row in K_test.tolist()]
    return {"test": [[value - sum(row) / len(row) for value in row] for row in rows]}


@zoo.sound(dtype="float32")
def running_sum(K, K_test):
    total = np.cumsum(K)[-1] / K.size
    return {"train": K - K.mean(0) - K.mean(0)[:, None] + total}


def in_half_precision(narrow, K, K_test):
    def rounded(values):
        return np.asarray(values, np.float32).astype(narrow).astype(np.float32)

    def centre(K, M):
        K, M = rounded(K), rounded(M)
        less_rows = rounded(M - rounded(M.mean(1, keepdims=True)))
        return rounded(rounded(less_rows - rounded(K.mean(0))) + rounded(K.mean()))

    return both(centre, K, K_test)


@zoo.right(dtype="float16")
def float16_steps(K, K_test):
    return in_half_precision(np.float16, K, K_test)


@zoo.right(dtype="bfloat16")
def bfloat16_steps(K, K_test):
    return in_half_precision(ml_dtypes.bfloat16, K, K_test)


@zoo.wrong(suspect="not added back")
@zoo.wrong(dtype="bfloat16")
def no_grand_mean(K, K_test):
    return both(lambda K, M: M - M.mean(1, keepdims=True) - K.mean(0), K, K_test)


@zoo.wrong(suspect="their own means")
@zoo.wrong(dtype="float16")
def own_means(K, K_test):
    return both(lambda K, M: M - M.mean(1, keepdims=True) - M.mean(0) + M.mean(), K, K_test)


@zoo.wrong(suspect="that of the test rows", dtype="float32")
def grand_mean_of_test_rows(K, K_test):
    return both(lambda K, M: M - M.mean(1, keepdims=True) - K.mean(0) + M.mean(), K, K_test)


@zoo.wrong(suspect="subtracted twice")
def lost_keepdims(K, K_test):
    return {"train": K - K.mean(1) - K.mean(0) + K.mean()}


@zoo.wrong(suspect="number of rows")
def divided_by_test_count(K, K_test):
    return both(lambda K, M: M - M.sum(1)[:, None] / len(M) - K.mean(0) + K.mean(), K, K_test)


@zoo.wrong(suspect="added to the diagonal")
def jitter(K, K_test):
    return {"train": by_means(K, K) + 1e-12 * np.eye(len(K))}


@zoo.wrong(suspect="float32")
def single_precision_means(K, K_test):
    return both(lambda K, M: by_means(K.astype(np.float32), M), K, K_test)


@zoo.wrong()
def in_place(K, K_test):
    K_test -= K.mean(0)
    K_test -= K_test.mean(1, keepdims=True)
    return {"test": K_test}


@zoo.wrong()
def square_rows_taken_for_training(K, K_test):
    return {"test": by_means(K_test if K_test.shape == K.shape else K, K_test)}


@zoo.wrong()
def skips_when_nearly_centred(K, K_test):
    return {"train": K.copy() if np.allclose(K.mean(0), 0) else by_means(K, K)}


@zoo.wrong()
def subsampled_means_past_1000_rows(K, K_test):
    return {"test": by_means(K[:1000], K_test)}


@zoo.wrong()
def last_batch_dropped(K, K_test):
    result, size = np.zeros_like(K_test), min(len(K_test), 4096)
    for start in range(0, len(K_test) - size + 1, size):
        result[start : start + size] = by_means(K, K_test[start : start + size])
    return {"test": result}
