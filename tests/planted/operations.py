"""For each law of `kmref.check`, a faulty stand-in for the function of its operation."""

import numpy as np

import kmref
from tests.planted import thin_diagonal
from tests.zoo.sampled import centred, sampler


def own(operation):
    return kmref.laws.operation_named(operation).own


def altered(operation, change, output=None):
    """kmref's own answer, changed as a whole or in one output."""

    def faulty(*arguments, **named):
        found = own(operation)(*arguments, **named)
        return found | {output: change(found[output])} if output else change(found)

    return faulty


def gram(change):
    return lambda kernel, X, Z=None: change(kernel(X, Z))


def gp(output, change):
    return lambda *arguments: {output: change(own("gp")(*arguments)[output])}


def lopsided_gradient(kernel, X, Z=None):
    G = kmref.kernel_gradient(kernel, X, Z)
    return G + 1e-10 * np.triu(G, 1)


def scaled_nystrom(factor):
    return lambda kernel, X, S: own("nystrom")(kernel, X, S) * factor(len(S))


def wider(factor):
    return lambda kernel, X, features, seed: own("fourier")(kernel, X / factor, features, seed)


def few_distinct_frequencies(kernel, X, features, seed):
    return np.tile(own("fourier")(kernel, X, 16, seed), features // 16) * (16 / features) ** 0.5


def unseeded(kernel, X, features, seed, rng=np.random.default_rng(0)):  # noqa: B008
    return own("fourier")(kernel, X, features, int(rng.integers(2**30)))


def leaking(operation):
    """The last token reaches every output."""

    def faulty(Q, K, *rest):
        return own(operation)(Q, K, *rest) * (1 + 1e-10 * np.tanh(np.abs(K[-1]).max()))

    return faulty


STAND_INS = {
    "gram.value": gram(lambda K: K * (1 + 1e-13)),
    "gram.symmetry": gram(lambda K: K + 1e-12 * np.triu(K, 1)),
    "gram.cauchy_schwarz": gram(thin_diagonal(1e-9)),
    "gram.psd": gram(thin_diagonal(1e-11)),
    "gram.blocks": lambda kernel, X, Z=None: kernel(X, Z) * (1 + 1e-12 * (Z is None)),
    "gram.permutation": gram(lambda K: K * (1 + 1e-9 * np.arange(len(K)))[:, None]),
    "kernel.psd": lambda X, Z: np.tanh(X @ Z.T + 1),
    "kernel.symmetry": lambda X, Z: X @ Z.T + 1e-3 * X[:, :1],
    "kernel.pointwise": lambda X, Z: (X - X.mean(axis=0)) @ (Z - Z.mean(axis=0)).T,
    "diag.value": lambda kernel, X: np.ones(len(X)),
    "gradient.value": lambda kernel, X, Z=None: kmref.kernel_gradient(kernel, X, Z) * (1 + 1e-12),
    "gradient.symmetry": lopsided_gradient,
    "input_derivatives.value": altered("input_derivatives", lambda H: H * (1 + 1e-12), "hessian"),
    "center.value": altered("center", lambda M: M * (1 + 1e-12), "test"),
    "center.zero_sums": altered("center", lambda K: K + 1e-12 * np.eye(len(K)), "train"),
    "center.idempotence": altered("center", lambda K: K * (1 + 1e-12), "train"),
    "center.features": altered("center", lambda M: M - M.mean(axis=0), "test"),
    "ridge.value": lambda kernel, X, y, Z, ridge, **named: own("ridge")(
        kernel, X, y, Z, ridge * (1 + 1e-11), **named
    ),
    "likelihood_gradient.value": altered("likelihood_gradient", lambda g: g * (1 + 1e-11)),
    "gp.value": gp("log_marginal_likelihood", lambda value: value * (1 + 1e-11)),
    "gp.variance_range": gp("variance", lambda v: v * (1 + 1e-10)),
    "gp.covariance_psd": gp("covariance", thin_diagonal(1e-7)),
    "sparse_gp.value": altered("sparse_gp", lambda value: value * (1 + 1e-11), "objective"),
    "fitc.value": altered("fitc", lambda variance: variance * (1 + 1e-11), "variance"),
    "gp_classifier.value": altered("gp_classifier", lambda p: p * (1 + 1e-5), "probability"),
    "pca.value": altered("pca", lambda T: T * (1 + 1e-11), "test_scores"),
    "pca.orthogonality": altered("pca", lambda E: E + 1e-11 * E[:, ::-1], "scores"),
    "pca.transform": altered("pca", lambda T: T + 1e-11, "test_scores"),
    "svm.optimal": altered("svm", lambda bias: bias + 1e-8, "bias"),
    "svr.optimal": altered("svr", lambda bias: bias + 1e-8, "bias"),
    "one_class.optimal": altered("one_class", lambda bias: bias * (1 + 1e-8), "bias"),
    "perceptron.rule": altered("perceptron", lambda scores: scores * (1 + 1e-12), "decision"),
    "perceptron.mistake_bound": altered("perceptron", lambda mistakes: mistakes + 1, "mistakes"),
    "matvec.value": altered("matvec", lambda product: product * (1 + 1e-13)),
    "nystrom.value": scaled_nystrom(lambda m: 1 + 1e-12),
    "nystrom.psd": scaled_nystrom(lambda m: 1 + 1e-10),
    "nystrom.landmarks": scaled_nystrom(lambda m: 1 - 1e-11),
    "nystrom.nested": scaled_nystrom(lambda m: 1 - 1e-9 * m),
    "fourier.value": wider(1.5),
    "fourier.unbiased": wider(1.05),
    "fourier.rate": few_distinct_frequencies,
    "fourier.seed": unseeded,
    "attention.value": altered("attention", lambda output: output * (1 + 1e-12)),
    "attention.future": leaking("attention"),
    "attention_backward.value": altered("attention_backward", lambda dK: dK * (1 + 1e-11), "dK"),
    "linear_attention.value": altered("linear_attention", lambda output: output * (1 + 1e-10)),
    "linear_attention.future": leaking("linear_attention"),
    "gp_samples.value": altered("gp_samples", lambda F: F + (F - F.mean(axis=0)) / 5),
    "gp_samples.seeds": sampler("centred_draws", normal=centred),
    "mmd.value": altered("mmd", lambda value: value + 1e-12, "unbiased"),
    "hsic.value": altered("hsic", lambda value: value + 1e-12, "biased"),
}
