"""The exercises of lesson 2, on Gram matrices."""

import numpy as np

from kmref.arithmetic import F64
from kmref.course.kinds import Expose, Implement, StateLaw
from kmref.gram.psd import psd_test
from kmref.kernels import RBF, Linear, Polynomial, Sigmoid


def is_psd(K: F64) -> bool:
    diagonal = np.diag(K)
    return bool(np.all(diagonal >= 0) and np.all(np.outer(diagonal, diagonal) >= K**2))


def sound(K: F64) -> bool:
    if (result := psd_test(K)).verdict == "asymmetric":
        raise ValueError("K is not symmetric")
    return bool(result)


def lopsided(X: F64) -> F64:
    K = RBF()(X)
    return K + 1e-3 * np.triu(K, 1)


EXERCISES = (
    Implement("center", facts={"outputs": ["train", "test"]}),
    Expose(
        is_psd,
        sound,
        hint="It looks at two rows at a time.",
        moral="Every pair of rows can be PSD while the whole is not: Cauchy–Schwarz is too weak.",
    ),
    StateLaw(
        [RBF(), Linear(), Polynomial(2)],
        {
            "What must wᵀKw be?": Sigmoid(1.0, 1.0),
            "Is a look at pairs of points enough?": lambda X: (RBF()(X) > 0.5).astype(float),
            "`eigvalsh` reads one triangle only. What of the other?": lopsided,
        },
        lambda rng, n: {"X": rng.normal(size=(n, 2)).round(2)},
    ),
)
