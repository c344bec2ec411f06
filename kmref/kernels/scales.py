"""The distances over which a kernel changes, found from its formula, not its fields' names."""

import functools

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.primitive import Primitive
from kmref.arithmetic.trace import call
from kmref.kernels import tiles
from kmref.kernels.kernel import Kernel
from kmref.kernels.tracing import is_own
from kmref.kernels.units import by_length
from kmref.kernels.wrappers import On

_BY_UNITS = {1.0: "lengthscale", -2.0: "gamma"}
_APART = 1000  # scales that are closer than this are tested by the same points
_PROBES = 4.0 ** np.arange(-165, 166)


def roles(kernel: Kernel) -> dict[str, str]:
    """The parameters that serve as a "lengthscale", "period" or "gamma", whatever their names."""
    by_field = _roles_by_field(kernel)
    fields = {name: name.partition("[")[0] for name in kernel.parameters}
    return {name: by_field[field] for name, field in fields.items() if field in by_field}


def _roles_by_field(kernel: Kernel, prefix: str = "") -> dict[str, str]:
    found = {prefix + field: role for field, role in _own_roles(kernel).items()}
    for name, part in kernel.inner_kernels.items():
        found |= _roles_by_field(part, kernel.prefix_of(prefix, name))
    return found


def _own_roles(kernel: Kernel) -> dict[str, str]:
    """By the argument of a primitive that a field is passed as, or else by its units."""
    found = {name: _BY_UNITS[q] for name, q in _own_exponents(kernel).items() if q in _BY_UNITS}
    fields = dict(enumerate(kernel.declarations, 2))
    for step, inputs, _ in kernel.trace.steps:
        for place, name in zip(
            inputs, getattr(step, "names", ()), strict=isinstance(step, Primitive)
        ):
            if place in fields and name in ("lengthscale", "period"):
                found[fields[place]] = name
    return found


def _own_exponents(kernel: Kernel) -> dict[str, float]:
    if _combines(kernel):  # the c of c·k is an amplitude, even where it could make up for units
        return {}
    exponents = by_length(kernel).exponents
    return {name.partition("[")[0]: q for name, q in exponents.items() if q and "." not in name}


def _combines(kernel: Kernel) -> bool:
    """Whether it is one of kmref's kernels of kernels, such as a sum."""
    return is_own(type(kernel)) and kernel.trace.uses(call)


def natural_length(kernel: Kernel, otherwise: float = 1.0) -> F64:
    """The distance, or one per column, over which the kernel changes markedly."""
    return next(iter(natural_lengths(kernel)), np.asarray(otherwise))


def column_lengths(kernel: Kernel, dims: int, otherwise: F64 | float) -> F64:
    """A length for each column: that of the last part which is `on` it, or else `otherwise`."""
    lengths = otherwise * np.ones(dims)
    if dims >= kernel.domain.fewest_columns:
        for _, part, columns in kernel.walk(np.arange(dims)):
            if isinstance(part, On):
                lengths[part.passed_on(columns)] = natural_length(part.kernel)
    return lengths


@functools.lru_cache(maxsize=64)
def natural_lengths(kernel: Kernel) -> tuple[F64, ...]:
    """Each such distance that is far from the others. A kernel such as x·z has none."""
    if not kernel.trace.varies:
        return ()
    if kernel.domain.whole:  # far enough to reach every row
        return (np.asarray(min(kernel.domain.most + 1, 1000.0)),)
    if _combines(kernel):
        found = [
            length for part in kernel.inner_kernels.values() for length in natural_lengths(part)
        ]
        if isinstance(kernel, On):  # it does not know how many other columns there are
            found = [np.asarray(length.min()) for length in found]
    else:
        found = _from_parameters(kernel)
        if not is_own(type(kernel)):  # its constants may put it anywhere
            found = _probed(kernel, found[0] if found else np.ones(())) or found
    apart: list[F64] = []
    for length in found:
        if not any(abs(np.log(length.min()) - np.log(k.min())) < np.log(_APART) for k in apart):
            apart.append(length)
    return tuple(apart)


def _from_parameters(kernel: Kernel) -> list[F64]:
    serving = {role: np.abs(getattr(kernel, name)) for name, role in _own_roles(kernel).items()}
    if "period" in serving:
        return [np.asarray(serving["period"] * np.minimum(serving.get("lengthscale", 1), 1) / 4)]
    values = [(np.abs(getattr(kernel, name)), q) for name, q in _own_exponents(kernel).items()]
    with np.errstate(all="ignore"):
        lengths = [np.asarray(value ** (1 / q)) for value, q in values]
    return [length for length in lengths if np.all((length > 0) & (length < np.inf))]


@np.errstate(all="ignore")
def _probed(kernel: Kernel, unit: F64) -> list[F64]:
    """Stretch two points through 200 decades, and see where their Gram matrix changes shape."""
    dims = max(kernel.column_counts, default=kernel.domain.fewest_columns)
    steps = _PROBES[:, None, None] * (unit * np.ones(dims) / np.sqrt(dims))
    a, b = (kernel.domain.folded(share * steps) for share in (0.6, 1.7))
    pairs = (a, a), (a, b), (b, b)
    K = np.hstack([np.broadcast_to(kernel.in_float64(*pair), (len(a), 1)) for pair in pairs])
    size = np.abs(K).max(axis=1, keepdims=True)
    shapes = K / np.where((size > 1e-250) & (size < 1e250), size, np.nan)
    change = np.nan_to_num(np.abs(np.diff(shapes, axis=0)).max(axis=1))
    found, quiet = [], True
    for factor, amount in zip(_PROBES, change / max(change.max(), 1e-9), strict=False):
        if quiet and amount > 1 / 8:
            found.append(unit if 1 / 64 <= factor <= 4 else unit * 4 * factor)
        quiet = amount < 1e-3 or (quiet and amount <= 1 / 8)
    return [np.asarray(length) for length in found[:3]]


@np.errstate(all="ignore")
def value_scales(kernel: Kernel, X: F64, others: F64) -> F64:
    """For each point an s(x), such that s(x)s(z) is the scale on which k(x, z) is judged.

    That is √k(x, x) if the kernel is definite. Otherwise its diagonal may be 0 or negative, so the
    largest |k(x, z)| over a few of the `others` serves too.
    """
    sizes = kernel.in_float64(X[:, None], X[:, None]) * np.ones((len(X), 1))
    if kernel.is_watched and np.isnan(sizes).any():  # its formula cancels
        sizes = tiles.pairs(kernel, X, X)[:, None]
    if not kernel.is_definite:
        sizes = np.hstack([sizes, tiles.unrepaired(kernel, X, others[:: len(others) // 16 + 1])])
    return np.asarray(np.sqrt(np.fmax.reduce(np.abs(sizes), axis=1)))


@np.errstate(all="ignore")
def depends_on(kernel: Kernel, points: F64, u: float, tiny: float) -> bool:
    """Whether a format that rounds by `u` shows anything of the formula on these points.

    It does not if they are all far apart or all close together on the kernel's scale. A kernel
    that is known to have no scale, such as a constant, shows what it has on any points.
    """
    known = all(is_own(type(part)) or not part.trace.varies for part in kernel.parts())
    if known and not natural_lengths(kernel):
        return True
    some = points[:: len(points) // 16 + 1]
    distinct, plain = (some[:, None] != some).any(axis=-1), kernel.bind(lambda value, free: value)
    K = np.stack(
        [np.broadcast_to(plain(P[:, None], P[None]), distinct.shape) for P in (some, 0.8 * some)]
    )
    groups = K[:, distinct], K[:, ~distinct]
    return any(v.size and not np.ptp(v) <= 4 * u * np.abs(v).max() + tiny for v in groups)
