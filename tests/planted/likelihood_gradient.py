from tests.planted import altered

too_steep = altered(
    "kmref.likelihood_gradient",
    lambda gradient: {name: slope * (1 + 1e-10) for name, slope in gradient.items()},
)

FAULTS = {
    "test_the_gradient_is_half_a_trace": too_steep,
    "test_the_gradient_is_the_limit_of_differences": too_steep,
}
