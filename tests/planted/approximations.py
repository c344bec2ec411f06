import numpy as np
from kmref.laws.approximations import FEATURE_RIDGE, NYSTROM_MAP, RIDGE_CG

import kmref
from kmref.operations.fourier.laws import FOURIER
from kmref.operations.nystrom.laws import NYSTROM


def wider(factor):
    return lambda kernel, X, features, seed: FOURIER.own(kernel, X / factor, features, seed)


def few_distinct_frequencies(kernel, X, features, seed):
    return np.tile(FOURIER.own(kernel, X, 16, seed), features // 16) * (16 / features) ** 0.5


def unseeded(kernel, X, features, seed, rng=np.random.default_rng(0)):  # noqa: B008
    return FOURIER.own(kernel, X, features, int(rng.integers(2**30)))


def scaled_nystrom(factor):
    return lambda kernel, X, S: NYSTROM.own(kernel, X, S) * factor(len(S))


def altered(operation, output, change):
    def faulty(*arguments):
        found = operation.own(*arguments)
        return found | {output: change(found[output])}

    return faulty


FAULTS = {
    "matvec.value": lambda kernel, X, Z, v: kmref.matvec(kernel, X, Z, v) * (1 + 1e-13),
    "nystrom.value": scaled_nystrom(lambda m: 1 + 1e-12),
    "nystrom.psd": scaled_nystrom(lambda m: 1 + 1e-10),
    "nystrom.landmarks": scaled_nystrom(lambda m: 1 - 1e-11),
    "nystrom.nested": scaled_nystrom(lambda m: 1 - 1e-9 * m),
    "nystrom_map.psd": altered(NYSTROM_MAP, "test_Phi", lambda Phi: Phi * (1 + 1e-11)),
    "nystrom_map.error": altered(NYSTROM_MAP, "trace_error", lambda error: error * (1 - 1e-10)),
    "nystrom_map.full_rank": altered(NYSTROM_MAP, "Phi", lambda Phi: Phi * (1 - 1e-12)),
    "fourier.value": wider(1.5),
    "fourier.unbiased": wider(1.05),
    "fourier.rate": few_distinct_frequencies,
    "fourier.seed": unseeded,
    "ridge_cg.residual": altered(RIDGE_CG, "relative_residual", lambda residual: residual / 2),
    "feature_ridge.converges": lambda kernel, X, y, ridge, features, seed: FEATURE_RIDGE.own(
        kernel, X, y, ridge * (1 + 1e-9), features, seed
    ),
}
