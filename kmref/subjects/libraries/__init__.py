"""Known libraries. Each has a module of adapters, which lists what it shares with kmref."""

import importlib
import importlib.metadata
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kmref.subjects.libraries.adapter import Adapter


@dataclass(frozen=True)
class Library:
    """`packages` are its own, and then the others that its verdicts depend on."""

    name: str
    module: str
    packages: tuple[str, ...]

    def adapters(self) -> "list[Adapter]":
        try:
            return list(importlib.import_module(f"{__name__}.{self.module}").ADAPTERS)
        except ImportError as error:
            remedy = f"pip install {self.packages[0]}"
            raise ImportError(f"cannot import {self.name} ({error}); {remedy}") from error
        except (AttributeError, TypeError) as error:
            cause = f"kmref's adapters do not fit the installed {self.name} ({error})"
            raise ImportError(f"{cause}; docs/findings.md names versions that fit") from error

    def versions(self) -> dict[str, str]:
        return {name: importlib.metadata.version(name) for name in self.packages}


LIBRARIES = {
    library.name: library
    for library in (
        Library("sklearn", "scikit_learn", ("scikit-learn", "numpy", "scipy")),
        Library("gpytorch", "gpytorch", ("gpytorch", "linear_operator", "torch")),
        Library("tinygp", "tinygp", ("tinygp", "jax")),
        Library("torch", "pytorch", ("torch",)),
    )
}


def library_named(name: str) -> Library:
    if name not in LIBRARIES:
        raise ValueError(f"unknown library {name!r}; choose from {', '.join(LIBRARIES)}")
    return LIBRARIES[name]
