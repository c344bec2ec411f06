"""PyKrige's ordinary kriging. Its exponential model has exp(−3r/range).

kmref check examples/with_pykrige.py:gp --operation gp --kernel matern12 --trend constant --dims 2
"""

from pykrige.ok import OrdinaryKriging


def gp(kernel, X, y, Z, noise_variance):
    if len(X) < 2:
        raise NotImplementedError("it makes a sample variogram, even when it is given a model")
    model = {"psill": 1.0, "range": 3 * kernel.lengthscale, "nugget": noise_variance}
    kriging = OrdinaryKriging(*X.T, y, "exponential", model, exact_values=False)
    mean, variance = kriging.execute("points", *Z.T)
    return {"mean": mean.data, "variance": variance.data - noise_variance}
