"""The suspects that the support vector machines share."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic

import numpy as np

from kmref.cases.editing import keeping
from kmref.checking.judging import Verdict
from kmref.checking.suspects.evidence import Evidence, Outputs, changing
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.checking.suspects.weights import weight_suspects
from kmref.operations.shared.machine_cases import MANY_STEPS, M


def reading(name: str, read: Callable[[float, int], float]) -> Callable[[Any], Any]:
    """The case with one number changed, as a function of itself and of the number of rows."""
    return lambda case: case.changed(**{name: read(case[name], case.sizes["n"])})


C_READINGS = {
    "C is divided by n, as in the form for the mean loss": reading("C", lambda C, n: C / n),
    "C is multiplied by n": reading("C", lambda C, n: C * n),
    "C is doubled": reading("C", lambda C, n: 2 * C),
    "C is halved, as if the objective had ‖w‖² without the ½": reading("C", lambda C, n: C / 2),
    "1/C is used, as if C were a ridge": reading("C", lambda C, n: 1 / C),
    "C is ignored and taken as 1": reading("C", lambda C, n: 1.0),
}


def _renumbered(in_f: bool, case: M, outputs: Outputs) -> Outputs:
    """Undo a `coef` that is numbered among the rows of some weight, and may be used so in f."""
    problem = case.problem
    kept, spread, packed = problem.box > 0, *np.zeros((2, len(problem.box)))
    packed[: kept.sum()] = problem.optimum()[kept] if "coef" not in outputs else 0
    spread[kept] = (packed := outputs.get("coef", packed))[: kept.sum()]
    fixed = {"coef": spread}
    if in_f and (name := problem.output) in outputs:
        fixed[name] = outputs[name] + problem.kernel(problem.Z, problem.X) @ (spread - packed)
    return {name: fixed.get(name, value) for name, value in outputs.items()}


@dataclass(frozen=True)
class Theories(Generic[M]):
    """The suspects of a machine whose values on Z are called `output`, with some of its own."""

    output: str
    readings: Mapping[str, Callable[[M], M]]
    undoings: Mapping[str, Callable[[M, Outputs], Outputs]] = field(default_factory=dict)
    equality: str = "Σ coef = 0"

    def _of_the_bias(self) -> dict[str, Callable[[M, Outputs], Outputs]]:
        name = self.output

        def plus(times: int) -> Callable[[M, Outputs], Outputs]:
            return changing(name, lambda _, outputs: outputs[name] + times * outputs["bias"])

        flipped: Callable[[M, Outputs], Outputs] = changing("bias", lambda _, o: -o["bias"])
        return {
            "the sign of the bias: it is added, where libsvm's rho is subtracted": flipped,
            f"the sign of the bias, in {name} too": lambda c, o: flipped(c, plus(-2)(c, o)),
            f"{name} subtracts the bias": plus(2),
            f"{name} leaves out the bias": plus(1),
            "the sign of coef": changing("coef", lambda _, o: -o["coef"]),
        }

    def __call__(self, evidence: Evidence[M]) -> Iterator[str]:
        failure = evidence.failure
        if failure.comparison is None:
            return
        if failure.case.regime == MANY_STEPS.name:  # a slip of convention would have shown sooner
            # What shows on a few of its rows is no matter of steps.
            few = keeping(failure.case, "n", np.arange(min(failure.case.sizes["n"], 16)))
            if failure.comparison.label.startswith("where") and evidence.passes(few):
                yield "it falls short on a problem that takes many steps, as when they are capped"
            return
        yield from evidence.undoings({**self._of_the_bias(), **self.undoings})
        yield from evidence.readings(self.readings)
        if failure.case.named:
            yield from _of_the_weights(evidence)
        if not failure.case.problem.total and _sums_are_free(evidence):
            yield f"{self.equality} is not enforced, as if there were no bias or it were penalised"
        yield from kernel_suspects(evidence)
        if failure.verdict is Verdict.WRONG:
            yield from _of_the_precision(evidence)


def _of_the_weights(evidence: Evidence[M]) -> Iterator[str]:
    yield from weight_suspects(evidence)
    if any(evidence.explained_by(undo=partial(_renumbered, in_f)) for in_f in (False, True)):
        yield "the rows of weight 0 are dropped, and the rest are taken by their new numbers"


def _sums_are_free(evidence: Evidence[M]) -> bool:
    coefs = [outputs.get("coef") for _, outputs in evidence.answers[:3]]
    return all(a is not None and abs(a.sum()) > 1e-3 * abs(a).max() for a in coefs)


def _of_the_precision(evidence: Evidence[M]) -> Iterator[str]:
    """A solver with a tolerance of its own gives the same answers whatever it is asked for."""

    def stops_near(tol: float) -> bool:
        return evidence.explained_by(reading("tol", lambda given, n: max(given, tol)))

    def ignores_tol(case: M) -> bool:
        got, finer = (evidence.ask(case.changed(tol=case["tol"] / by)) or {} for by in (1, 64))
        return got.keys() == finer.keys() and all(np.array_equal(finer[k], got[k]) for k in got)

    # Ordinary cases must show it, once they ask for as much as the failing one does.
    exacting = (case.changed(tol=evidence.failure.case["tol"] / 64) for case in evidence.probes)
    failing = [case for case in exacting if evidence.verdict_on(case) == "wrong"]
    # A float32 solver also settles on one answer, but an error under 1e-5 is more likely that.
    if failing and all(map(ignores_tol, failing)) and not stops_near(1e-5):
        for tol in list(filter(stops_near, (1e-4, 1e-3, 1e-2)))[:2]:
            yield from evidence.advice(f"it stops near {tol:g} whatever tol is", "tolerance", tol)
