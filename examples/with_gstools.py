"""GSTools. Its Matérn has √ν·r/len_scale where kmref's has √(2ν)·r/ℓ, and is Gaussian past ν = 20.

kmref check examples/with_gstools.py:gram --kernel matern --ranges nu=0.2:5
kmref check examples/with_gstools.py:gp --operation gp --kernel matern32 --dims 2 --max-rows 300
"""

import gstools
from scipy.spatial.distance import cdist


def theirs(kernel, **settings):
    if hasattr(kernel, "nu"):
        return gstools.Matern(nu=kernel.nu, len_scale=kernel.lengthscale / 2**0.5, **settings)
    return gstools.Gaussian(len_scale=kernel.lengthscale, rescale=0.5**0.5, **settings)


def gram(kernel, X, Z):
    return theirs(kernel, dim=1).covariance(cdist(X, Z))


def gp(kernel, X, y, Z, noise_variance):
    model = theirs(kernel, dim=X.shape[1])
    kriging = gstools.krige.Simple(model, X.T, y, mean=0, cond_err=noise_variance)
    return dict(zip(("mean", "variance"), kriging(Z.T), strict=True))
