"""One change to a case of any operation, made from its declared inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kmref.cases.case import INTEGER_LAYOUTS, C, Case
from kmref.cases.inputs import Array, Count
from kmref.cases.regimes import fits
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.kernels.formula import made
from kmref.kernels.scales import natural_length
from kmref.runtime.arrays import F64, Index


@dataclass(frozen=True)
class Cloud:
    """The point sets that share an axis of `columns`, and the name of their kernel, if any."""

    columns: str
    names: tuple[str, ...]
    kernel: str | None

    def unit(self, case: Case) -> F64:
        return natural_length(case[self.kernel]) if self.kernel else np.ones(())

    def points(self, case: Case) -> F64:
        """All of them, in lengthscales."""
        return np.asarray(np.vstack([case[name] for name in self.names]) / self.unit(case))

    def placed(self, case: C, points: F64) -> C:
        ends = np.cumsum([len(case[name]) for name in self.names])[:-1]
        parts = np.split(points * self.unit(case), ends)
        return case.changed(**dict(zip(self.names, parts, strict=True)))


def clouds(case: Case) -> list[Cloud]:
    """With several kernels, the first is for the first axis of columns, and so on."""
    groups: dict[str, list[str]] = {}
    for name in (name for name, points in case.point_sets.items() if points.ndim == 2):
        groups.setdefault(case.axes(name)[-1], []).append(name)
    kernels = iter(case.kernels)
    return [Cloud(axis, tuple(names), next(kernels, None)) for axis, names in groups.items()]


def row_axes(case: Case) -> list[str]:
    first = len(case.leading.split())
    axes = (axis for name in case.completed for axis in case.axes(name)[first : first + 1])
    return list(dict.fromkeys(axes))


def unstacked(case: C) -> list[C]:
    """Each problem along the `leading` axes, in order, as a case of the parent class."""
    if not case.leading:
        return [case]
    places = np.ndindex(*(case.sizes[axis] for axis in case.leading.split()))
    parts = ({name: array[at] for name, array in case.arrays.items()} for at in places)
    return [type(case).__mro__[1](**case.arguments | arrays) for arrays in parts]


def column_axes(case: Case) -> set[str]:
    return {case.axes(name)[-1] for name in case.point_sets}


def moved(case: C, change: Callable[[F64], F64]) -> C:
    """The case with `change` applied to its points, which it sees together and in lengthscales."""
    for cloud in clouds(case):
        case = cloud.placed(case, change(cloud.points(case)))
    return case


def with_kernel(case: C, name: str, kernel: Kernel) -> C:
    """Another kernel, with the points stretched so that it sees them as the old one did."""
    other = case.changed(**{name: kernel})
    for cloud in (cloud for cloud in clouds(case) if cloud.kernel == name):
        other = cloud.placed(other, cloud.points(case))
    return other


def with_field(kernel: Kernel, field: str, value: object) -> Kernel:
    return made(type(kernel), kernel.arguments | {field: value})


def keeping(case: C, axis: str, keep: Index) -> C:
    """The case with only some positions of one axis, in the order given."""
    changes: dict[str, object] = {}
    for name, array in case.arrays.items():
        for position, label in enumerate(case.axes(name)):
            if label == axis:
                changes[name] = array = array.take(keep, axis=position)
    several = len(clouds(case)) > 1
    owners = [cloud.kernel for cloud in clouds(case) if cloud.columns == axis]
    for name, kernel in case.kernels.items():
        if owners and (name in owners or not several):
            changes[name] = _on_columns(kernel, keep)
    return case.changed(**changes)


def _on_columns(kernel: Kernel, keep: Index) -> Kernel:
    if not kernel.column_counts:
        return kernel
    arguments = kernel.arguments
    for name, value in arguments.items():
        if isinstance(value, Kernel):
            arguments[name] = _on_columns(value, keep)
        elif isinstance(value, tuple):
            arguments[name] = tuple(value[k] for k in keep)
    return made(type(kernel), arguments)


def resized(case: C, sizes: Mapping[str, int]) -> C:
    """The case cut or lengthened to these sizes, without hidden arrays, which would not fit it."""
    case = case.changed(**dict.fromkeys(hidden(case)))
    for axis, length in sizes.items():
        if isinstance(case.declared().get(axis), Count):
            case = case.changed(**{axis: length})
        elif (old := case.sizes.get(axis, length)) != length:
            case = _freshened(keeping(case, axis, np.arange(length) % old), axis, old)
            for cloud in (c for c in clouds(case) if c.columns == axis and length > old):
                case = cloud.placed(case, cloud.points(case) * np.sqrt(old / length))
    return case


def _freshened(case: C, axis: str, old: int) -> C:
    """Add noise to the positions from `old` on, which repeat earlier ones.

    Labels, keyword inputs and whatever belongs with a square matrix are left as they are.
    """
    units = {name: cloud.unit(case) for cloud in clouds(case) for name in cloud.names}
    changes = {}
    for seed, (name, array) in enumerate(case.arrays.items()):
        axes = case.axes(name)
        if axes.count(axis) != 1 or name in case.named:
            continue
        if name in units:
            size = units[name] * 0.6 / np.sqrt(array.shape[1])
        elif np.array_equal(array, np.round(array)):
            continue
        elif any(len(set(case.axes(k))) < len(case.axes(k)) for k in case.arrays):
            continue  # its rows belong with a square matrix
        else:
            size = np.std(array) / 2
        noise = np.random.default_rng(seed).normal(size=array.shape) * size
        np.moveaxis(noise, axes.index(axis), 0)[:old] = 0
        changes[name] = array + noise
    return case.changed(**changes)


def hidden(case: Case) -> list[str]:
    """The names of the arrays that are only there for a law, and are not passed to the subject."""
    kinds = case.declared()
    return [k for k in case.arrays if isinstance(kind := kinds[k], Array) and kind.hidden]


def fitted_to(case: C, scope: Scope) -> C | None:
    """An edited case, rounded to the subject's format and folded into the kernel's domain.

    None if the declared facts then rule it out, or the format cannot hold it.
    """
    changes: dict[str, Any] = {}
    for cloud in clouds(case):
        for name in cloud.names:
            points = np.abs(case[name]) if scope.positive else case[name]
            if cloud.kernel and (domain := case[cloud.kernel].domain).excludes(points):
                points = domain.folded(points)
            changes[name] = points
    arrays = case.arrays | changes
    rounded = np.rint if case.layout in INTEGER_LAYOUTS else scope.precision.round
    arrays = {
        k: A if k in hidden(case) or A.dtype == bool else rounded(A) for k, A in arrays.items()
    }
    if case.layout in INTEGER_LAYOUTS:
        limits = np.iinfo(case.layout)
        if any(A.min() < limits.min or A.max() > limits.max for A in arrays.values()):
            return None
    case = case.changed(**arrays)
    finite = all(np.isfinite(array).all() for array in arrays.values())
    return case if finite and scope.admits(case) and fits(case, scope) else None


def attempt(edit: Callable[..., C], *arguments: Any) -> C | None:
    """The edited case, or None if its kernel or its shapes do not allow the edit."""
    try:
        with np.errstate(all="ignore"):
            return edit(*arguments)
    except (ValueError, IndexError):
        return None
