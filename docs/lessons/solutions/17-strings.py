"""Lesson 17: answers that pass, and plausible ones that do not."""

from collections import defaultdict
from itertools import combinations

import kmref


def my_gapped(s, t, decay):
    def features(text):
        phi = defaultdict(float)
        for i, j in combinations(range(len(text)), 2):
            phi[text[i] + text[j]] += decay ** (j - i + 1)
        return phi

    a, b = features(s), features(t)
    return sum(a[u] * b[u] for u in a)


def exposing_input():
    """The word "ana" occurs twice in "banana", and the two overlap."""
    return "banana", "ana", 3


def my_law(gram, texts, p):
    """It is a kernel, and a word matches itself once."""
    assert kmref.psd_test(gram(texts, p))
    assert gram([texts[0][:p]], p) == 1


# Other answers.


def without_one_end(s, t, decay):
    return my_gapped(s, t, decay) / decay**2


def only_psd(gram, texts, p):
    assert kmref.psd_test(gram(texts, p))


def only_one_example(gram, texts, p):
    assert gram(["aaa"], 2) == 4


RIGHT = {"17.1": [my_gapped], "17.2": [exposing_input], "17.3": [my_law]}
WRONG = {
    "17.1": [without_one_end],
    "17.2": [lambda: ("banana", "bandana", 2)],
    "17.3": [only_psd, only_one_example],
}
