"""The exercises of lesson 17, on kernels on strings."""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np

from kmref.arithmetic import F64
from kmref.course.grades import Answer
from kmref.course.kinds import Expose, Satisfy, StateLaw, assert_agrees
from kmref.runtime import validation


def is_gapped(answer: Answer, s: str, t: str, decay: float) -> None:
    pairs = product(combinations(range(len(s)), 2), combinations(range(len(t)), 2))
    spans = [j - i + n - m + 2 for (i, j), (m, n) in pairs if (s[i], s[j]) == (t[m], t[n])]
    assert_agrees(answer(s, t, decay), sum(decay**span for span in spans))


def spectrum_kernel(s: str, t: str, p: int) -> int:
    words = {s[i : i + p] for i in range(len(s) - p + 1)}
    return sum(s.count(u) * t.count(u) for u in words)


def words(s: str, p: int) -> list[str]:
    if not isinstance(s, str):
        raise ValueError(f"a text must be a string, not {s!r:.60}")
    return [s[i : i + p] for i in range(len(s) - validation.whole_number(p, "p") + 1)]


def matches(s: str, t: str, p: int) -> int:
    return sum(u == v for u, v in product(words(s, p), words(t, p)))


def gram(texts: Sequence[str], p: int) -> F64:
    return np.array([[matches(s, t, p) for t in texts] for s in texts], dtype=float)


def text(rng: np.random.Generator, length: int) -> str:
    return "".join(rng.choice(list("abc"), length))


EXERCISES = (
    Satisfy(
        is_gapped,
        lambda rng, n: {
            "s": text(rng, n + 1),
            "t": text(rng, n),
            "decay": 1 - 1 / (n + 1),
        },
        "The span counts both ends, and a pair may occur more than once.",
    ),
    Expose(
        spectrum_kernel,
        matches,
        hint="What exactly does `str.count` count?",
        moral="`str.count` skips overlaps. The result is still PSD, so that law would not notice.",
    ),
    StateLaw(
        [gram],
        {
            "Is k(s, t) the same as k(t, s)?": lambda texts, p: np.triu(gram(texts, p)),
            "Symmetry is not enough for a kernel.": lambda texts, p: (
                gram(texts, p) * (3 - 2 * np.eye(len(texts)))
            ),
            "One fault is a kernel, but miscounts. What is k(u, u) for a word u of p letters?": (
                lambda texts, p: gram([s[:-1] for s in texts], p)
            ),
        },
        lambda rng, n: {"texts": [text(rng, 3 + i % 4) for i in range(n)], "p": 2},
    ),
)
