"""BoTorch's default model. It standardises y, and takes a noise variance from 1e-4 up.

kmref check examples/with_botorch.py:gp --operation gp --kernel rbf --standardizes sample \\
    --ranges noise_variance=2e-4:,lengthscale=0.03: --max-rows 800
"""

import torch
from botorch.models import SingleTaskGP


def gp(kernel, X, y, Z, noise_variance):
    X, y, Z = (torch.tensor(array) for array in (X, y[:, None], Z))
    model = SingleTaskGP(X, y)
    model.covar_module.lengthscale = torch.tensor(kernel.lengthscale, dtype=X.dtype)
    model.likelihood.noise = torch.tensor(noise_variance, dtype=X.dtype)
    posterior = model.posterior(Z)
    variance = posterior.distribution.covariance_matrix.diagonal()  # .variance stops at 1e-10
    return {"mean": posterior.mean[:, 0], "variance": variance}
