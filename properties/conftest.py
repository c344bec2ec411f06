"""In the quick profile, each law is searched in a few short runs from fixed seeds.

After ten fresh examples, Hypothesis spends most of a run on slight variations of a few. So several
short runs meet more kernels and regimes than one long run.
"""

import contextlib
import gc
import zlib

import hypothesis
import pytest

RUNS, EXAMPLES = 3, 10


def runs(law, count=RUNS):
    """The law, ready to be called, once for each seed."""
    with contextlib.suppress(hypothesis.errors.InvalidArgument):  # it has settings of its own
        hypothesis.settings(max_examples=EXAMPLES)(law)
    for run in range(count):
        yield hypothesis.seed(zlib.crc32(f"{law.__name__} {run}".encode()))(law)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would look through all that has been imported


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    quick = hypothesis.settings().derandomize and not pyfuncitem.config.option.hypothesis_seed
    if not quick or not hasattr(pyfuncitem.obj, "hypothesis") or hasattr(pyfuncitem, "callspec"):
        return None  # pytest calls it once; a parametrised law has a run for each parameter
    for law in runs(pyfuncitem.obj):
        law()
    return True
