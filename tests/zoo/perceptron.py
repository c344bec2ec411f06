"""Sound and faulty kernel perceptrons."""

import numpy as np
from sklearn.linear_model import Perceptron

from tests.zoo import Collection
from tests.zoo.solvers import expanded_rbf, gram

SPECIMENS = zoo = Collection(operation="perceptron")
SMALL = {"max_rows": 40}


def train(K, K_test, y, epochs, wrong=lambda score, label: score * label <= 0, order=range):
    counts, mistakes = np.zeros(len(y), K.dtype), [0] * epochs
    for epoch in range(epochs):
        for i in order(len(y)):
            if wrong(K[i] @ (counts * y), y[i]):
                counts[i] += 1
                mistakes[epoch] += 1
    return {"counts": counts, "mistakes": mistakes, "decision": K_test @ (counts * y)}


@zoo.right("rbf")
@zoo.right("polynomial", dtype="float32", max_rows=300)
@zoo.right("laplacian", dtype="float16", **SMALL)
def textbook(k, X, y, Z, epochs, **changes):
    return train(gram(k, X), gram(k, Z, X), y, epochs, **changes)


@zoo.right("expression", **SMALL)
def stops_when_clean(k, X, y, Z, epochs):
    outputs = textbook(k, X, y, Z, epochs)
    return outputs | {"mistakes": outputs["mistakes"][: np.count_nonzero(outputs["mistakes"]) + 1]}


@zoo.right("matern32", dtype="float32", **SMALL)
def running_scores(k, X, y, Z, epochs):
    K, scores, mistakes = gram(k, X), np.zeros_like(y), np.zeros(epochs)
    for epoch, i in np.ndindex(epochs, len(y)):
        if y[i] * scores[i] <= 0:
            scores += y[i] * K[i]
            mistakes[epoch] += 1
    return {"mistakes": mistakes[mistakes > 0]}


@zoo.right("linear", max_rows=300)
def sklearn_weight_vector(k, X, y, Z, epochs):
    model = Perceptron(fit_intercept=False, shuffle=False, tol=None, max_iter=epochs)
    return {"decision": model.fit(X, y).decision_function(Z)}


@zoo.unstable("rbf", **SMALL)
def cancelling_kernel(k, X, y, Z, epochs):
    return train(expanded_rbf(k, X, X), expanded_rbf(k, Z, X), y, epochs)


@zoo.wrong("rbf", "never updates", **SMALL)
def strict_inequality(k, X, y, Z, epochs):
    return textbook(k, X, y, Z, epochs, wrong=lambda score, label: score * label < 0)


@zoo.wrong("rbf", **SMALL)
def zero_is_positive(k, X, y, Z, epochs):
    return textbook(k, X, y, Z, epochs, wrong=lambda score, label: (score >= 0) != (label > 0))


@zoo.wrong("rbf", **SMALL)
def small_margin(k, X, y, Z, epochs):
    return textbook(k, X, y, Z, epochs, wrong=lambda score, label: score * label <= 1e-12)


@zoo.wrong("polynomial", **SMALL)
def shuffled(k, X, y, Z, epochs):
    return textbook(k, X, y, Z, epochs, order=np.random.default_rng(0).permutation)


@zoo.wrong("rbf", **SMALL)
def skips_the_last_row(k, X, y, Z, epochs):
    return {"counts": textbook(k, X, y, Z, epochs, order=lambda n: range(n - 1))["counts"]}


@zoo.wrong("linear", "a bias", **SMALL)
def with_bias(k, X, y, Z, epochs):
    return train(k(X) + 1, k(Z, X) + 1, y, epochs)


@zoo.wrong("rbf", "one epoch too many", **SMALL)
def extra_epoch(k, X, y, Z, epochs):
    return {"decision": textbook(k, X, y, Z, epochs + 1)["decision"]}


@zoo.wrong("rbf", "running total", **SMALL)
def cumulative_mistakes(k, X, y, Z, epochs):
    return {"mistakes": np.cumsum(textbook(k, X, y, Z, epochs)["mistakes"])}


@zoo.wrong("laplacian", "factor y", **SMALL)
def signed_counts(k, X, y, Z, epochs):
    outputs = textbook(k, X, y, Z, epochs)
    return outputs | {"counts": outputs["counts"] * y}


@zoo.wrong("rbf", **SMALL)
def support_set_without_counts(k, X, y, Z, epochs):
    outputs = textbook(k, X, y, Z, epochs)
    return outputs | {"decision": k(Z, X) @ ((outputs["counts"] > 0) * y)}


@zoo.wrong("rbf", **SMALL)
def batch_updates(k, X, y, Z, epochs):
    counts = np.zeros(len(y))
    for _ in range(epochs):
        counts += y * (k(X) @ (counts * y)) <= 0
    return {"counts": counts}


@zoo.wrong("rbf", max_rows=70)
def first_block_only(k, X, y, Z, epochs):
    return textbook(k, X, y, Z, epochs, order=lambda n: range(min(n, 64)))
