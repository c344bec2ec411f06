from tests.planted import Fault, altered, misread, off_by


def wider(random_fourier, *args, **named):
    phi = random_fourier(*args, **named)
    return lambda X: phi(X / 1.3)


FAULTS = {
    "test_fourier_features_converge_to_the_kernel": Fault("kmref.random_fourier", wider),
    "test_cosines_with_random_phases_converge_too": misread(
        "kmref.random_fourier", features=lambda count: 16
    ),
    "test_cosines_and_sines_give_the_diagonal_exactly": altered(
        "kmref.random_fourier", __call__=off_by(1e-14)
    ),
    "test_ridge_on_fourier_features_converges_to_kernel_ridge": misread(
        "kmref.fit_feature_ridge", ridge=off_by(1)
    ),
}
