import numpy as np
from kmref.laws.discrepancies import HSIC, MMD
from kmref.laws.gram_tools import FEATURE_SPACE, PSD_TEST, SPECTRUM

import kmref
from kmref.operations.center.laws import CENTER
from kmref.operations.pca.laws import PCA


def altered(operation, output, change):
    def faulty(*arguments):
        result = operation.own(*arguments)
        return result | {output: change(result[output])}

    return faulty


def textbook_pca(kernel, X, Z, components):
    K = kernel(X)
    mu, u = (part[..., ::-1][..., :components] for part in np.linalg.eigh(kmref.center(K)))
    roots = np.sqrt(np.maximum(mu, 1e-300))
    test_scores = kmref.center(K, kernel(Z, X)) @ u / roots
    return {"eigenvalues": mu, "scores": u * roots, "test_scores": test_scores}


def fixed_floor(K):
    values, vectors = np.linalg.eigh(K)
    return {"accepted": float(values[0] > -1e-8), "witness": vectors[:, 0]}


FAULTS = {
    "center.value": altered(CENTER, "test", lambda M: M * (1 + 1e-12)),
    "center.zero_sums": altered(CENTER, "train", lambda K: K + 1e-12 * np.eye(len(K))),
    "center.idempotence": altered(CENTER, "train", lambda K: K * (1 + 1e-12)),
    "center.features": altered(CENTER, "test", lambda M: M - M.mean(axis=0)),
    "features.identity": lambda kernel, X: kmref.polynomial_features(kernel, X)[:, 1:],
    "features.geometry": altered(FEATURE_SPACE, "distances", lambda D: np.maximum(D, 1e-150)),
    "spectrum.ridge_shift": altered(SPECTRUM, "eigenvalues", lambda mu: mu * (1 + 1e-11)),
    "spectrum.identities": altered(SPECTRUM, "dimension", lambda value: value * (1 + 1e-9)),
    "psd_test.accepts": altered(PSD_TEST, "witness", np.abs),
    "psd_test.rejects": fixed_floor,
    "pca.value": altered(PCA, "test_scores", lambda T: T * (1 + 1e-11)),
    "pca.orthogonality": altered(PCA, "scores", lambda E: E + 1e-11 * E[:, ::-1]),
    "pca.transform": altered(PCA, "test_scores", lambda T: T + 1e-11),
    "pca.linear": textbook_pca,
    "pca.enclosure": textbook_pca,
    "mmd.features": altered(MMD, "unbiased", lambda value: max(value, 0.0)),
    "hsic.features": altered(HSIC, "unbiased", lambda value: value * (1 + 1e-8)),
}
