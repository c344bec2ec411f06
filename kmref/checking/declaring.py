"""Read the facts that a user declares, and refuse those that cannot hold of the check."""

import difflib
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from numbers import Real
from typing import Any

from kmref.cases.families import BUILT_IN, Family, KernelChoice, family
from kmref.cases.inputs import Array, Points
from kmref.cases.precision import Precision
from kmref.cases.ranges import Interval, Ranges, numbers_of
from kmref.cases.scope import Scope, possible_values
from kmref.checking.facts import FACTS
from kmref.kernels import Kernel
from kmref.laws import Operation, Subject
from kmref.runtime import validation
from kmref.searching.sample import Sample

_OF_POINTS = "positive", "like"
_OF_THE_SEARCH = "like", "seconds"  # a replay needs neither
_RANGE = 'a pair such as {"nu": (0.2, 20)} with None for no limit, or text such as nu=0.2:20'


def _unknown(what: str, name: object, known: Collection[str]) -> str:
    likely = difflib.get_close_matches(str(name), known, n=1)
    hint = f"did you mean {likely[0]}?" if likely else f"the {what}s are {', '.join(known)}"
    return f"unknown {what} {name!r:.40}; {hint}"


def _words(value: object, name: str) -> list[str]:
    """Text, or a list of it. Commas part it too."""
    given = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not all(isinstance(text, str) for text in given):
        form = _RANGE if name == "ranges" else "a list of names"
        raise TypeError(f"{name} must be {form}, not {value!r:.60}")
    if name == "accept":  # the id of a finding may spell a kernel, with its commas
        return [str(text).strip() for text in given]
    return [word.strip() for text in given for word in str(text).split(",") if word.strip()]


def _interval(name: object, given: object) -> Interval:
    try:
        pair: Any = given
        if isinstance(given, str):
            pair = [float(end) if end.strip() else None for end in given.split(":")]
        least, most = pair
        ends = -math.inf if least is None else least, math.inf if most is None else most
        if not all(isinstance(end, Real) and not isinstance(end, bool) for end in ends):
            raise TypeError
        interval = Interval(*map(float, ends))
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"the range of {name} must be {_RANGE}, not {given!r:.40}") from None
    if not interval.least <= interval.most:
        raise ValueError(f"the range of {name} must be (least, most), not {given!r:.40}")
    return interval


def _ranges(value: object) -> Ranges:
    if isinstance(value, Mapping):
        pairs = list(value.items())
    else:
        pairs = [word.partition("=")[::2] for word in _words(value or (), "ranges")]
    names = [str(name).strip() for name, _ in pairs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"ranges has {twice[0]} twice")
    return Ranges(tuple((k, _interval(k, pair[1])) for k, pair in zip(names, pairs, strict=True)))


def read_fact(name: str, value: Any) -> Any:
    """The value in the type that the fact has, or an error that names the fact."""
    fact = FACTS[name]
    if name == "ranges":
        return _ranges(value)
    if name == "like" and value is not None:
        return Sample.read(value)
    if fact.kind is bool:
        if value not in (False, True):
            raise TypeError(f"{name} must be True or False, not {value!r:.40}")
        return bool(value)
    if fact.choices and not (value is None or (isinstance(value, str) and value in fact.choices)):
        raise ValueError(f"{name} must be one of {', '.join(fact.choices)}, not {value!r:.40}")
    if fact.kind is str and fact.many:
        return tuple(dict.fromkeys(_words(() if value is None else value, name)))
    if fact.kind is str or (value is None and fact.default is None):
        return value
    if fact.kind is float:
        number = validation.number(value, name, zero=True)
        if number >= fact.below:
            raise ValueError(f"{name} must be below {fact.below:g}, not {value!r}")
        return number
    several = fact.many and isinstance(value, Iterable) and not isinstance(value, str)
    numbers = tuple(
        validation.whole_number(v, name, fact.least) for v in (value if several else [value])
    )
    return (numbers or None) if fact.many else numbers[0]


def read_facts(facts: Mapping[str, object], operation: Operation[Any]) -> dict[str, Any]:
    """Every fact, as given or by default."""
    for name in facts.keys() - FACTS.keys():
        raise TypeError(_unknown("fact", name, FACTS))
    known = {k: read_fact(k, facts.get(k, fact.default)) for k, fact in FACTS.items()}
    has_points = any(isinstance(kind, Points) for kind in operation.inputs.declared().values())
    for name, fact in FACTS.items():
        applies = name in operation.facts if fact.special else name not in _OF_POINTS or has_points
        if known[name] and not applies:
            raise ValueError(f"{name} does not apply to the operation {operation.name}")
    if like := known["like"]:
        if known["seconds"] == 0:
            raise ValueError("like is for the search, which seconds=0 leaves out")
        if (d := like.points.shape[1]) not in (known["dims"] or [d]):
            raise ValueError(f"like has {d} columns, which dims rules out")
    for name in set(known["outputs"]) - operation.outputs.keys():
        raise ValueError(_unknown("output", name, operation.outputs))
    precision = Precision(known["dtype"], known["internal_dtype"])
    return known | {"dtype": precision.dtype, "internal_dtype": precision.internal}


def fields_for(record: type, known: Mapping[str, Any]) -> dict[str, Any]:
    """The facts that a `Scope` or a `Subject` has a field for, and the precision."""
    mine = {each.name: known[each.name] for each in fields(record) if each.name in known}
    return mine | {"precision": Precision(known["dtype"], known["internal_dtype"])}


def require_satisfiable(scopes: Sequence[Scope], operation: Operation[Any]) -> None:
    """A range under a wrong name would leave the subject to be blamed for what it ruled out."""
    ranges, kinds = scopes[0].ranges, operation.inputs.declared()
    if not ranges:
        return
    names = [k for k, kind in kinds.items() if isinstance(kind, Array) or possible_values(kind)]
    names += [axis for name in kinds for axis in operation.inputs.axes(name)]
    for name in ranges.keys() & kinds.keys():
        if possible := possible_values(kinds[name]):
            _require_overlap(name, ranges[name], possible, operation.name)
    entries = [entry for scope in scopes for entry in scope.kernels]
    for entry in entries:
        names += _parameters(entry, ranges)
    if entries:  # one dict may serve all of a library's kernels
        names += [k for each in BUILT_IN.values() for k, _ in numbers_of(each.example)]
        names += [k for k, _ in numbers_of((2 * BUILT_IN["linear"].example) ** 2) if "." not in k]
    for name in ranges.keys() - set(names):
        raise ValueError(f"ranges has the {_unknown('name', name, dict.fromkeys(names))}")


def _require_overlap(name: str, wanted: Interval, possible: Interval, owner: object) -> None:
    if (both := wanted & possible).least > both.most:
        raise ValueError(f"no {name} that {owner} can have is in the range {wanted.ends()}")


def _parameters(entry: KernelChoice, ranges: Ranges) -> list[str]:
    """The names of its parameters, each of which can be drawn within its range."""
    drawn = None if isinstance(entry, Kernel) else family(entry)
    kernel = drawn.example if isinstance(drawn, Family) else entry
    if not isinstance(kernel, Kernel):
        return []
    names = [name for name, _ in numbers_of(kernel)]
    for name, value in numbers_of(kernel):
        declared = kernel.declarations.get(name)
        if isinstance(drawn, Family) and name not in drawn.given:
            if declared:
                wanted = ranges.of(name).whole() if declared.kind == "whole" else ranges.of(name)
                _require_overlap(name, wanted, Interval(declared.least, declared.most), entry)
        elif not ranges.of(name).holds(value):
            raise ValueError(f"{entry} has {name} = {value}, outside {ranges[name].ends()}")
    for name in ranges.keys() - set(names):
        if isinstance(getattr(type(kernel), name, None), property):
            raise ValueError(
                f"the {name} of {entry} follows from its parameters; "
                f"give the range of {' or '.join(dict.fromkeys(names))} instead"
            )
    return names


def declared(subject: Subject) -> dict[str, object]:
    """The facts that are not at their defaults, as JSON holds them and `read_facts` takes them."""
    facts = {k: value for k, value in subject.facts.items() if value and value != FACTS[k].default}
    facts = {name: value for name, value in facts.items() if name not in _OF_THE_SEARCH}
    ranges = {name: interval.ends() for name, interval in subject.limits.ranges.items()}
    return facts | {"ranges": ranges} if ranges else facts


def promises(jitter: float, accuracy: float) -> list[str]:
    """What a report's first line must say, because the verdict is not about the exact formula."""
    words = {
        f"with a jitter of {jitter:g}": jitter,
        f"approximate, to an accuracy of {accuracy:g}": accuracy,
    }
    return [text for text, value in words.items() if value]
