"""Kernel ridge regression with every output correctly rounded."""

from dataclasses import dataclass, field
from functools import cached_property

from numpy.typing import ArrayLike

from kmref.arithmetic import F64, Ball
from kmref.exact.systems import Certifier
from kmref.kernels import Kernel
from kmref.methods.enclosures import BallSystem
from kmref.methods.expansion import expansion
from kmref.methods.ridge import RidgeFit, checked_ridge
from kmref.methods.training import targets, training


def fit_ridge(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, ridge: float) -> "ExactRidgeFit":
    """Solve (K + λI)a = y for any λ ≥ 0 at which the system is not singular."""
    data = training(kernel, X)
    values, ridge = targets(y, len(data.X), many=True), checked_ridge(ridge)
    certifier = Certifier(kernel, data.X, ridge, "ridge")
    coef = certifier.rounded("a coefficient", lambda system: system.coef(values))
    function = expansion(data, coef.reshape(values.shape))
    return ExactRidgeFit(function, values, ridge, certifier=certifier)


@dataclass(frozen=True, eq=False)
class ExactRidgeFit(RidgeFit):
    """Each output comes from the true coefficients, not from the rounded ones in `coef`."""

    certifier: Certifier = field(repr=False, kw_only=True)

    def predict(self, Z: ArrayLike) -> F64:
        points = self.function.points(Z)
        values = self.certifier.by_rows(
            "a prediction", lambda system, part: system.predict(part, self.y), points
        )
        return values.reshape(len(points), *self.y.shape[1:])

    @cached_property
    def rkhs_norm(self) -> float | F64:
        def norm(system: BallSystem) -> Ball:
            a = system.coef(self.y)
            fitted = system.columns(self.y) - system.exact(self.ridge) * a  # Ka
            squares = (a * fitted).transpose().total()
            if (squares.entries < 0).any():
                raise ValueError(f"{self.kernel} is not positive semidefinite: aᵀKa is negative")
            return system.sqrt(squares)

        return self._per_target(self.certifier.rounded("the RKHS norm", norm))

    @cached_property
    def objective(self) -> float | F64:
        return self._objective(1)

    @property
    def mean_loss_objective(self) -> float | F64:
        return self._objective(len(self.X))

    @cached_property
    def condition(self) -> float:
        """The one output that is an estimate."""
        return self.certifier.condition()

    def _objective(self, divisor: int) -> float | F64:
        def least(system: BallSystem) -> Ball:
            return system.exact(self.ridge) * system.misfit(self.y) / divisor

        return self._per_target(self.certifier.rounded("the objective", least))
