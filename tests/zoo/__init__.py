"""Sound and faulty implementations that calibrate the checker. The labels are model-labelled.

Each module of this package lists its own in `SPECIMENS`.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field

import kmref


@dataclass(frozen=True)
class Specimen:
    """`verdicts` are the acceptable ones. `suspect` is a phrase of the suspect or boundary."""

    function: Callable
    kernels: object
    verdicts: tuple[str, ...]
    suspect: str | None = None
    facts: dict = field(default_factory=dict)

    @property
    def id(self):
        operation, dtype = self.facts.get("operation", "gram"), self.facts.get("dtype", "float64")
        return f"{operation}-{self.function.__name__}-{dtype}"

    def check(self, seed, **options):
        return kmref.check(self.function, self.kernels, seed=seed, **self.facts | options)


class Collection(list):
    """Decorators that add a function as a specimen. The facts go to `kmref.check`."""

    def __init__(self, **facts):
        super().__init__()
        self.facts = facts

    def _adding(self, verdicts, kernels, suspect, facts):
        def add(function):
            self.append(Specimen(function, kernels, verdicts, suspect, self.facts | facts))
            return function

        return add

    def right(self, kernels=None, **facts):
        return self._adding(("right",), kernels, None, facts)

    def unstable(self, kernels=None, suspect=None, **facts):
        return self._adding(("unstable",), kernels, suspect, facts)

    def sound(self, kernels=None, **facts):
        """A right formula that may or may not show its instability on a given seed."""
        return self._adding(("right", "unstable"), kernels, None, facts)

    def failing(self, kernels=None, **facts):
        """A fault that may show only where code that cancels could be as far off."""
        return self._adding(("wrong", "unstable"), kernels, None, facts)

    def wrong(self, kernels=None, suspect=None, **facts):
        return self._adding(("wrong",), kernels, suspect, facts)


def specimens():
    modules = pkgutil.iter_modules(__path__, f"{__name__}.")
    found = (getattr(importlib.import_module(module.name), "SPECIMENS", ()) for module in modules)
    return [specimen for collection in found for specimen in collection]
