"""Sequential minimal optimisation: move the best pair of coefficients, again and again.

Moving t from aⱼ to aᵢ gains t(rᵢ − rⱼ) − t²‖φᵢ − φⱼ‖²/2, which is most at t = (rᵢ − rⱼ)/‖φᵢ − φⱼ‖².
"""

import numpy as np
from scipy.linalg.blas import daxpy

from kmref.methods.svm_solver.dual import Dual
from kmref.runtime.arrays import F64, Index

_FLAT = 1e-300  # between duplicates the curvature is 0, or rounds to either side of it


def smo(dual: Dual, rows: Index, goal: float, most: int) -> tuple[F64, int]:
    """SMO on sorted rows, until their violation is under `goal`. Returns their a and the steps."""
    r, size = dual.residual[rows], len(rows)
    K = dual.rows.store if dual.rows.whole and size == len(dual.a) else dual.rows.block(rows, rows)
    a, low, high = dual.a[rows].tolist(), dual.low[rows].tolist(), dual.high[rows].tolist()
    no_rise = np.where(dual.a[rows] < dual.high[rows], 0.0, -np.inf)
    no_fall = np.where(dual.a[rows] > dual.low[rows], 0.0, np.inf)
    diagonal, norm = K.diagonal().copy(), K.diagonal().tolist()
    for step in range(most):  # noqa: B007 (it is returned)
        i = int((r + no_rise).argmax())
        j = int((costs := r + no_fall).argmin())
        top, row, rise = r.item(i), K[i], high[i] - a[i]
        if not (slope := top - costs.item(j)) > goal:
            break
        t = slope / (abs(norm[i] + norm[j] - 2 * row.item(j)) or _FLAT)
        # That is the steepest pair, but a nearer partner often gains more. For a step of a given
        # length t the best has the least rⱼ + t(Kⱼⱼ/2 − Kᵢⱼ), which needs no division.
        longer = 2 * t if 2 * t < rise else rise
        daxpy(row, costs, size, -longer)
        k = int(daxpy(diagonal, costs, size, longer / 2).argmin())
        if (gentler := top - r.item(k)) > slope / 10:
            j, t = k, gentler / (abs(norm[i] + norm[k] - 2 * row.item(k)) or _FLAT)
        fall = a[j] - low[j]
        if not (t := min(t, rise, fall)) > 0:
            break
        a[i] = high[i] if t == rise else a[i] + t
        a[j] = low[j] if t == fall else a[j] - t
        no_fall[i] = no_rise[j] = 0.0
        if a[i] >= high[i]:
            no_rise[i] = -np.inf
        if a[j] <= low[j]:
            no_fall[j] = np.inf
        daxpy(row, r, size, -t)
        daxpy(K[j], r, size, t)
    return np.array(a), step + 1
