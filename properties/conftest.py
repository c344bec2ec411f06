"""In the quick profile, each law is searched from several seeds.

After ten fresh examples, Hypothesis spends most of a run on slight variations of a few. So several
short runs meet more kernels and regimes than one long run.
"""

import zlib

import hypothesis
import pytest

RUNS = 3


def seeds(name, count):
    return [zlib.crc32(f"{name} {run}".encode()) for run in range(count)]


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    law = pyfuncitem.obj
    chosen_by_us = pyfuncitem.config.getoption("hypothesis_seed") is None
    plain = hasattr(law, "hypothesis") and not hasattr(pyfuncitem, "callspec")
    if not (plain and chosen_by_us and hypothesis.settings().derandomize):
        return None
    for seed in seeds(pyfuncitem.name, RUNS):
        hypothesis.seed(seed)(law)()
    return True
