import numpy as np

import kmref
from tests.planted import Fault, altered


def leaking(real, Q, K, V, s, mask):
    """As if the largest logit were taken before the mask."""
    return real(Q, K, V, s, mask=mask) * (1 + 2.0**-52 * (np.abs(K).max() > 1e9))


def normalised_before_the_mask(real, Q, K, V, s, mask=None):
    W = real(Q, K, np.eye(len(K)), s)
    return (W if mask is None else W * mask) @ V


def finite_mask(real, Q, K, V, s, mask):
    return real(Q, K, V, s, mask=mask | ~mask.any(axis=1, keepdims=True))


def always_first(real, *arguments, mask, alignment=None):
    return real(*arguments, mask=mask, alignment="first")


def first_mask_for_all(real, Q, K, V, s, mask):
    return real(Q, K, V, s, mask=mask[0, 0] if mask.ndim > 2 else mask)


def textbook(real, Q, K, V, s, dO, mask):
    W, dW = kmref.attention_weights(Q, K, s, mask=mask), dO @ V.T
    dL = W * (dW - (W * dW).sum(axis=1, keepdims=True))
    return s * dL @ K, s * dL.T @ Q, W.T @ dO


FAULTS = {
    "test_a_masked_key_changes_no_bit": Fault("kmref.softmax_attention", leaking),
    "test_a_masked_key_is_a_missing_key": Fault(
        "kmref.softmax_attention", normalised_before_the_mask
    ),
    "test_a_query_that_sees_no_key_has_the_output_and_the_gradient_0": Fault(
        "kmref.softmax_attention", finite_mask
    ),
    "test_causal_attention_is_a_triangular_mask": Fault("kmref.softmax_attention", always_first),
    "test_heads_are_independent": Fault("kmref.softmax_attention", first_mask_for_all),
    "test_the_certified_backward_pass_is_the_derivative": altered(
        "kmref.exact.attention_backward", lambda found: [A * (1 + 1e-13) for A in found]
    ),
    "test_each_gradient_keeps_eight_digits_of_its_terms": Fault(
        "kmref.attention_backward", textbook
    ),
}
