"""The law that `ridge` and `gp` share: every output is within its allowance of the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kmref.arithmetic import F64
from kmref.laws import Comparison, Difficulty, Law, Regime, Subject
from kmref.laws.answers import Fault
from kmref.laws.comparison import THRESHOLD
from kmref.operations.shared.reference import entry_difficulty
from kmref.operations.shared.regression_bounds import Allowance
from kmref.operations.shared.regression_cases import R, RegressionCase
from kmref.operations.shared.regression_truth import LIKELIHOOD, VARIANCES, TrueFit
from kmref.runtime.arrays import length

_REFUSABLE = 1e12  # a condition number, a little short of where kmref's own fits refuse


@dataclass(frozen=True, eq=False)
class Yardstick:
    """The truth of one case, with the allowances of a sound and of an unstable algorithm."""

    true: TrueFit
    sound: Allowance
    unstable: Allowance

    @classmethod
    def of(cls, subject: Subject, case: RegressionCase) -> Self:
        true = TrueFit.of(subject, case)
        return cls(true, Allowance(true), Allowance(true, cancelling=True, inverting=True))

    def against_truth(self, output: str, got: F64) -> Comparison:
        true = self.true
        if true.has_too_few_rows:
            return Comparison(output, got, got, np.inf)

        def shaped(values: F64) -> F64:
            return true.shaped(output, values, got)

        values = true.by_target(output)
        if output in VARIANCES and true.standardizes and got.size < values.size:
            wanted = f"{values.shape}: each target has its own scale"
            raise Fault("shape", f"returned {output} of shape {got.shape}, not {wanted}")
        if output == LIKELIHOOD and true.standardizes:  # of the scaled targets, or of y itself
            of_y = values - (len(true.X) - len(true.h)) * np.log(true.scale)
            values = min(values, of_y, key=lambda each: float(np.abs(shaped(each) - got).sum()))
        bound = shaped(self.sound.by_target(output))
        found = Comparison(
            output, got, shaped(values), bound, lambda: shaped(self.unstable.by_target(output))
        )
        if output in VARIANCES and (jitter := true.subject.jitter):  # some add it here too
            where = np.eye(len(got))[..., None] if output == "covariance" else np.ones((1, 1))
            added = shaped(jitter * where * true.scale**2)
            return found.plus(added, true.subject.rounding.u, optional=True)
        return found

    def residual(self, got: F64) -> Comparison:
        """Judge `coef` by ‖y − A·coef‖, which stays sharp however ill-conditioned A is."""
        true = self.true
        coef = got.reshape(len(got), -1)[true.kept]
        # A solver that drops numerically zero eigenvalues is sound, and its â is the smaller.
        size = np.maximum(np.abs(coef), np.abs(true.a))

        def shaped(values: F64) -> F64:
            return true.shaped("coef", values)

        def bound(allowance: Allowance) -> F64:
            # Only the kernel's part is free of the condition: a trend or a weight of 0 is not.
            plain = true.degree < 0 and true.kept.all()
            return shaped(allowance.rho(size, stretched=True) * (1 if plain else allowance.growth))

        return Comparison(
            "coef",
            got=shaped(length(true.residuals(coef))),
            true=0.0,
            bound=bound(self.sound),
            unstable=lambda: bound(self.unstable),
            label="residual",
            scale=shaped(length(true.Y)),
        )


def value_law(
    id: str, statement: str, small: Sequence[Regime[R]], large: Sequence[Regime[R]]
) -> Law[R]:
    return Law(id, statement, _against_truth, small, large=large, rounds=4, examples=60)


def _against_truth(subject: Subject, case: RegressionCase) -> Iterator[Comparison]:
    outputs, stick = subject(case), Yardstick.of(subject, case)
    for name, got in outputs.items():
        yield (found := stick.against_truth(name, got))
        # A coefficient that is plainly wrong reads better than its residual.
        wider = found.unstable if name == "coef" else None
        if wider and (found.holds() or found.ratio(wider()).max() <= THRESHOLD):
            yield stick.residual(got)


def difficulty(subject: Subject, case: RegressionCase) -> Difficulty:
    stick, precision = Yardstick.of(subject, case), subject.precision
    true = stick.true
    if true.has_too_few_rows or not stick.sound.eta < 0.5:
        return Difficulty.SINGULAR
    overflows = max(np.abs(true.a).max(), np.abs(true.misfit).max()) > precision.huge / 16
    if overflows or (true.standardizes and not np.isfinite(stick.sound.rescaling).all()):
        return Difficulty.SINGULAR
    if not true.is_definite:  # Cholesky's factor may fail, with an error or with NaN
        return Difficulty.SINGULAR
    if (condition := stick.sound.condition) > _REFUSABLE:
        return Difficulty.NEARLY_SINGULAR
    # An iteration may stall once the condition passes 1/√u, or divide by a ‖k*‖² that vanishes.
    stalls = condition > precision.u**-0.5 or length(true.cross.values).min() < precision.tiny**0.4
    cancels = true.standardizes and not np.isfinite(stick.unstable.rescaling).all()
    found = Difficulty.DELICATE
    if not (stalls or cancels) and stick.unstable.eta < 0.5:
        found = entry_difficulty(true.kernel, true.X, np.vstack([true.X, true.Z]), precision)
    # Sound code may require a positive λ, unless its range says that it takes 0. It may also
    # require more points than the trend has terms.
    bare = case.shift == 0 and not subject.limits.ranges.keys() & {"ridge", "noise_variance"}
    if bare or len(true.X) == len(true.h):
        return Difficulty.REFUSABLE if found is Difficulty.ORDINARY else Difficulty.NEARLY_SINGULAR
    return found
