import numpy as np
from kmref.laws.attention_identities import LINEAR
from kmref.laws.ntk import DIFFERENCES, FINITE

import kmref


def leaking(Q, K, V, scale, causal, *rest):
    """Right to rounding, but the last token reaches the last bit of every output."""
    own = LINEAR.own if rest else kmref.softmax_attention
    return own(Q, K, V, scale, causal, *rest) * (1 + 2.0**-52 * (np.abs(K[-1]).max() > 10))


def symmetrised(Q, K, scale, causal):
    W = kmref.attention_weights(Q, K, scale, causal)
    return (W + W.T) / 2


def thin_diagonal(K, by):
    return K - by * np.diag(np.diag(K))


FAULTS = {
    "attention.value": lambda *arguments: kmref.softmax_attention(*arguments) * (1 + 1e-12),
    "attention.future": leaking,
    "attention_weights.stochastic": lambda *arguments: kmref.attention_weights(*arguments) + 1e-13,
    "attention_weights.kernel": symmetrised,
    "linear_attention.quadratic": lambda *arguments: LINEAR.own(*arguments) * (1 + 1e-11),
    "linear_attention.future": leaking,
    "linear_attention.converges": lambda Q, K, V, s, *rest: LINEAR.own(Q, K, V, 1.3 * s, *rest),
    "ntk.value": lambda kernel, X: kernel(X) * (1 + 1e-12),
    "ntk.psd": lambda kernel, X: thin_diagonal(kernel(X), 1e-9),
    "ntk.empirical_psd": lambda *arguments: thin_diagonal(FINITE.own(*arguments), 1e-3),
    "ntk.differences": lambda *arguments: DIFFERENCES.own(*arguments) * (1 + 1e-6),
    "ntk.width": lambda *arguments: FINITE.own(*arguments) * 1.05,
    "ntk.descent": lambda *arguments: FINITE.own(*arguments) * (1 + 1e-9),
}
