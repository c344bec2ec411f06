import numpy as np

from tests.planted import Fault, altered, off_by


def rounded_logits(real, Q, K, s, causal):
    logits = np.where(np.tri(len(Q)) if causal else True, s * Q @ K.T, -np.inf)
    E = np.exp(logits - logits.max(axis=1, keepdims=True))
    return E / E.sum(axis=1, keepdims=True)


FAULTS = {
    "test_each_attention_weight_keeps_nine_digits": Fault(
        "kmref.attention_weights", rounded_logits
    ),
    "test_attention_keeps_nine_digits_of_the_average_size_of_the_values": Fault(
        "kmref.softmax_attention",
        lambda real, Q, K, V, s, causal: rounded_logits(real, Q, K, s, causal) @ V,
    ),
    "test_each_positive_feature_keeps_twelve_digits": altered(
        "kmref.positive_features", __call__=off_by(1e-11)
    ),
    "test_linear_attention_keeps_six_digits_or_refuses": altered(
        "kmref.linear_attention", off_by(1e-5)
    ),
    "test_an_ntk_by_differences_keeps_six_digits_of_its_largest_entry_or_refuses": altered(
        "kmref.empirical_ntk", off_by(1e-5)
    ),
    "test_an_ntk_from_a_jacobian_is_rounded_as_a_dot_product_is": altered(
        "kmref.empirical_ntk", off_by(1e-14)
    ),
}
