"""Sound and faulty attention with masks, alignments and heads, and its backward pass."""

import numpy as np
from scipy.special import logsumexp, softmax

from tests.zoo import Collection
from tests.zoo.attention import backward, logits, masked, textbook, weights
from tests.zoo.formats import bfloat16

SPECIMENS = zoo = Collection(operation="attention")
EVERYTHING = {"masks": True, "batched": True, "alignment": "last"}
BACKWARD = {"operation": "attention_backward"}


def online(S, V, block=64, safe=True):
    """The output and the logsumexp, by blocks of keys."""
    top, total, output = np.full((*S.shape[:-1], 1), -np.inf, S.dtype), 0, 0
    for j in range(0, S.shape[-1], block):
        new = np.maximum(top, S[..., j : j + block].max(axis=-1, keepdims=True))
        shift = np.nan_to_num(new, neginf=0) if safe else new
        P, shrink = np.exp(S[..., j : j + block] - shift), np.exp(top - shift)
        total = total * shrink + P.sum(axis=-1, keepdims=True)
        output, top = output * shrink + P @ V[..., j : j + block, :], new
    total = np.maximum(total, 1)
    return np.where(np.isinf(top), 0, output / total), shift + np.log(total)


@zoo.right(dtype="float32", **EVERYTHING)
@zoo.right(**EVERYTHING)
def tiled_with_everything(Q, K, V, scale, causal, mask=None):
    return online(logits(Q, K, scale, causal, mask, last=True), V)[0]


@zoo.right(batched=True, alignment="first", dtype="float32")
def head_by_head(Q, K, V, scale, causal):
    pairs = zip(Q, K, V, strict=True)
    return [[textbook(*head, scale, causal) for head in zip(*p, strict=True)] for p in pairs]


@zoo.right(alignment="last")
def decoder(Q, K, V, scale, causal):
    return softmax(logits(Q, K, scale, causal, last=True), axis=1) @ V


@zoo.wrong(alignment="last", suspect="aligned to the first")
def corner_at_the_first_key(Q, K, V, scale, causal):
    return textbook(Q, K, V, scale, causal)


@zoo.wrong(alignment="last", dtype="bfloat16")
def only_one_query_is_aligned(Q, K, V, scale, causal):
    return textbook(Q, K, V, scale, causal and len(Q) > 1)


@zoo.wrong(masks=True, suspect="sees no key")
@zoo.wrong(masks=True, dtype="float16")
def nan_for_an_empty_row(Q, K, V, scale, causal, mask=None):
    return softmax(logits(Q, K, scale, causal, mask).astype(float), axis=1) @ V


@zoo.wrong(masks=True, suspect="sees no key", dtype="float32")
def average_for_an_empty_row(Q, K, V, scale, causal, mask=None):
    return softmax(np.nan_to_num(logits(Q, K, scale, causal, mask)), axis=1) @ V


@zoo.wrong(masks=True, dtype="float32")
def nan_after_a_masked_block(Q, K, V, scale, causal, mask=None):
    return online(logits(Q, K, scale, causal, mask), V, block=256, safe=False)[0]


@zoo.wrong(masks=True, suspect="inverted")
def true_hides(Q, K, V, scale, causal, mask=None):
    return textbook(Q, K, V, scale, causal, None if mask is None else ~mask)


@zoo.wrong(masks=True, suspect="causal is ignored when")
def mask_replaces_causal(Q, K, V, scale, causal, mask=None):
    return textbook(Q, K, V, scale, causal and mask is None, mask)


@zoo.wrong(masks=True, dtype="float32")
def masked_weights_are_only_tiny(Q, K, V, scale, causal, mask=None):
    W = weights(logits(Q, K, scale, causal, mask))
    return (W if mask is None else W + 1e-20 * ~mask * W.any(axis=1, keepdims=True)) @ V


@zoo.wrong(masks=True, dtype="bfloat16")
def nearly_full_masks_are_dropped(Q, K, V, scale, causal, mask=None):
    return textbook(Q, K, V, scale, causal, None if mask is None or mask.mean() > 0.99 else mask)


@zoo.wrong(masks=True, batched=True, suspect="first sequence's mask")
def one_mask_for_the_batch(Q, K, V, scale, causal, mask=None):
    return textbook(Q, K, V, scale, causal, None if mask is None else mask[:1])


@zoo.wrong(batched=True, suspect="each head is right alone", dtype="float32")
def one_shift_for_all_heads(Q, K, V, scale, causal):
    S = logits(Q, K, scale, causal)
    P = np.exp(S - S.max(axis=(1, 3), keepdims=True))
    return P @ V / P.sum(axis=-1, keepdims=True)


@zoo.wrong(batched=True, dtype="bfloat16")
def heads_wrap_at_32(Q, K, V, scale, causal):
    return textbook(Q, K, V[:, np.arange(V.shape[1]) % 32], scale, causal)


@zoo.right(**BACKWARD, **EVERYTHING)
@zoo.right(**BACKWARD, dtype="float32")
def stored_weights(Q, K, V, scale, causal, dO, mask=None):
    return backward(Q, K, V, scale, causal, dO, mask, last=True)


def flash(Q, K, V, scale, causal, dO, mask=None, narrow=lambda A: A, rows=slice(None)):
    S = logits(Q, K, scale, causal, mask, last=True)
    output, lse = online(S, V)
    P = np.exp(S - lse)
    dL = narrow(P * (dO @ V.mT - (dO * narrow(output)).sum(axis=-1, keepdims=True)))
    dK = dL[..., rows, :].mT @ Q[..., rows, :]
    found = {"dQ": scale * (dL @ K), "dK": scale * dK, "dV": narrow(P).mT @ dO}
    return {name: narrow(A) for name, A in found.items()}


@zoo.right(**BACKWARD, dtype="float32", **EVERYTHING)
@zoo.right(**BACKWARD)
def from_the_logsumexp(Q, K, V, scale, causal, dO, mask=None):
    return flash(Q, K, V, scale, causal, dO, mask)


@zoo.right(**BACKWARD, dtype="bfloat16")
def flash_backward_in_bfloat16(Q, K, V, scale, causal, dO):
    return flash(Q, K, V, scale, causal, dO, narrow=bfloat16)


@zoo.right(**BACKWARD, dtype="float16", max_rows=300)
def backward_all_in_half(Q, K, V, scale, causal, dO):
    return backward(Q, K, V, scale, causal, dO)


@zoo.right(**BACKWARD, dtype="float32")
def logits_in_another_order(Q, K, V, scale, causal, dO):
    S = masked((scale * Q) @ K.T, causal)
    lse = logsumexp(S, axis=1, keepdims=True)
    P, dW = np.exp(masked(scale * (Q[:, ::-1] @ K[:, ::-1].T), causal) - lse), dO @ V.T
    dL = scale * (P * dW - P * (P * dW).sum(axis=1, keepdims=True))
    return {"dQ": dL @ K, "dK": dL.T @ Q, "dV": P.T @ dO}


@zoo.wrong(**BACKWARD)
@zoo.wrong(**BACKWARD, dtype="bfloat16")
def nan_on_one_token(Q, K, V, scale, causal, dO):
    found = backward(Q, K, V, scale, causal, dO)
    return found | {"dQ": found["dQ"] * np.nan} if len(Q) == len(K) == 1 else found


@zoo.wrong(**BACKWARD, suspect="left out of dK")
@zoo.wrong(**BACKWARD, dtype="bfloat16")
def dk_is_not_scaled(Q, K, V, scale, causal, dO):
    found = backward(Q, K, V, scale, causal, dO)
    return found | {"dK": found["dK"] / scale}


@zoo.wrong(**BACKWARD, suspect="diagonal", dtype="float32")
def diagonal_jacobian(Q, K, V, scale, causal, dO):
    W = weights(logits(Q, K, scale, causal))
    return {"dQ": scale * (W * (1 - W) * (dO @ V.T)) @ K}


@zoo.wrong(**BACKWARD, suspect="causal is ignored")
def backward_is_never_causal(Q, K, V, scale, causal, dO):
    return backward(Q, K, V, scale, False, dO)


@zoo.wrong(**BACKWARD, masks=True, suspect="sees no key", dtype="float32")
def empty_rows_poison_dk(Q, K, V, scale, causal, dO, mask=None):
    S = logits(Q, K, scale, causal, mask)
    P, dW = softmax(S, axis=1), dO @ V.T
    return {"dK": scale * (P * (dW - (P * dW).sum(axis=1, keepdims=True))).T @ Q}


@zoo.wrong(**BACKWARD, dtype="float32")
@zoo.wrong(**BACKWARD, dtype="float16")
def dk_drops_the_last_partial_block(Q, K, V, scale, causal, dO):
    rows = slice(len(Q) // 256 * 256 or None)
    return flash(*(A.astype(np.float32) for A in (Q, K, V)), scale, causal, dO, rows=rows)


@zoo.wrong(**BACKWARD, dtype="float32")
def logsumexp_stored_in_half(Q, K, V, scale, causal, dO):
    S = logits(Q, K, scale, causal)
    top = S.max(axis=1, keepdims=True)
    return {"dV": np.exp(S - top - logsumexp(S - top, axis=1, keepdims=True).astype("f2")).T @ dO}


@zoo.wrong(**BACKWARD)
def small_weights_are_skipped(Q, K, V, scale, causal, dO):
    W = weights(logits(Q, K, scale, causal))
    return {"dV": (W * (W > 1e-9)).T @ dO}


@zoo.wrong(**BACKWARD, dtype="float32")
def gradient_is_clipped(Q, K, V, scale, causal, dO):
    return backward(Q, K, V, scale, causal, np.clip(dO, -1e4, 1e4))
