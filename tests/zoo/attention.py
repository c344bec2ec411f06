"""Sound and faulty softmax attention."""

import importlib.util

import numpy as np
from scipy.special import logsumexp, softmax

from tests.zoo import Collection
from tests.zoo.formats import bfloat16

SPECIMENS = zoo = Collection(operation="attention")


def masked(S, causal, fill=-np.inf, k=0):
    return np.where(np.tri(*S.shape[-2:], k, dtype=bool), S, S.dtype.type(fill)) if causal else S


def logits(Q, K, scale, causal, mask=None, last=False):
    S = masked(Q @ K.mT * scale, causal, k=last * (K.shape[-2] - Q.shape[-2]))
    return S if mask is None else np.where(mask, S, -np.inf)


def weights(S):
    """A row that sees no key is 0."""
    E = np.exp(S - np.nan_to_num(S.max(axis=-1, keepdims=True), neginf=0))
    return E / np.maximum(E.sum(axis=-1, keepdims=True), 1)


def backward(Q, K, V, scale, causal, dO, mask=None, last=False):
    W, dW = weights(logits(Q, K, scale, causal, mask, last)), dO @ V.mT
    dL = W * (dW - (W * dW).sum(axis=-1, keepdims=True)) * scale
    return {"dQ": dL @ K, "dK": dL.mT @ Q, "dV": W.mT @ dO}


def online(Q, K, V, scale, causal, block=64, start=-np.inf, rescale=True, narrow=lambda P: P):
    S = logits(Q, K, scale, causal)
    top = np.full((len(Q), 1), start, S.dtype)
    total, output = 0, 0
    for j in range(0, len(K), block):
        new = np.maximum(top, S[:, j : j + block].max(axis=1, keepdims=True))
        P, shrink = np.exp(S[:, j : j + block] - new), np.exp(top - new)
        total = total * shrink + P.sum(axis=1, keepdims=True)
        output, top = output * (shrink if rescale else 1) + narrow(P) @ V[j : j + block], new
    return output / total


@zoo.right()
@zoo.right(dtype="float32")
def textbook(Q, K, V, scale, causal, mask=None):
    return weights(logits(Q, K, scale, causal, mask)) @ V


@zoo.right()
@zoo.right(dtype="float32")
def tiled(Q, K, V, scale, causal):
    return online(Q, K, V, scale, causal)


@zoo.right(dtype="float32", max_rows=130)
def key_by_key(Q, K, V, scale, causal):
    return online(Q, K, V, scale, causal, block=1)


@zoo.right()
@zoo.right(dtype="float32")
def by_logsumexp(Q, K, V, scale, causal):
    S = logits(Q, K, scale, causal)
    return np.exp(S - logsumexp(S, axis=1, keepdims=True)) @ V


@zoo.sound(dtype="float32")
def running_logsumexp(Q, K, V, scale, causal):
    S = logits(Q, K, scale, causal)
    return np.exp(S - np.logaddexp.reduce(S, axis=1, keepdims=True)) @ V


@zoo.right(internal_dtype="float32")
def base_two_in_float32(Q, K, V, scale, causal):
    root = (scale * np.log2(np.e)) ** 0.5
    S = masked((Q * root).astype(np.float32) @ (K * root).astype(np.float32).T, causal)
    P = np.exp2(S - S.max(axis=1, keepdims=True))
    return P @ V.astype(np.float32) / P.sum(axis=1, keepdims=True)


@zoo.right(dtype="float16", max_rows=600)
def all_in_half(Q, K, V, scale, causal):
    S = logits(Q, K, scale, causal)
    P = np.exp(S - S.max(axis=1, keepdims=True))
    return (P / P.sum(axis=1, keepdims=True, dtype=np.float32)).astype(np.float16) @ V


@zoo.right(dtype="bfloat16")
def flash_in_bfloat16(Q, K, V, scale, causal):
    return bfloat16(online(bfloat16(Q * scale), K, V, 1.0, causal, narrow=bfloat16))


@zoo.unstable(suspect="mask")
def mask_of_a_billion(Q, K, V, scale, causal):
    return softmax(masked(Q @ K.T * scale, causal, -1e9), axis=1) @ V


def by_torch(dtype):
    def torch_attention(Q, K, V, scale, causal):
        import torch

        q, k, v = (torch.tensor(A).to(getattr(torch, dtype))[None, None] for A in (Q, K, V))
        attend = torch.nn.functional.scaled_dot_product_attention
        return attend(q, k, v, scale=scale, is_causal=causal)[0, 0]

    return torch_attention


if importlib.util.find_spec("torch"):
    for name in ("float64", "float32", "float16", "bfloat16"):
        zoo.right(dtype=name)(by_torch(name))


@zoo.wrong(suspect="maximum")
@zoo.wrong(dtype="float32")
def no_shift(Q, K, V, scale, causal):
    P = np.exp(logits(Q, K, scale, causal))
    return P @ V / P.sum(axis=1, keepdims=True)


@zoo.wrong(suspect="maximum")
def one_shift_for_all_rows(Q, K, V, scale, causal):
    S = logits(Q, K, scale, causal)
    P = np.exp(S - S.max())
    return P @ V / P.sum(axis=1, keepdims=True)


@zoo.wrong()
def shift_before_mask(Q, K, V, scale, causal):
    S = Q @ K.T * scale
    P = masked(np.exp(S - S.max(axis=1, keepdims=True)), causal, 0)
    return P @ V / P.sum(axis=1, keepdims=True)


@zoo.wrong(suspect="1/√d")
@zoo.wrong(dtype="bfloat16")
def default_scale(Q, K, V, scale, causal):
    return textbook(Q, K, V, Q.shape[1] ** -0.5, causal)


@zoo.wrong(suspect="log₂e")
def base_two(Q, K, V, scale, causal):
    return textbook(Q, K, V, scale * np.log(2), causal)


@zoo.wrong(dtype="float32")
def scale_slightly_off(Q, K, V, scale, causal):
    return textbook(Q, K, V, scale * 1.001, causal)


@zoo.wrong(suspect="causal is ignored")
def never_causal(Q, K, V, scale, causal):
    return textbook(Q, K, V, scale, False)


@zoo.wrong(suspect="causal mask")
@zoo.wrong(dtype="float16")
def sees_the_next_token(Q, K, V, scale, causal):
    return softmax(masked(Q @ K.T * scale, causal, k=1), axis=1) @ V


@zoo.wrong(suspect="mask")
@zoo.wrong(dtype="float32")
def mask_of_ten_thousand(Q, K, V, scale, causal):
    return softmax(masked(Q @ K.T * scale, causal, -1e4), axis=1) @ V


@zoo.wrong()
def zero_means_masked(Q, K, V, scale, causal):
    S = np.tril(Q @ K.T * scale) if causal else Q @ K.T * scale
    return np.nan_to_num(softmax(np.where(S == 0, -np.inf, S), axis=1)) @ V


@zoo.wrong()
@zoo.wrong(dtype="bfloat16")
def clamped_logits(Q, K, V, scale, causal):
    return softmax(masked(np.clip(Q @ K.T * scale, -80, 80), causal), axis=1) @ V


@zoo.wrong()
def epsilon_in_the_sum(Q, K, V, scale, causal):
    S = logits(Q, K, scale, causal)
    P = np.exp(S - S.max(axis=1, keepdims=True))
    return P @ V / (P.sum(axis=1, keepdims=True) + 1e-12)


@zoo.wrong()
@zoo.wrong(dtype="bfloat16")
def forgets_to_rescale(Q, K, V, scale, causal):
    return online(Q, K, V, scale, causal, block=512, rescale=False)


@zoo.wrong(dtype="float32")
def maximum_starts_at_zero(Q, K, V, scale, causal):
    return online(Q, K, V, scale, causal, start=0)


@zoo.wrong(dtype="bfloat16")
def drops_the_last_partial_block(Q, K, V, scale, causal):
    m = len(K) if len(K) < 4096 else len(K) // 128 * 128
    return textbook(Q, K[:m], V[:m], scale, causal)


@zoo.wrong(dtype="float32")
def padding_is_attended(Q, K, V, scale, causal):
    K, V = (np.pad(A, ((0, -len(A) % 64 if len(A) > 64 else 0), (0, 0))) for A in (K, V))
    return textbook(Q, K, V, scale, causal)


@zoo.wrong(dtype="float16")
def weights_summed_in_half(Q, K, V, scale, causal):
    S = logits(Q.astype(np.float32), K, scale, causal)
    P = np.exp(S - S.max(axis=1, keepdims=True))
    return P @ V / np.cumsum(P.astype(np.float16), axis=1)[:, -1:]


@zoo.wrong(dtype="float16")
def window_of_128(Q, K, V, scale, causal):
    S = logits(Q.astype(np.float32), K, scale, causal)
    S[np.tri(*S.shape, -128, dtype=bool) & causal] = -np.inf
    return softmax(S, axis=1) @ V


@zoo.wrong(suspect="float32")
def secretly_float32(Q, K, V, scale, causal):
    return textbook(*(A.astype(np.float32) for A in (Q, K, V)), scale, causal)


@zoo.wrong()
def scales_in_place(Q, K, V, scale, causal):
    Q *= scale
    return textbook(Q, K, V, 1.0, causal)
