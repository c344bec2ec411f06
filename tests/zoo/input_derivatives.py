"""Sound and faulty derivatives of a kernel by its points."""

import numpy as np
from scipy import special

import kmref
from tests.zoo import Collection

SPECIMENS = zoo = Collection(operation="input_derivatives")


def radial(k, X, Z, first, second):
    """From −f′(r)/r, and from its derivative over r."""
    scale = np.asarray(k.lengthscale, X.dtype) * np.ones(X.shape[1], X.dtype)
    steps = (X / scale)[:, None] - (Z / scale)[None]
    r, w = np.sqrt((steps**2).sum(-1))[..., None, None], steps / scale
    H = first(r) * np.diag(scale**-2) + second(r) * w[..., :, None] * w[..., None, :]
    return {"gradient": -first(r)[..., 0] * w, "hessian": H}


def over(top, r):
    return np.where(r > 0, top / r, 0)


@zoo.right("matern52")
@zoo.right("matern52", per_column=True, dtype="float32")
def closed_matern(k, X, Z):
    c = 5**0.5
    return radial(
        k, X, Z, lambda r: 5 / 3 * (1 + c * r) * np.exp(-c * r), lambda r: -25 / 3 * np.exp(-c * r)
    )


@zoo.right("rbf", per_column=True)
@zoo.right("rbf", dtype="float16")
def closed_rbf(k, X, Z):
    return radial(k, X, Z, lambda r: np.exp(-(r**2) / 2), lambda r: -np.exp(-(r**2) / 2))


@zoo.right("matern32", dtype="float32")
def guarded_matern(k, X, Z):
    c = 3**0.5
    return radial(k, X, Z, lambda r: 3 * np.exp(-c * r), lambda r: over(-3 * c * np.exp(-c * r), r))


@zoo.right("matern12")
def never_asked_at_the_kink(k, X, Z):
    assert not (X[:, None] == Z).all(-1).any()
    return radial(k, X, Z, lambda r: np.exp(-r) / r, lambda r: -(1 + r) * np.exp(-r) / r**3)


@zoo.right(kmref.Matern(3.5, 0.7))
def bessel_of_lower_orders(k, X, Z):
    def lowered(r, by):
        s = np.maximum(7**0.5 * r, 1e-30)
        return 2**-2.5 / special.gamma(3.5) * 7**by * s ** (3.5 - by) * special.kv(3.5 - by, s)

    return radial(k, X, Z, lambda r: lowered(r, 1), lambda r: -lowered(r, 2))


@zoo.right(kmref.PiecewisePolynomial(1, 1.7), dims=2)
def wendland(k, X, Z):
    def edge(r):
        return np.maximum(1 - r, 0)

    return radial(k, X, Z, lambda r: 20 * edge(r) ** 3, lambda r: over(-60 * edge(r) ** 2, r))


@zoo.right("periodic")
@zoo.right("periodic", dtype="float32")
def angles_first(k, X, Z):
    rate = 2 * np.pi / k.period
    angles = (X * rate)[:, None] - (Z * rate)[None]
    K = np.exp(-2 * (np.sin(angles / 2) ** 2).sum(-1, keepdims=True) / k.lengthscale**2)
    w, c = rate * np.sin(angles) / k.lengthscale**2, rate**2 * np.cos(angles) / k.lengthscale**2
    H = c[..., None] * np.eye(X.shape[1], dtype=X.dtype) - w[..., :, None] * w[..., None, :]
    return {"gradient": -K * w, "hessian": K[..., None] * H}


@zoo.right("polynomial")
def power_rule(k, X, Z):
    q, t = k.degree, (k.gamma * X @ Z.T + k.coef0)[..., None, None]
    first = q * k.gamma * t ** max(q - 1, 0)
    second = q * (q - 1) * k.gamma**2 * t ** max(q - 2, 0)
    H = first * np.eye(X.shape[1]) + second * Z[None, :, :, None] * X[:, None, None, :]
    return {"gradient": first[..., 0] * Z, "hessian": H}


@zoo.right("rbf")
def gradient_alone(k, X, Z):
    K = k(X, Z)[..., None]
    return {"gradient": (K * Z - K * X[:, None]) / k.lengthscale**2}


def chain_rule(k, X, Z, at_zero):
    """As automatic differentiation takes Matérn 5/2, with `at_zero` for its 0/0."""
    c = 5**0.5

    def slope(r):
        return (c + 10 * r / 3) * np.exp(-c * r) - c * (1 + c * r + 5 * r**2 / 3) * np.exp(-c * r)

    def second(r):
        return over((5 / 3 * (1 + c * r - 5 * r**2) * np.exp(-c * r) + slope(r) / r), r**2)

    return radial(k, X, Z, lambda r: np.where(r > 0, -slope(r) / r, at_zero), second)


@zoo.unstable("matern52")
def cancels_near_zero(k, X, Z):
    return chain_rule(k, X, Z, 5 / 3)


@zoo.wrong("matern52", "Hessian is 0 at x = z")
@zoo.wrong("matern52", dtype="float32")
def zero_at_equal_points(k, X, Z):
    return chain_rule(k, X, Z, 0)


@zoo.wrong("linear", "Hessian is left out")
def hessian_left_out(k, X, Z):
    G = Z + 0 * X[:, None]
    return {"gradient": G, "hessian": np.zeros((*G.shape, X.shape[1]))}


@zoo.wrong("matern52", "0/0 at x = z")
def nan_at_equal_points(k, X, Z):
    return chain_rule(k, X, Z, np.nan)


@zoo.wrong("matern32")
def epsilon_under_the_root(k, X, Z):
    def decay(r):
        return np.exp(-np.sqrt(3 * r**2 + 3e-12))

    return radial(
        k, X, Z, lambda r: 3 * decay(r), lambda r: -9 * decay(r) / np.sqrt(3 * r**2 + 3e-12)
    )


@zoo.wrong("rbf", "by z, not by x")
def by_the_other_point(k, X, Z):
    return {"gradient": -closed_rbf(k, X, Z)["gradient"]}


@zoo.wrong("rbf", "wrong sign", dtype="float32")
def twice_by_x(k, X, Z):
    return {"hessian": -closed_rbf(k, X, Z)["hessian"]}


@zoo.wrong("polynomial", "axes")
def axes_swapped(k, X, Z):
    return {"hessian": power_rule(k, X, Z)["hessian"].mT}


@zoo.wrong("rbf", "1/ℓ is missing")
def chain_rule_stops_short(k, X, Z):
    return {"gradient": closed_rbf(k, X, Z)["gradient"] * k.lengthscale}


@zoo.wrong("rbf")
def central_differences(k, X, Z):
    steps = 1e-5 * k.lengthscale * np.eye(X.shape[1])
    return {
        "gradient": np.stack([k(X + h, Z) - k(X - h, Z) for h in steps], -1) / (2 * steps.max())
    }


@zoo.wrong("rbf")
def last_tile_dropped(k, X, Z):
    H = closed_rbf(k, X, Z)["hessian"]
    H[256:] = 0
    return {"hessian": H}
