from kmref import RBF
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
    "test_spectra_mix_as_kernels_add_and_convolve_as_they_multiply": Fault(
        "kmref.random_fourier", lambda draw, k, **options: draw(k * RBF(1.5), **options)
    ),
    "test_each_kernel_is_the_mean_of_the_waves_of_its_own_spectrum": Fault(
        "kmref.random_fourier", lambda draw, k, **options: draw(k * RBF(3.0), **options)
    ),
}
