"""Each kernel of a known library has a row with its published verdict, or a reason why not."""

import importlib
import re

import pytest

from kmref.subjects.libraries import LIBRARIES
from kmref.subjects.libraries.table import Row, rows_of
from tests.test_findings import PAGE, own_name, published

MODULES = {
    "sklearn": {"": "sklearn.gaussian_process.kernels"},
    "gpytorch": {"": "gpytorch.kernels"},
    "tinygp": {
        "": "tinygp.kernels",
        "quasisep.": "tinygp.kernels.quasisep",
        "transforms.": "tinygp.transforms",
    },
}
BASES = {"Kernel", "KernelOperator", "Stationary", "quasisep.Quasisep"}
SPELT_OTHERWISE = {"AdditiveKernel": "Additive", "ProductKernel": "Product"}


def kernel_names(library):
    base = importlib.import_module(MODULES[library][""]).Kernel
    for prefix, name in MODULES[library].items():
        for kind in vars(importlib.import_module(name)).values():
            if (
                isinstance(kind, type)
                and issubclass(kind, base)
                and kind.__module__.startswith(name)
            ):
                yield prefix + kind.__name__
    if library == "sklearn":
        functions = importlib.import_module("sklearn.metrics.pairwise").kernel_metrics()
        yield from (function.__name__ for function in functions.values())


@pytest.mark.parametrize("library", MODULES)
def test_no_kernel_is_passed_over(library):
    pytest.importorskip(library)
    names = [adapter.name for adapter in LIBRARIES[library].adapters()]
    known = set(re.findall(r"[\w.]+", " ".join([*names, *LIBRARIES[library].left_out()])))
    assert {SPELT_OTHERWISE.get(name, name) for name in kernel_names(library)} - BASES <= known
    assert all(why in PAGE for why in LIBRARIES[library].left_out().values())


def assert_as_published(library, row: Row):
    verdicts = {
        verdict.split()[0]
        for names, operations, verdict in published(library)
        if own_name(row.adapter) in names and row.adapter.operation in operations
    }
    report = row.run()
    assert report.verdict in verdicts, str(report)
    return report


def test_a_wrong_coefficient_is_found():
    pytest.importorskip("gpytorch")
    [row] = rows_of(LIBRARIES["gpytorch"], ["PiecewisePolynomial(2, 1.3)"])
    assert assert_as_published("gpytorch", row).verdict == "wrong"


@pytest.mark.calibration
@pytest.mark.parametrize("library", MODULES)
def test_each_row_has_its_published_verdict(library):
    pytest.importorskip(library)
    for row in rows_of(LIBRARIES[library]):
        if row.adapter in LIBRARIES[library].further_kernels():
            assert_as_published(library, row)
