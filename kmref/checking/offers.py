"""Code may raise because a case is outside its documented range. Find the range that worked."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.editing import attempt, moved, with_field, with_kernel
from kmref.cases.ranges import ANY, Interval
from kmref.checking.boundaries import between
from kmref.checking.ledger import Ledger
from kmref.checking.trials import Bench
from kmref.kernels import Kernel

_PLAIN_CASES = 24
_FACTORS = 2, 10, 100, 1e4, 1e8, 1e16, 1e40


def offer(ledgers: Sequence[Ledger]) -> str:
    """The facts that would spare the subject its exceptions, as a user writes them; or ""."""
    ranges: dict[str, Interval] = {}
    positive = False
    for ledger in ledgers:
        failures = [entry.found for entry in ledger.entries if not entry.accepted]
        raised = [failure.case for failure in failures if failure.kind == "exception"]
        if raised and (law := ledger.subject.operation.truth or failures[0].law):
            bench = ledger.bench(law)
            positive |= _needs_positive(bench)
            for name, worked in _ranges(bench, raised):
                ranges[name] = worked & ranges.get(name, ledger.scope.ranges.of(name))
    facts = ["positive=True"] * positive
    if ranges and all(each.least <= each.most for each in ranges.values()):
        both = {**ledgers[0].scope.ranges, **ranges}
        pairs = (f"{json.dumps(name)}: ({_ends(each)})" for name, each in both.items())
        facts.append(f"ranges={{{', '.join(pairs)}}}")
    return ", ".join(facts)


def _ends(interval: Interval) -> str:
    return ", ".join("None" if end is None else f"{end:.15g}" for end in interval.ends())


def _raises(bench: Bench[Any], case: Case | None) -> bool | None:
    """None if the case cannot tell, as when it is singular."""
    outcome = bench.outcome(case)
    if outcome.failure:
        return outcome.failure.kind == "exception"
    return False if outcome.returned else None


def _needs_positive(bench: Bench[Any]) -> bool:
    cases = [case for case in bench.ordinary if _raises(bench, case)]
    cured = (_raises(bench, moved(case, np.abs)) is False for case in cases)
    return 2 * len(cases) > len(bench.ordinary) and all(cured)


def _numbers(case: Case) -> dict[str, tuple[float, Callable[[float], Case]]]:
    """Each number of the call, and the call with another in its place."""

    def argument(name: str, value: float) -> Case:
        return case.changed(**{name: value})

    def parameter(name: str, field: str, value: float) -> Case:
        return with_kernel(case, name, with_field(case[name], field, value))

    found: dict[str, tuple[float, Callable[[float], Case]]] = {}
    for name, value in case.arguments.items():
        if isinstance(value, float):
            found[name] = value, partial(argument, name)
        for field, each in value.arguments.items() if isinstance(value, Kernel) else ():
            if value.declarations[field].kind in ("real", "whole"):
                first = each[0] if isinstance(each, tuple) else each
                found[field] = first, partial(parameter, name, field)
    return found


def _ranges(bench: Bench[Any], raised: Sequence[Case]) -> Iterator[tuple[str, Interval]]:
    """The range that works, for each number whose value in a `raised` case is to blame.

    It is to blame if a plain case also raises once it is given that value.
    """
    drawn = (bench.law.plain_case(Dice.seeded(i), bench.scope) for i in range(_PLAIN_CASES))
    plain = next((case for case in drawn if _raises(bench, case) is False), None)
    for name, (usual, at) in _numbers(plain).items() if plain else ():

        def raises(value: float, at: Callable[[float], Case] = at) -> bool | None:
            return _raises(bench, attempt(at, value))

        values = (each[name][0] for each in map(_numbers, raised) if name in each)
        if bad := [value for value in values if value != usual and raises(value)]:
            ladder = [type(usual)(usual * factor**sign) for factor in _FACTORS for sign in (1, -1)]
            below = sorted((value for value in bad + ladder if value < usual), reverse=True)
            above = sorted(value for value in bad + ladder if value > usual)
            least, most = _last(raises, usual, below), _last(raises, usual, above)
            yield name, Interval(ANY.least if least is None else least, most or ANY.most)


def _last(
    raises: Callable[[float], bool | None], good: float, values: Sequence[float]
) -> float | None:
    """The roundest value that works next to one that raises, along `values` from `good`."""
    for bad in values:
        if (found := raises(bad)) is False:
            good = bad
        elif found:
            while middle := between(good, bad, isinstance(good, int)):
                good, bad = (good, middle) if raises(middle) is not False else (middle, bad)
            return good
    return None
