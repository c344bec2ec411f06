import numpy as np
from kmref.laws.gp_identities import GP_FIT, GRADIENT
from kmref.laws.ridge_identities import MEAN_LOSS, PATH, RIDGE_FIT


def altered(operation, output, change):
    def faulty(*arguments):
        outputs = operation.own(*arguments)
        return {**outputs, output: change(outputs[output])}

    return faulty


def ridge_off_by(factor):
    return lambda kernel, X, y, Z, ridge: RIDGE_FIT.own(kernel, X, y, Z, ridge * factor)


def norm_with_the_ridge(kernel, X, y, Z, ridge):
    outputs = RIDGE_FIT.own(kernel, X, y, Z, ridge)
    return {**outputs, "rkhs_norm": np.sqrt((outputs["coef"] * y).sum(axis=0))}


def consistent_but_not_least(kernel, X, y, Z, ridge):
    outputs = RIDGE_FIT.own(kernel, X, y, Z, ridge)
    a = outputs["coef"] * (1 + 1e-5)
    fitted = kernel(X) @ a
    return {**outputs, "coef": a, "objective": ((y - fitted) ** 2 + ridge * a * fitted).sum(axis=0)}


def training_residuals(kernel, X, y, ridges):
    outputs = PATH.own(kernel, X, y, ridges)
    residuals = ridges[:, None, None] * outputs["coef"]
    return {**outputs, "loo_residuals": residuals, "loo_error": (residuals**2).mean(axis=(1, 2))}


def clamped_too_small(kernel, X, y, Z, noise):
    outputs = GP_FIT.own(kernel, X, y, Z, noise)
    plain = outputs["plain_variance"] - 1e-6 * kernel.diag(Z)
    clamped = np.maximum(plain, 0)
    return {**outputs, "plain_variance": plain, "variance": clamped, "covariance": np.diag(clamped)}


def noise_scaled_by_n(kernel, X, y, Z, noise):
    return GP_FIT.own(kernel, X, y, Z, noise * len(X))


FAULTS = {
    "ridge.optimality": ridge_off_by(1 + 1e-10),
    "ridge.minimum": consistent_but_not_least,
    "ridge.norm": norm_with_the_ridge,
    "ridge.primal": ridge_off_by(1 + 1e-8),
    "ridge.mean_loss": lambda kernel, X, y, alpha: MEAN_LOSS.own(kernel, X, y, alpha / len(X)),
    "ridge.leave_one_out": training_residuals,
    "gp.mean_is_ridge": altered(GP_FIT, "mean", lambda mean: mean * (1 + 1e-11)),
    "gp.plain_variance": clamped_too_small,
    "gp.more_data": noise_scaled_by_n,
    "gp.two_steps": altered(GP_FIT, "covariance", lambda C: C * (1 + 1e-9)),
    "gp.likelihood_gradient": lambda *arguments: GRADIENT.own(*arguments) * (1 + 1e-9),
}
