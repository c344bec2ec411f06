"""A law as a value. It measures and never asserts; the runner gives the verdict."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeAlias

from kmref.cases.case import C
from kmref.cases.dice import Dice
from kmref.cases.regimes import Regime
from kmref.cases.scope import OWN_SCOPE, Scope
from kmref.laws.comparison import Comparison
from kmref.laws.leeway import with_leeway
from kmref.laws.subject import Subject, UsageError

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Measure: TypeAlias = Callable[[Subject, C], Iterable[Comparison]]


@dataclass(frozen=True, eq=False)
class Law(Generic[C]):
    """A statement about an operation, with the cases that put it to the test.

    A run draws each of the `regimes` `rounds` times, the plainest first, and each `large` one
    once. Hypothesis tries `examples` more.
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
        """All that the law finds on one case. Raises Fault."""
        found: object = self.measure(subject, case)
        items: list[Any] = list(found) if isinstance(found, Iterable) else [found]
        if others := [item for item in items if not isinstance(item, Comparison)]:
            raise UsageError(f"the law {self.id} must yield Comparisons, not {others[0]!r:.40}")
        return with_leeway(items, subject, case, truth=self is subject.operation.truth)

    def plain_case(self, dice: Dice, scope: Scope) -> C | None:
        """A case on which nothing but a wrong formula should fail."""
        return self.regimes[0].case(dice, scope)

    def schedule(self) -> list[tuple[Regime[C], int]]:
        """Each regime and round of a run, with the small cases first."""
        small = [(regime, turn) for turn in range(self.rounds) for regime in self.regimes]
        return small + [(regime, 0) for regime in self.large]

    def case(self, scope: Scope, seed: int, regime: Regime[C], turn: int) -> C | None:
        """One case, which depends on no other."""
        namesakes = [each for each in self.regimes if each.name == regime.name]
        place = [namesakes.index(regime)] if regime in namesakes[1:] else []
        dice = replace(Dice.seeded(seed, self.id, regime.name, turn, *place), turn=seed + turn)
        return regime.case(dice, scope)

    def cases(self, scope: Scope = OWN_SCOPE, seed: int = 0) -> Iterator[C]:
        """The cases of a run. The same seed gives the same cases."""
        return filter(None, (self.case(scope, seed, *slot) for slot in self.schedule()))

    def strategy(self, scope: Scope = OWN_SCOPE) -> "SearchStrategy[C]":
        """A Hypothesis strategy over the small regimes."""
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

    Without `regimes`, it is tried on the small cases of its operation's truth.
    """
    return lambda measure: Law(
        id, statement, measure, regimes, large=large, rounds=rounds, examples=examples
    )
