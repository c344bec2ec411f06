"""Run jobs under a real limit on the address space, and print how each ended, as JSON.

A job takes a size n and returns the call to make. It runs once at a small size with no limit.
"""

import json
import resource
from functools import partial

import numpy as np
import psutil

import kmref
from kmref import exact

ROOM = 150 * 10**6
K = kmref.RBF()


def line(n):
    return np.linspace(0, 10, n)


def cloud(n):
    return np.random.default_rng(0).normal(size=(n, 5))


def labels(n, classes=2):
    return np.arange(n) % classes


def on_a_line(method, **options):
    return lambda n: partial(method, K, line(n), labels(n), **options)


def at_points(output):
    return lambda n: partial(output(), line(n))


def kriging():
    return on_a_line(kmref.fit_gp, noise_variance=0.1, trend="linear")(50)()


def sparse(m):
    return on_a_line(kmref.fit_sparse_gp, noise_variance=0.1, inducing=line(m))(20)


def heads(n):
    return np.ones((n, 100, 1))


TOO_LARGE = {
    "kriging": (on_a_line(kmref.fit_gp, noise_variance=0.1, trend="linear"), 10_000),
    "its covariance": (at_points(lambda: kriging().covariance), 10_000),
    "its draws": (lambda n: partial(kriging().sample, line(100), n, rng=0), 10**6),
    "a spline": (
        lambda n: partial(
            kmref.fit_ridge, kmref.Polyharmonic(3), line(n), line(n), ridge=0, trend="linear"
        ),
        10_000,
    ),
    "many targets": (
        lambda n: partial(kmref.fit_gp, K, line(200), np.ones((200, n)), noise_variance=1),
        40_000,
    ),
    "tuning": (on_a_line(kmref.tune_gp, noise_variance=0.1), 10_000),
    "many classes": (lambda n: partial(kmref.fit_svm, K, line(n), labels(n, n // 2)), 2000),
    "their decisions": (
        at_points(lambda: kmref.fit_svm(K, line(40), labels(40, 20)).decision),
        10**6,
    ),
    "inducing points": (sparse, 10_000),
    "a sparse covariance": (at_points(lambda: sparse(5)().covariance), 10_000),
    "a GP classifier": (on_a_line(kmref.fit_gp_classifier), 10_000),
    "kernel PCA": (lambda n: partial(kmref.fit_pca, K, line(n), 2), 10_000),
    "input gradients": (lambda n: partial(kmref.input_gradient, K, line(n), line(n)), 10_000),
    "input Hessians": (
        lambda n: partial(kmref.input_hessian, K, np.eye(9, n), np.eye(9, n)),
        1000,
    ),
    "attention weights": (lambda n: partial(kmref.attention_weights, heads(n), heads(n)), 10_000),
    "shared heads": (
        lambda n: partial(
            kmref.softmax_attention, *[np.broadcast_to(heads(3), (n, 3, 100, 1))] * 3
        ),
        10**5,
    ),
    "intervals": (
        at_points(lambda: kmref.fit_gp(K, line(5), np.ones((5, 100)), noise_variance=1).interval),
        70_000,
    ),
    "scores past the rank": (
        at_points(lambda: kmref.fit_pca(kmref.Linear(), line(100), 100).transform),
        300_000,
    ),
    "a certified classifier": (on_a_line(exact.fit_gp_classifier), 500),
    "a certified GP": (on_a_line(exact.fit_gp, noise_variance=0.1), 2000),
    "certified attention": (
        lambda n: partial(exact.attention_backward, *[line(n)] * 3, dO=line(n)),
        2000,
    ),
}
# Each of these would take more than the room if it stored its matrices whole.
WITHIN_REACH = {
    "an SVM": (lambda n: partial(kmref.fit_svm, K, line(n), line(n) > 5), 10_000),
    "a sparse GP": (on_a_line(kmref.fit_sparse_gp, noise_variance=0.1, inducing=line(9)), 10**5),
    "a trend at many points": (
        lambda n: partial(
            kmref.fit_gp(K, cloud(50), line(50), noise_variance=1, trend="quadratic").mean, cloud(n)
        ),
        400_000,
    ),
    "variances": (at_points(lambda: kriging().variance), 300_000),
    "votes": (at_points(lambda: kmref.fit_svm(K, line(40), labels(40, 10)).predict), 200_000),
    "causal attention": (lambda n: partial(kmref.softmax_attention, *[line(n)] * 3, 1, True), 5000),
}


def ending(job, n):
    job(6)()
    call, before = job(n), resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + ROOM, before[1]))
    try:
        call()
        return "done", ""
    except MemoryError as error:
        return type(error).__name__, str(error)
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


if __name__ == "__main__":
    for name, (job, n) in (TOO_LARGE | WITHIN_REACH).items():
        print(json.dumps([name, *ending(job, n)]), flush=True)
