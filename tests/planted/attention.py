import numpy as np

from tests.planted import Fault, altered, misread, off_by


def leaking(attention, Q, K, V, phi, causal):
    """Right to rounding, but the last token reaches the last bit of every output."""
    return attention(Q, K, V, phi, causal) * (1 + 2.0**-52 * (np.abs(K[-1]).max() > 10))


FAULTS = {
    "test_the_weights_of_each_query_are_a_distribution": altered(
        "kmref.attention_weights", lambda W: W + 1e-14
    ),
    "test_the_weights_are_the_softmax_of_the_logits": altered(
        "kmref.attention_weights", off_by(1e-13)
    ),
    "test_self_attention_is_a_kernel_over_its_row_sums": altered(
        "kmref.attention_weights", lambda W: (W + W.T) / 2
    ),
    "test_linear_attention_is_quadratic_attention_on_the_same_features": altered(
        "kmref.linear_attention", off_by(1e-11)
    ),
    "test_a_future_token_changes_no_bit_of_linear_attention": Fault(
        "kmref.linear_attention", leaking
    ),
    "test_linear_attention_converges_to_softmax_attention": misread(
        "kmref.positive_features", scale=off_by(0.3)
    ),
}
