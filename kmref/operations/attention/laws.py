"""Laws of attention."""

from collections.abc import Iterator

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.laws import Comparison, Difficulty, Subject, law
from kmref.operations.attention.cases import CAUSAL, with_new_future
from kmref.operations.attention.inputs import AttentionCase
from kmref.operations.attention.truth import EXTREME_LOGIT, Softmax
from kmref.operations.attention.variants import LARGE, SMALL


def difficulty(subject: Subject, case: AttentionCase) -> Difficulty:
    """Where a logit is uncertain by more than 1, code that rounds it twice may overflow."""
    size = max(true.sizes.max() for true in Softmax.of_each_head(subject, case))
    delicate = subject.rounding.u_sum * size > 1 or size > EXTREME_LOGIT
    return Difficulty.DELICATE if delicate else Difficulty.ORDINARY


@law(
    "attention.value",
    "output = softmax(scale · QKᵀ) V, over the keys that each query sees, or 0 if it sees none",
    SMALL,
    large=LARGE,
    rounds=6,
)
def value(subject: Subject, case: AttentionCase) -> Iterator[Comparison]:
    got, heads = subject(case)["output"], Softmax.of_each_head(subject, case)

    def bound(rounding: Rounding) -> F64:
        return case.stacked(heads, lambda head: head.bound(rounding))

    true = case.stacked(heads, lambda head: head.output)
    yield Comparison("output", got, true, bound(subject.rounding), lambda: bound(subject.unstable))


@law("attention.future", "a future token changes nothing", CAUSAL, examples=10)
def future(subject: Subject, case: AttentionCase) -> Iterator[Comparison]:
    """kmref must not change a bit. Others may round differently."""
    if not case.causal or case.leading or len(case.Q) != len(case.K):
        return
    past, [true] = slice(len(case.K) // 2), Softmax.of_each_head(subject, case)
    before, after = (subject(c)["output"][past] for c in (case, with_new_future(case)))
    bound = 0.0 if subject.tier is Tier.FORWARD else 2 * true.bound(subject.rounding)[past]
    wider = None if subject.tier is Tier.FORWARD else lambda: 2 * true.bound(subject.unstable)[past]
    yield Comparison("output", after, before, bound, wider)
