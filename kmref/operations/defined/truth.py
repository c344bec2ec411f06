"""A user's definition, run for its true values and for what rounding could do to them."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Self

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.laws import Case, Comparison, Subject
from kmref.laws.answers import Fault, UsageError, require_finite, wanted_shape
from kmref.linalg.definitions import Definition, allowances, float64_values, true_values
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.errors import PrecisionError

_CHEAP_IN_BALLS = 40  # rows
_MOST_REMEMBERED = 256


@dataclass(frozen=True, eq=False)
class Truth:
    """A small float64 case is certified. Elsewhere float64 stands in, and widens the bound."""

    name: str
    outputs: Mapping[str, str]
    definition: Definition
    equivalents: Sequence[Definition] = ()
    _recent: dict[object, dict[str, F64]] = field(default_factory=dict, init=False, repr=False)

    @property
    def takes_jitter(self) -> bool:
        return "jitter" in inspect.signature(self.definition).parameters

    def of(self, subject: Subject) -> Self:
        """With the jitter that the subject declares."""
        if not subject.jitter:
            return self
        forms = (self.definition, *self.equivalents)
        first, *others = (partial(form, jitter=subject.jitter) for form in forms)
        return replace(self, definition=first, equivalents=others)

    def in_float64(self, *arguments: object, **named: object) -> dict[str, F64]:
        return self._run(float64_values, self.definition, (*arguments, *named.values()))

    def exact(self, *arguments: object, **named: object) -> dict[str, F64]:
        return self._run(true_values, self.definition, (*arguments, *named.values()))

    def bounds(self, subject: Subject, case: Case, *, unstable: bool = False) -> dict[str, F64]:
        """The widest allowance of any form of the definition."""
        # A definition may divide by tiny kernel values, and then no error in them is negligible.
        rounding = replace(subject.unstable, floors=False) if unstable else subject.rounding
        facts = rounding, subject.tolerance, subject.jitter
        return self._remembered(case, facts, lambda: self._bounds(subject, case, rounding))

    def _remembered(
        self, case: Case, facts: object, compute: Callable[[], dict[str, F64]]
    ) -> dict[str, F64]:
        """Suspects and laws between calls ask about the same few small cases many times."""
        if not _is_small(case):
            return compute()
        values = case.completed.values()
        key = facts, *((v.shape, v.tobytes()) if isinstance(v, np.ndarray) else v for v in values)
        if (found := self._recent.get(key)) is None:
            if len(self._recent) >= _MOST_REMEMBERED:
                self._recent.clear()
            found = self._recent[key] = compute()
        return found

    def _bounds(self, subject: Subject, case: Case, rounding: Rounding) -> dict[str, F64]:
        run = partial(allowances, rounding=rounding, tolerance=subject.tolerance)
        arguments, truth = list(case.completed.values()), self.of(subject)
        others = () if rounding.tier is Tier.FORWARD else truth.equivalents  # kmref takes none
        found = [self._run(run, form, arguments) for form in (truth.definition, *others)]
        for name, axes in self.outputs.items():
            for shape in (each[name].shape for each in found):
                if shape != (wanted := wanted_shape(axes, case.sizes, shape)):
                    raise self._misdefined(f"gives {name} the shape {shape}, not {wanted}")
        return {name: np.max([each[name] for each in found], axis=0) for name in self.outputs}

    def is_decided(self, subject: Subject, case: Case, *, unstable: bool = False) -> bool:
        """Whether rounding leaves every entry a digit."""
        return _all_finite(self.bounds(subject, case, unstable=unstable))

    def comparisons(self, subject: Subject, case: Case) -> Iterator[Comparison]:
        """An entry that has no digit left may be NaN, and the others are still judged."""
        answer, bounds, rounding = (
            subject.answer(case),
            self.bounds(subject, case),
            subject.rounding,
        )
        for name, got in answer.items():
            if got.shape != (shape := bounds[name].shape):  # along an axis that no input fixes
                raise Fault("shape", f"returned {name} of shape {got.shape}, not {shape}")
            decided = np.isfinite(bounds[name])
            require_finite(name, got, decided if decided.any() else None)
        if not any(np.isfinite(bounds[name]).any() for name in answer):
            return
        certified = _is_small(case) and rounding.u == UNIT_ROUNDOFF and _all_finite(bounds)
        truth = self.of(subject)
        run = partial(truth.exact if certified else truth.in_float64, *case.completed.values())
        true = self._remembered(case, (certified, subject.jitter), run)
        factor = 1 if certified else 1 + UNIT_ROUNDOFF / rounding.u_sum
        wider = cache(lambda: self.bounds(subject, case, unstable=True))

        def compared(name: str) -> Comparison:
            bound = factor * bounds[name]
            return Comparison(name, answer[name], true[name], bound, lambda: factor * wider()[name])

        yield from map(compared, answer)

    def _run(
        self,
        run: Callable[[Definition, Sequence[object]], dict[str, F64]],
        definition: Definition,
        arguments: Sequence[object],
    ) -> dict[str, F64]:
        try:
            found = run(definition, arguments)
        except (PrecisionError, MemoryError):
            raise
        except Exception as error:
            raise self._misdefined(
                f"raised {type(error).__name__}: {error}. It must take the inputs in order, "
                "and use the functions of kmref.linalg in place of NumPy's"
            ) from error
        if found.keys() == {""} and len(self.outputs) == 1:
            return dict.fromkeys(self.outputs, found[""])
        if found.keys() != self.outputs.keys():
            raise self._misdefined(f"must return a dict with the keys {', '.join(self.outputs)}")
        return found

    def _misdefined(self, cause: str) -> UsageError:
        return UsageError(f"the definition of {self.name} {cause}")


def _is_small(case: Case) -> bool:
    return max(case.sizes.values(), default=1) <= _CHEAP_IN_BALLS


def _all_finite(bounds: Mapping[str, F64]) -> bool:
    return all(np.isfinite(bound).all() for bound in bounds.values())
