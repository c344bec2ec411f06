"""GPy's sparse GPs. They document a jitter, which for VarDTC is also a floor under the noise.

kmref check examples/with_gpy_sparse.py:sparse_gp --operation sparse_gp --kernel matern52 \
    --jitter 1e-8 --ranges noise_variance=1e-8:
kmref check examples/with_gpy_sparse.py:fitc --operation fitc --kernel matern52 --jitter 1e-6
"""

import GPy

KINDS = {None: "RBF", 0.5: "Exponential", 1.5: "Matern32", 2.5: "Matern52"}


def sparse_gp(kernel, X, y, Z, inducing, noise_variance, method="VarDTC"):
    k = getattr(GPy.kern, KINDS[getattr(kernel, "nu", None)])(X.shape[1], 1, kernel.lengthscale)
    noise = GPy.likelihoods.Gaussian(variance=noise_variance)
    inference = getattr(GPy.inference.latent_function_inference, method)()
    model = GPy.core.SparseGP(X, y[:, None], inducing, k, noise, inference_method=inference)
    mean, variance = (column[:, 0] for column in model.predict_noiseless(Z))
    return {"mean": mean, "variance": variance, "objective": model.log_likelihood()}


def fitc(kernel, X, y, Z, inducing, noise_variance):
    return sparse_gp(kernel, X, y, Z, inducing, noise_variance, "FITC")
