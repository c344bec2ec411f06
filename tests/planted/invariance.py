import numpy as np

from tests.planted import Fault, altered

FAULTS = {
    "test_a_stationary_kernel_is_unchanged_when_all_points_move_together": Fault(
        "kmref.Kernel.__call__", lambda call, k, X: call(k, X / 3 * 3.0000000000000004)
    ),
    "test_an_isotropic_kernel_is_unchanged_when_all_points_turn_together": Fault(
        "kmref.Kernel.__call__", lambda call, k, X: call(k, X * np.linspace(1, 1 + 1e-12, 4))
    ),
    "test_a_family_claims_each_invariance_that_it_has": Fault(
        "kmref.Kernel.__call__", lambda call, k, X: call(k, X - X[0] + 1)
    ),
    "test_a_change_of_units_changes_each_parameter_by_its_own_power": altered(
        "kmref.kernels.units.by_length", degree=lambda degree: degree + 1
    ),
}
