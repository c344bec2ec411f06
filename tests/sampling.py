"""Which parameters of a slow test run by default. `--calibrate` runs them all."""

import pytest


def first(count, values):
    """The `values` for `parametrize`, with all but the first `count` marked as long."""
    rows = [value if isinstance(value, tuple) else (value,) for value in values]
    long = [pytest.mark.calibration]
    return [pytest.param(*row, marks=long * (i >= count)) for i, row in enumerate(rows)]
