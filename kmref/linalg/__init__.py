"""The matrix vocabulary that methods are written in. One text then serves three arithmetics.

    def prediction(k: Gram[M], X: M, y: M, Z: M, ridge: M) -> M:
        return k(Z, X) @ cholesky(k(X) + ridge * I).solve(y)

| `M`      | It gives                                                       |
|----------|----------------------------------------------------------------|
| `F64`    | the fast fit, or a refusal where float64 would keep no digits  |
| `Ball`   | enclosures that are proved to hold the true values             |
| `Nudged` | how far rounding could move them: the checker's allowance      |

Arrays combine by `+ - * / @`, with each other and with integers, and have `.T`, `len` and indexing.
The other modules of this package hold the solvers, with every LAPACK flag, refusal and repair.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
