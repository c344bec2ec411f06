from tests.planted import Fault, altered, off_by

FAULTS = {
    "test_the_gradient_by_the_log_parameters_is_the_limit_of_differences": altered(
        "kmref.kernel_gradient", off_by(1e-8)
    ),
    "test_the_derivatives_by_the_points_are_the_limits_of_differences": altered(
        "kmref.input_hessian", off_by(1e-8)
    ),
    "test_the_chain_rule_passes_through_each_family": altered(
        "kmref.kernel_gradient", off_by(1e-8)
    ),
    "test_a_derivative_where_the_points_meet_is_the_limit_of_those_nearby": altered(
        "kmref.input_hessian", lambda H: H * [[[0]], [[1]]]
    ),
    "test_each_order_of_a_family_holds_at_every_angle": Fault(
        "kmref.Kernel.__call__", lambda call, k, X, Z: call(k, X, abs(Z))
    ),
}
