import numpy as np

from tests.planted import Fault

FAULTS = {
    "test_a_stationary_kernel_is_unchanged_when_all_points_move_together": Fault(
        "kmref.Kernel.__call__", lambda call, k, X: call(k, X / 3 * 3.0000000000000004)
    ),
    "test_an_isotropic_kernel_is_unchanged_when_all_points_turn_together": Fault(
        "kmref.Kernel.__call__", lambda call, k, X: call(k, X * np.linspace(1, 1 + 1e-12, 4))
    ),
}
