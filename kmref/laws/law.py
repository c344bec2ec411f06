"""A law as a value. It measures and never asserts; the runner gives the verdict."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.scope import OWN_SCOPE, Scope
from kmref.laws.comparison import Comparison
from kmref.laws.operation import Operation
from kmref.laws.subject import Subject

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Measure: TypeAlias = Callable[[Subject, Case], Iterable[Comparison]]


@dataclass(frozen=True, eq=False)
class Law:
    """A statement about an operation, with the cases that put it to the test.

    `draw(dice, scope, regime)` makes a case, or None where the law does not apply. A run draws
    every regime `rounds` times and every `large` one once. Hypothesis tries `examples` more.

    The first law of a public operation calls the subject once and judges every output against
    the truth. Suspects, sequences of calls and the reported sensitivity all rest on it.
    """

    id: str
    statement: str
    operation: Operation
    draw: Callable[[Dice, Scope, str], Case | None]
    measure: Measure
    regimes: tuple[str, ...] = ("ordinary",)
    large: tuple[str, ...] = ()
    rounds: int = 2
    examples: int = 25

    def __repr__(self) -> str:
        return f"<law {self.id}: {self.statement}>"

    def schedule(self) -> list[tuple[str, int]]:
        """Each regime and round of a run, with the small cases first."""
        small = [(regime, turn) for turn in range(self.rounds) for regime in self.regimes]
        return small + [(regime, 0) for regime in self.large]

    def case(self, scope: Scope, seed: int, regime: str, turn: int) -> Case | None:
        """One case, which depends on no other."""
        dice = replace(Dice.seeded(seed, self.id, regime, turn), turn=seed + turn)
        return self.draw(dice, scope, regime)

    def cases(self, scope: Scope = OWN_SCOPE, seed: int = 0) -> Iterator[Case]:
        """The cases of a run. The same seed gives the same cases."""
        return filter(None, (self.case(scope, seed, *slot) for slot in self.schedule()))

    def strategy(self, scope: Scope = OWN_SCOPE) -> "SearchStrategy[Case]":
        """A Hypothesis strategy over the small regimes."""
        from kmref.strategies import rolled

        return rolled(lambda dice: self.draw(dice, scope, dice.pick(self.regimes)))
