"""A law as a value. It measures and never asserts; the runner gives the verdict."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeAlias

from kmref.cases.case import C
from kmref.cases.dice import Dice
from kmref.cases.regimes import Regime
from kmref.cases.scope import OWN_SCOPE, Scope
from kmref.laws.answers import UsageError
from kmref.laws.comparison import Comparison
from kmref.laws.leeway import with_leeway
from kmref.laws.subject import Subject

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Measure: TypeAlias = Callable[[Subject, C], Iterable[Comparison]]


@dataclass(frozen=True, eq=False)
class Law(Generic[C]):
    """A statement about an operation, with the cases that put it to the test. `law` makes one.

    It measures and never asserts: `kmref.check` turns its comparisons into a verdict.

    Attributes:
        id: Its name in reports, such as "gram.psd".
        statement: What it says, in a line.
        measure: Takes a `Subject` and a `Case`, and yields `Comparison`s.
        regimes: The kinds of small case that it is tried on, the plainest first.
        large: The kinds of large case, each of which is drawn once in a check.
        rounds: How many times a check draws each of the `regimes`.
        examples: How many more cases Hypothesis draws when the law is run on kmref itself.

    Example:
        >>> diag = kmref.laws.operation_named("diag")
        >>> diag.truth
        <law diag.value: diagonal[i] = k(x_i, x_i)>
        >>> case = next(diag.truth.cases())
        >>> [each.holds() for each in diag.truth.comparisons(kmref.laws.Subject.own(diag), case)]
        [True]
    """

    id: str
    statement: str
    measure: Measure[C]
    regimes: Sequence[Regime[C]]
    _: KW_ONLY
    large: Sequence[Regime[C]] = ()
    rounds: int = 2
    examples: int = 25

    def __repr__(self) -> str:
        return f"<law {self.id}: {self.statement}>"

    def comparisons(self, subject: Subject, case: C) -> list[Comparison]:
        """All that the law finds on one case, with the leeway of the subject's declared facts.

        Raises:
            Fault: If the subject gave no answer to compare: it raised, say, or returned NaN.
        """
        found: object = self.measure(subject, case)
        items: list[Any] = list(found) if isinstance(found, Iterable) else [found]
        if others := [item for item in items if not isinstance(item, Comparison)]:
            raise UsageError(f"the law {self.id} must yield Comparisons, not {others[0]!r:.40}")
        return with_leeway(items, subject, case, truth=self is subject.operation.truth)

    def plain_case(self, dice: Dice, scope: Scope) -> C | None:
        """A case of the first regime, on which nothing but a wrong formula should fail."""
        return self.regimes[0].case(dice, scope)

    def schedule(self) -> list[tuple[Regime[C], int]]:
        """Each regime and round of a check, with the small cases first."""
        small = [(regime, turn) for turn in range(self.rounds) for regime in self.regimes]
        return small + [(regime, 0) for regime in self.large]

    def case(self, scope: Scope, seed: int, regime: Regime[C], turn: int) -> C | None:
        """The case of one regime in the round `turn`, or None if the scope allows none."""
        namesakes = [each for each in self.regimes if each.name == regime.name]
        place = [namesakes.index(regime)] if regime in namesakes[1:] else []
        dice = replace(Dice.seeded(seed, self.id, regime.name, turn, *place), turn=seed + turn)
        return regime.case(dice, scope)

    def cases(self, scope: Scope = OWN_SCOPE, seed: int = 0) -> Iterator[C]:
        """The cases of a check, within a subject's `scope`. The same `seed` gives the same ones."""
        return filter(None, (self.case(scope, seed, *slot) for slot in self.schedule()))

    def strategy(self, scope: Scope = OWN_SCOPE) -> SearchStrategy[C]:
        """A Hypothesis strategy of cases from the small regimes, within a subject's `scope`."""
        from kmref.strategies import rolled

        return rolled(lambda dice: dice.pick(self.regimes).case(dice, scope))


def law(
    id: str,
    statement: str,
    regimes: Sequence[Regime[Any]] = (),
    *,
    large: Sequence[Regime[Any]] = (),
    rounds: int = 2,
    examples: int = 25,
) -> Callable[[Measure[C]], Law[C]]:
    """Make a `Law` of a function that takes a subject and a case, and yields `Comparison`s.

    Args:
        id: Its name in reports, such as "gram.at_most_one".
        statement: What it says, in a line.
        regimes: The kinds of small case to try. By default, those of its operation's truth.
        large: The kinds of large case, each of which is drawn once.
        rounds: How many times a check draws each of the `regimes`.
        examples: How many more cases Hypothesis draws when the law is run on kmref itself.

    Returns:
        A decorator. Give the law that it makes to `Operation.with_laws`.

    Example:
        >>> @kmref.laws.law("diag.one", "k(x, x) = 1")
        ... def is_one(subject, case):
        ...     yield kmref.laws.Comparison("diagonal", subject(case)["diagonal"], 1.0, 1e-15)
        >>> unit = kmref.laws.operation_named("diag").with_laws(is_one)
        >>> facts = {"operation": unit, "max_rows": 8, "seconds": 0}
        >>> kmref.check(lambda k, X: k.diag(X), "linear", **facts).failure.law
        <law diag.one: k(x, x) = 1>
    """
    return lambda measure: Law(
        id, statement, measure, regimes, large=large, rounds=rounds, examples=examples
    )
