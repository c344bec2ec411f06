"""About how many kernel values' worth of time a case takes, for n and m rows of d columns."""


def entries(n: int, m: int, d: int) -> float:
    """One matrix, of the first set against the second."""
    return 25_000 + n * m * (1 + d / 20)


def trained(n: int, m: int, d: int) -> float:
    """Several passes over the first set's own matrix, and one over that of the test points."""
    return 40_000 + entries(n, 3 * n + m, d)


def factored(n: int, m: int, d: int) -> float:
    """The same, with an eigendecomposition and a solve for each test point."""
    return trained(n, m, d) + n * n * (n + 3 * m) / 500
