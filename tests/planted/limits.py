from tests.planted import Fault


def stretched(name, share):
    """A family whose last parameter, a lengthscale or γ, is off."""
    return Fault(
        f"kmref.{name}", lambda make, *values: make(*values[:-1], values[-1] * (1 + share))
    )


FAULTS = {
    "test_matern_tends_to_the_rbf_as_nu_grows": stretched("Matern", -2e-3),
    "test_the_rational_quadratic_tends_to_the_rbf_as_alpha_grows": stretched("RBF", 1e-8),
    "test_the_periodic_kernel_tends_to_the_rbf_as_its_period_grows": stretched("Periodic", 1e-10),
    "test_the_bessel_form_of_matern_meets_the_closed_forms": Fault(
        "kmref.Matern", lambda Matern, nu, length: Matern(nu + 1e-9 * (nu % 0.5 > 0), length)
    ),
    "test_on_a_line_the_laplacian_is_matern_one_half": stretched("Laplacian", 1e-13),
    "test_the_rbf_is_the_normalised_exponential_of_the_dot_product": stretched("ExpDot", 1e-12),
}
