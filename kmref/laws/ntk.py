"""Laws of the neural tangent kernel, for kmref itself."""

from collections.abc import Iterator

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.deep import NNGP, NTK
from kmref.deep.network import Network
from kmref.deep.tangent import empirical_ntk
from kmref.kernels.bounds import matrix_bound
from kmref.laws.comparison import Comparison
from kmref.laws.law import Law, Measure
from kmref.laws.operation import Operation
from kmref.laws.reference import Reference, positivity
from kmref.laws.subject import Subject
from kmref.runtime.arrays import UNIT_ROUNDOFF as U

_NETWORKS = 24


def _network_of(kernel: NTK, X: F64, width: int) -> Network:
    """The network of that width whose limit is `kernel`."""
    variances = kernel.weight_variance, kernel.bias_variance
    return Network(X.shape[1], [width] * kernel.depth, kernel.activation, *variances)


def _finite_ntk(kernel: NTK, X: F64, width: int, seed: int) -> F64:
    network = _network_of(kernel, X, width)
    return network.ntk(network.initial(seed), X)


def _ntk_by_differences(kernel: NTK, X: F64, width: int, seed: int) -> F64:
    network = _network_of(kernel, X, width)
    return empirical_ntk(network, network.initial(seed), X)


_NETWORK = {"kernel": "", "X": "n d", "width": "", "seed": ""}
WIDE = Operation("infinite_width", {"kernel": "", "X": "n d"}, {"K": "n n"}, lambda k, X: k(X))
FINITE = Operation("network_ntk", _NETWORK, {"K": "n n"}, _finite_ntk)
DIFFERENCES = Operation("empirical_ntk", _NETWORK, {"K": "n n"}, _ntk_by_differences)


def _settings(dice: Dice, depths: tuple[int, ...]) -> tuple[int, str, float, float]:
    variances = dice.pick((1.3, 2.0, 0.7)), dice.pick((0.4, 0.0, 0.05))
    return dice.pick(depths), dice.pick(("relu", "erf")), *variances


def _draw_wide(dice: Dice, scope: Scope, regime: str) -> Case | None:
    kernel = dice.pick((NTK, NNGP))(*_settings(dice, (1, 2, 5)))
    sample = Scope((kernel,)).sample(dice, regime, dice.integer(3, 6))
    return sample and Case({"kernel": kernel, "X": sample[1][0]}, regime)


def _wide_value(subject: Subject, case: Case) -> Iterator[Comparison]:
    true = Reference(subject, case["kernel"], case["X"], case["X"])
    yield Comparison("K", subject(case)["K"], true.values, true.bound)


def _wide_psd(subject: Subject, case: Case) -> Iterator[Comparison]:
    bound = matrix_bound(case["kernel"], case["X"], case["X"])
    yield positivity("K", subject(case)["K"], bound, lambda: bound)


def _draw_network(dice: Dice, scope: Scope, regime: str) -> Case:
    X = dice.rng().normal(size=(5, dice.pick((2, 1, 3))))
    kernel, seed = NTK(*_settings(dice, (1, 2))), dice.integer(0, 2**30)
    return Case({"kernel": kernel, "X": X, "width": dice.pick((4, 3)), "seed": seed}, regime)


def _gradients(case: Case) -> tuple[F64, F64]:
    """The Jacobian of a case's network, and what rounding could do to its Gram matrix."""
    network = _network_of(case["kernel"], case["X"], case["width"])
    J = network.jacobian(network.initial(case["seed"]), case["X"])
    lengths = np.linalg.norm(J, axis=1)
    return J, (network.size + 16) * U * np.outer(lengths, lengths)


def _network_psd(subject: Subject, case: Case) -> Iterator[Comparison]:
    bound = _gradients(case)[1]
    yield positivity("K", subject(case)["K"], bound, lambda: bound)


def _differences_agree(subject: Subject, case: Case) -> Iterator[Comparison]:
    """Calibrated: a central difference keeps about two thirds of the digits."""
    J = _gradients(case)[0]
    yield Comparison("K", subject(case)["K"], J @ J.T, 1e-8 * np.vecdot(J, J).max())


def _widens(subject: Subject, case: Case) -> Iterator[Comparison]:
    """Calibrated: one network is off by at most about 3/√width of the diagonal, for each layer."""
    kernel, X = case["kernel"], case["X"]
    limit = _network_of(kernel, X, 1).limit()(X)
    size = np.sqrt(np.outer(np.diag(limit), np.diag(limit))) * kernel.depth
    for width in (256, 16384) if kernel.depth == 1 else (64, 256):
        some = [subject(case, width=width, seed=case["seed"] + i)["K"] for i in range(_NETWORKS)]
        yield Comparison("K", some[0], limit, 9 * size / np.sqrt(width))
        yield Comparison("K", np.mean(some, axis=0), limit, 9 * size / np.sqrt(width * _NETWORKS))


def _descent(subject: Subject, case: Case) -> Iterator[Comparison]:
    """On f₀ + Jδ with squared loss, t steps of size η take the residual r to (I − ηK)ᵗ r."""
    K, (J, bound), steps = subject(case)["K"], _gradients(case), 30
    rate, residual = 1 / max(np.vecdot(J, J).sum(), 1.0), np.cos(np.arange(len(J)))
    change = np.zeros(J.shape[1])
    for _ in range(steps):
        change -= rate * J.T @ (residual + J @ change)
    predicted = np.linalg.matrix_power(np.eye(len(J)) - rate * K, steps) @ residual
    slack = steps * (2 * rate * np.linalg.norm(bound) + 8 * U) * np.linalg.norm(residual)
    yield Comparison("K", predicted, residual + J @ change, slack, label="residual")


def _on_networks(name: str, statement: str, operation: Operation, measure: Measure) -> Law:
    return Law(f"ntk.{name}", statement, operation, _draw_network, measure, rounds=8, examples=4)


_POINTS = ("ordinary", "line", "lattice", "near_duplicates", "sparse", "offset", "tiny_scale")

LAWS = (
    Law("ntk.value", "K is the NNGP or NTK", WIDE, _draw_wide, _wide_value, _POINTS, rounds=4),
    Law("ntk.psd", "the NNGP and NTK are PSD", WIDE, _draw_wide, _wide_psd, _POINTS),
    _on_networks("empirical_psd", "a network's NTK is PSD", FINITE, _network_psd),
    _on_networks("differences", "differences agree with J Jᵀ", DIFFERENCES, _differences_agree),
    _on_networks("width", "a network's NTK tends to the limit, as 1/√width", FINITE, _widens),
    _on_networks("descent", "linearised gradient descent follows the kernel", FINITE, _descent),
)
