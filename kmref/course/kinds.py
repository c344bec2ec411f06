"""The kinds of exercise: implement this, expose the planted fault, and state a law."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.assertions import assert_close
from kmref.checking.api import check
from kmref.checking.facts import Facts
from kmref.checking.plan import Kernels
from kmref.course.grades import NOT_YET, Answer, Exercise, Grade, explained
from kmref.laws import OperationName
from kmref.laws.answers import UsageError
from kmref.runtime import validation

# Given a generator and a size, the arguments of one call by name.
Cases: TypeAlias = Callable[[np.random.Generator, int], Mapping[str, Any]]

SIZES = (2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 12)  # rising, so that the first failure is a small one
SMALL: Facts = {"max_rows": 8, "dims": (1, 2, 3), "seconds": 0}
AGREEMENT = 1e-6  # far over rounding on these cases, and far under any planted fault


@dataclass(frozen=True)
class Implement(Exercise):
    """Implement an operation that `kmref.check` knows. The grade holds its report.

    Attributes:
        operation: What the answer computes, as for `kmref.check`.
        kernels: The kernels that it is given.
        facts: Further keywords of `kmref.check`. Unless they say otherwise, it tries at most 8 rows
            and 3 columns, and does not search.
        stable: Whether the answer must keep its digits. If not, the right formula passes even
            where the report calls it unstable.

    Example:
        >>> squares = kmref.course.Implement("diag", "linear")
        >>> squares.grade(lambda k, X: (X**2).sum(axis=1)).status
        'passed'
    """

    operation: OperationName
    kernels: Kernels = None
    facts: Facts = field(default_factory=Facts)
    stable: bool = False

    def judge(self, answer: Answer) -> Grade:
        """Run `kmref.check` on the answer."""
        try:
            report = check(answer, self.kernels, operation=self.operation, **(SMALL | self.facts))
        except UsageError as error:
            return Grade("try again", "kmref cannot use your function as it stands.", str(error))
        if report.declined > report.cases / 2:
            return NOT_YET
        if report.declined:
            return Grade("try again", "Some inputs still raise NotImplementedError.")
        message = {
            "right": "Every answer is within rounding error of the truth.",
            "unstable": "The formula is right, but it loses digits that it could keep.",
            "wrong": "The report shows the smallest input on which it fails.",
            "undecided": "Too few of its answers could be judged.",
        }[report.verdict]
        passed = bool(report) or (report.verdict == "unstable" and not self.stable)
        text = str(replace(report, replay=""))  # to try again, a student runs the cell again
        return Grade("passed" if passed else "try again", message, text, report)


@dataclass(frozen=True)
class Satisfy(Exercise):
    """Implement something that has no operation. A law that the lecturer wrote judges it.

    Attributes:
        law: It is called as `law(answer, *arguments)`, and asserts what any right answer does.
        cases: Given a random generator and a size from 2 to 12, it returns the arguments by name.
        hint: What to think about after a failure.

    Example:
        >>> def is_root(answer, x):
        ...     assert np.allclose(answer(x) ** 2, x)
        >>> roots = kmref.course.Satisfy(is_root, lambda rng, n: {"x": rng.random(n)})
        >>> roots.grade(lambda x: -np.sqrt(x))
        Passed. It is right on all 12 inputs.
    """

    law: Callable[..., object]
    cases: Cases
    hint: str = ""

    def judge(self, answer: Answer) -> Grade:
        """Try the law on the answer."""
        if broken := counterexample(self.law, answer, self.cases, answer):
            return Grade("try again", f"It fails on this input. {self.hint}".strip(), broken)
        return Grade("passed", f"It is right on all {len(SIZES)} inputs.")


@dataclass(frozen=True)
class Expose(Exercise):
    """Find the planted fault. The answer returns the arguments of a call that shows it.

    The fault shows if an entry is off by over 1e-6 of the largest true one, or is not finite. Input
    that merely makes the code raise does not count.

    Attributes:
        faulty: The code that the student reads. It is right on the obvious inputs.
        sound: The truth, with the same arguments. It raises ValueError on input that is not fair.
        hint: What to think about after an input on which the two agree.
        moral: What the fault was, for a student who has exposed it.

    Example:
        >>> root = kmref.course.Expose(lambda x: x, np.abs, "Signs?", "√x² is |x|.")
        >>> root.grade(lambda: 2.0).status, root.grade(lambda: -2.0).status
        ('try again', 'passed')
    """

    faulty: Callable[..., ArrayLike]
    sound: Callable[..., ArrayLike]
    hint: str
    moral: str

    def judge(self, answer: Answer) -> Grade:
        """Call both functions on the student's arguments, with lists as arrays of floats."""
        signature = inspect.signature(self.faulty)
        wanted = f"Return `{', '.join(signature.parameters)}`, as the code expects them."
        try:
            given = answer()
            if isinstance(given, Mapping):
                given = signature.bind(**given).args
            elif len(signature.parameters) == 1:  # (X,) is a call, but ((1, 2),) is a matrix
                wrapped = isinstance(given, tuple) and len(given) == 1
                given = given if wrapped and not isinstance(given[0], tuple) else (given,)
            signature.bind(*given)
            with np.errstate(all="ignore"):
                true, got = (np.asarray(f(*map(_fresh, given))) for f in (self.sound, self.faulty))
            if not (true.size and np.isfinite(true).all()):
                raise ValueError(f"the true answer is {true}, which no code could be held to")
        except NotImplementedError:
            raise
        except Exception as error:
            return Grade("try again", wanted, explained(error, answer))
        if got.shape != true.shape:
            return Grade("try again", wanted, f"the shapes differ: {got.shape} and {true.shape}")
        errors = np.nan_to_num(abs(got.astype(float) - true), nan=np.inf)
        worst = np.unravel_index(errors.argmax(), errors.shape)
        where = f"at {[int(i) for i in worst]}: " if true.size > 1 else ""
        both = f"{where}got {got[worst]}, true {true[worst]}"
        if errors[worst] <= AGREEMENT * abs(true).max():
            return Grade("try again", f"The code is right on that input. {self.hint}", both)
        return Grade("passed", self.moral, both)


@dataclass(frozen=True)
class StateLaw(Exercise):
    """State a law. It must hold for sound code, and fail on each planted fault.

    The answer is called as `law(implementation, *arguments)`. It fails by raising, as `assert`
    does, or by returning False.

    Attributes:
        sound: kmref's implementation, and any others that are just as right.
        faults: Faulty implementations, each under a hint for the student whose law misses it.
        cases: As for `Satisfy`. They should be so well conditioned that `np.allclose` will do.

    Example:
        >>> def law(root, x):
        ...     assert np.allclose(root(x) ** 2, x)
        >>> faults = {"Square it.": lambda x: x / 2}
        >>> kmref.course.StateLaw([np.sqrt], faults, lambda rng, n: {"x": rng.random(n)}).grade(law)
        Passed. Your law holds for sound code, and catches every planted fault (1 of 1).
    """

    sound: Sequence[Callable[..., object]]
    faults: Mapping[str, Callable[..., object]]
    cases: Cases

    def judge(self, answer: Answer) -> Grade:
        """Try the law on the sound implementations, and then on the faulty ones."""
        for place, sound in enumerate(self.sound):
            if broken := counterexample(answer, sound, self.cases, answer):
                whose = "other code that is just as right" if place else "kmref itself"
                message = f"Your law fails for {whose}. Is it true, and does it allow for rounding?"
                return Grade("try again", message, broken)
        missed = [
            hint
            for hint, fault in self.faults.items()
            if not counterexample(answer, fault, self.cases, answer)
        ]
        holds, count = "Your law holds for sound code", len(self.faults)
        if missed:
            score = f"{count - len(missed)} of the {count} planted faults"
            return Grade("try again", f"{holds}, but catches {score}. {missed[0]}")
        return Grade("passed", f"{holds}, and catches every planted fault ({count} of {count}).")


def assert_agrees(got: ArrayLike, true: ArrayLike) -> None:
    """For the law of a `Satisfy`: the same shape, and the same values to six digits or so."""
    if got is None:
        raise AssertionError("your function returned nothing")
    if np.shape(got) != np.shape(true):
        raise AssertionError(f"the shape is {np.shape(got)}, and should be {np.shape(true)}")
    assert_close(got, true, within=AGREEMENT * max(np.abs(true).max(), 1e-3))


def rows_of(X: ArrayLike) -> F64:
    """For the truth of an `Expose` whose code needs a matrix, where kmref takes a vector too."""
    if np.ndim(X) != 2:
        raise ValueError(f"give a matrix with one point in each row, not the shape {np.shape(X)}")
    return validation.points(X)


def counterexample(law: Answer, subject: Answer, cases: Cases, answer: Answer) -> str:
    """How `law` first fails for `subject`, or "". One of the two is the student's `answer`."""
    for seed, size in enumerate(SIZES):
        arguments = cases(np.random.default_rng(seed), size)
        try:
            with np.errstate(all="ignore"):
                holds = law(subject, *map(_fresh, arguments.values()))
            if holds is not None and not np.all(holds):
                return f"{_listed(arguments)}\nthe law returned False"
        except NotImplementedError:
            raise
        except Exception as error:
            return f"{_listed(arguments)}\n{explained(error, answer)}"
    return ""


def _fresh(value: Any) -> Any:
    """A copy that the code may overwrite. Lists of numbers become arrays of floats."""
    if isinstance(value, list | tuple | range | np.ndarray):
        array = np.array(value)
        if array.dtype.kind in "iuf":
            return array.astype(float)
    return value.copy() if isinstance(value, np.ndarray) else value


def _listed(values: Mapping[str, Any]) -> str:
    def text(name: str, value: Any) -> str:
        if not isinstance(value, np.ndarray):
            return f"{name} = {value!r}"
        start = f"{name} = "
        return start + np.array2string(value, precision=6, separator=", ", prefix=start)

    return "\n".join(text(name, value) for name, value in values.items())
