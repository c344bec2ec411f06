"""Small data sets for examples and lessons."""

from importlib import resources

import numpy as np

from kmref.runtime.arrays import F64


def co2() -> tuple[F64, F64]:
    """Years, and parts per million of CO2 at Mauna Loa, for each month from 1958 to 2001.

    These are monthly means of the weekly record of Keeling and Whorf (2004), which is in the
    public domain. A few months are missing.
    """
    with resources.files(__name__).joinpath("co2_monthly.csv").open() as file:
        year, month, ppm = np.loadtxt(file, delimiter=",", skiprows=1, unpack=True)
    return year + (month - 1) / 12, ppm
