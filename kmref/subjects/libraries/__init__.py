"""Known libraries. Each has modules of adapters, which list what it shares with kmref."""

import importlib
import importlib.metadata
import importlib.util
from dataclasses import dataclass
from types import ModuleType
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
        return [*self._module("").ADAPTERS, *self.further_kernels()]

    def further_kernels(self) -> "list[Adapter]":
        """The rows for kernels that no method's row is shown with."""
        return list(self._module("_kernels").ADAPTERS) if self.has_kernels else []

    def left_out(self) -> dict[str, str]:
        """Its kernels that have no row, and why."""
        return dict(self._module("_kernels").LEFT_OUT) if self.has_kernels else {}

    @property
    def has_kernels(self) -> bool:
        return importlib.util.find_spec(f"{__name__}.{self.module}_kernels") is not None

    def _module(self, suffix: str) -> ModuleType:
        try:
            return importlib.import_module(f"{__name__}.{self.module}{suffix}")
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
        Library("scipy", "scipy", ("scipy", "numpy")),
        Library("gpytorch", "gpytorch", ("gpytorch", "linear_operator", "torch")),
        Library("tinygp", "tinygp", ("tinygp", "jax")),
        Library("torch", "pytorch", ("torch",)),
    )
}


def library_named(name: str) -> Library:
    if name not in LIBRARIES:
        raise ValueError(f"unknown library {name!r}; choose from {', '.join(LIBRARIES)}")
    return LIBRARIES[name]
