"""The exercises by number. Those of lesson 5 are the `EXERCISES` of the module `lesson05`."""

from __future__ import annotations

import importlib
import pkgutil
from pathlib import Path

from kmref.course.grades import Answer, Exercise, Grade


def exercises() -> dict[str, Exercise]:
    """Every exercise of the course, by its number.

    Returns:
        The exercises in the order of the lessons. "5.2" is the second of lesson 5.

    Example:
        >>> type(kmref.course.exercises()["5.2"]).__name__
        'Expose'
    """
    modules = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    return {
        f"{int(name.removeprefix('lesson'))}.{place}": each
        for name in sorted(modules)
        if name.startswith("lesson")
        for place, each in enumerate(importlib.import_module(f"kmref.course.{name}").EXERCISES, 1)
    }


def exercise(number: str) -> Exercise:
    known = exercises()
    if not isinstance(number, str):
        raise TypeError(f'the number of an exercise is text, such as "5.1", not {number!r:.60}')
    if number not in known:
        near = [each for each in known if each.split(".")[0] == number.split(".")[0]]
        raise ValueError(f"there is no exercise {number!r}; choose from {', '.join(near or known)}")
    return known[number]


def grade(number: str, answer: Answer) -> Grade:
    """Judge your answer to an exercise of the course.

    A mistake in the answer, even one that raises, gives a grade and no exception. The same answer
    always gets the same grade.

    Args:
        number: The exercise, such as "5.1".
        answer: Your function, with the arguments of the lesson's stub.

    Returns:
        The grade. A notebook displays it; in a script, print it.

    Raises:
        ValueError: There is no such exercise.
        TypeError: The answer is not a function.

    Example:
        >>> def my_ridge(k, X, y, Z, ridge):
        ...     raise NotImplementedError
        >>> kmref.course.grade("5.1", my_ridge).status
        'not yet'
    """
    return exercise(number).grade(answer)
