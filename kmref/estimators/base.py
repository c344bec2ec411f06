"""What every estimator shares: its kernel's parameters, and scikit-learn's rules for input."""

from __future__ import annotations

import numbers
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from kmref.estimators import parameters
from kmref.kernels import RBF, Kernel
from kmref.kernels.kernel import require_kernel
from kmref.methods.training import targets
from kmref.runtime import validation
from kmref.runtime.arrays import F64

RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


@dataclass(eq=False, repr=False)
class KernelEstimator(BaseEstimator):
    """An estimator whose first argument is a kernel, and whose fit is kept as `fit_`."""

    kernel: Kernel = RBF()  # noqa: RUF009 (a frozen value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments by name and, if `deep`, the kernel's fields as `kernel__lengthscale`."""
        found: dict[str, Any] = super().get_params(deep)
        if deep and isinstance(self.kernel, Kernel):
            found.update(parameters.fields(self.kernel))
        return found

    def set_params(self, **params: Any) -> Self:
        """Set arguments, or fields of the kernel, which is replaced and never altered.

        A field has the name that `get_params` gives it, or any ending of that name that no other
        field shares. So `kernel__lengthscale` reaches into `2.0 * RBF() + Linear()`.

        Raises:
            ValueError: If a name fits no field or several, or the kernel refuses the value.
        """
        inner = {key: params.pop(key) for key in list(params) if key.startswith(parameters.PREFIX)}
        if inner:
            kernel = require_kernel(params.get("kernel", self.kernel))
            params["kernel"] = parameters.with_fields(kernel, inner)
        super().set_params(**params)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fit_")

    def _training(self, X: ArrayLike, *y: ArrayLike, **rules: bool) -> tuple[Kernel, Any]:
        """The kernel, told where a frame's columns are, and X or (X, y) as arrays.

        scikit-learn checks the shapes and the names, and leaves the values of X to the method.
        """
        self.__dict__.pop("fit_", None)  # a fit that fails must not leave the last one in use
        if type(self.kernel).__module__.startswith("sklearn."):
            raise TypeError(
                f"kernel is scikit-learn's {self.kernel}; write it with kmref's kernels, "
                "as in 2.0 * kmref.RBF(lengthscale=1.0)"
            )
        kernel = require_kernel(self.kernel, X)
        if names := validation.column_names(X):
            kernel.require_column_names(names, "X")
        return kernel, validate_data(self, X, *y, ensure_all_finite=False, **rules)

    def _points(self, X: ArrayLike) -> NDArray[Any]:
        """New points as an array, if there is a fit and they have its columns."""
        check_is_fitted(self)
        points: NDArray[Any] = validate_data(self, X, reset=False)
        return points


def weights_of(sample_weight: ArrayLike | None, rows: int) -> F64 | None:
    """One weight for each row. As in scikit-learn, a single number stands for them all."""
    if sample_weight is None:
        return None
    given = np.full(rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    if not (weights := targets(given, rows, name="sample_weight")).any():
        raise ValueError("every sample_weight is zero, which leaves no row to fit")
    return weights


def rng_of(random_state: RandomState) -> int | np.random.Generator:
    """A seed or a generator as it is. A `RandomState`, or NumPy's global one, draws a seed."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, numbers.Integral):
        return validation.whole_number(random_state, "random_state", least=0)
    return int(check_random_state(random_state).randint(2**63, dtype=np.uint64))
