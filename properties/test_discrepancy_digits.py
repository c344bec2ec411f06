"""How many digits MMD and HSIC keep: ten of their own, however much their terms cancel."""

import itertools

import numpy as np
from hypothesis import assume, given, reject
from hypothesis import strategies as st

from kmref import PrecisionError, hsic, mmd
from kmref.linalg import total, true_values
from kmref.strategies import kernels_with_points
from kmref.testing import assert_close, in_range

samples = kernels_with_points(min_rows=4, max_rows=5, dims=2)
stretches = st.sampled_from([1, 2**-20, 16])  # they make the kernel wide, or narrow


def tuples(n, size, distinct):
    every = itertools.permutations(range(n), size) if distinct else np.ndindex(*[n] * size)
    return np.array(list(every)).T


def assert_ten_digits(statistic, definition, *arguments, unbiased):
    try:
        got = statistic(*arguments, unbiased=unbiased)
    except PrecisionError as refusal:
        assert "flow" in str(refusal) or "range" in str(refusal)
        reject()
    wanted = true_values(definition, arguments)[""]
    assert_close(got, wanted, within=1e-10 * abs(wanted) + 1e-300)


@given(samples, stretches, st.booleans())
def test_the_mmd_keeps_ten_digits(sample, stretch, unbiased):
    """The mean of ⟨φ(x) − φ(z), φ(x′) − φ(z′)⟩, over distinct rows if it is unbiased."""
    kernel, P = sample

    def definition(k, X, Z):
        (i, j), (a, b) = tuples(len(X), 2, unbiased), tuples(len(Z), 2, unbiased)
        within = total(k(X).computed()[i, j]) / len(i) + total(k(Z).computed()[a, b]) / len(a)
        return within - 2 * total(total(k(X, Z))) / (len(X) * len(Z))

    assume(in_range(kernel, P := stretch * P))
    assert_ten_digits(mmd, definition, kernel, P[:2], P[2:], unbiased=unbiased)


@given(samples, stretches, st.booleans())
def test_hsic_keeps_ten_digits(sample, stretch, unbiased):
    """The mean of KᵢⱼLᵢⱼ + KᵢⱼLₐᵦ − 2KᵢⱼLᵢₐ, over distinct rows if it is unbiased."""
    kernel, P = sample

    def definition(k_x, k_y, X, Y):
        K, L, (i, j, a, b) = k_x(X).computed(), k_y(Y).computed(), tuples(len(X), 4, unbiased)
        return total(K[i, j] * (L[i, j] + L[a, b] - 2 * L[i, a])) / len(i)

    assume(in_range(kernel, P := stretch * P))
    X, Y = P[:4], P[::-1][:4]
    assert_ten_digits(hsic, definition, kernel, kernel, X, Y, unbiased=unbiased)
