"""Options and profiles. `--hypothesis-profile deep` tries 20 times as much, on fresh seeds.

`pytest properties --subject FILE.py:NAME --kernel rbf` runs the laws on another implementation.
"""

import contextlib
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from kmref.checking.facts import FACTS, flag

SHARED = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=25, derandomize=True, **SHARED)
settings.register_profile("deep", max_examples=500, derandomize=False, print_blob=True, **SHARED)
settings.load_profile("quick")
# Hypothesis also draws the constants of whatever code is imported, so a seed's examples would
# depend on which tests ran before. It has no setting for that.
with contextlib.suppress(ImportError, AttributeError):
    from hypothesis.internal.conjecture import providers

    providers._get_local_constants = lambda none=providers._local_constants: none


def fact_option(fact):
    if fact.kind is bool:
        return {"action": "store_true", "help": fact.meaning}
    return {"action": "append" if fact.many else "store", "type": fact.kind, "help": fact.meaning}


SUBJECT_TEST = Path(__file__).parent / "properties" / "test_subject.py"
SUBJECT_ITEMS = pytest.StashKey()
SUBJECT_OPTIONS = {
    "kernel": {"action": "append", "help": "a family, a kernel or FILE.py:NAME; repeatable"},
    "operation": {"help": "what it computes: a name, or FILE.py:NAME (default: gram)"},
    **{name: fact_option(fact) for name, fact in FACTS.items()},
    "expected_failures": {"action": "append", "metavar": "ID", "help": "it must not pass"},
    "expected_unstable": {"action": "append", "metavar": "ID", "help": "it must be unstable"},
}


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """The workers fill the cores, and BLAS threads would spin. They inherit this as they start."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, default=1, help="seeds for each specimen of tests/zoo")
    parser.addoption("--calibrate", action="store_true", help="also run the long calibrations")
    group = parser.getgroup("subject", "the laws on another implementation")
    group.addoption("--subject", metavar="FILE.py:NAME", help="the function to judge")
    for name, details in SUBJECT_OPTIONS.items():
        group.addoption(flag(name), default=None, **details)


@pytest.fixture(autouse=True)
def search_only_where_it_is_tested(request, monkeypatch):
    """It takes some seconds of each check, and most of tests/ is about something else."""
    if request.path.parent.name == "tests" and not request.node.get_closest_marker("search"):
        monkeypatch.setattr("kmref.searching.search.Search.cases", lambda *arguments: ())


def pytest_configure(config):
    """Each pytest-xdist worker runs this too, and arrives at the same items."""
    given = {name: config.getoption(name) for name in SUBJECT_OPTIONS}
    facts = {name: value for name, value in given.items() if value is not None}
    if config.option.subject is None:
        if facts:
            raise pytest.UsageError(f"{flag(min(facts))} needs --subject FILE.py:NAME")
        return
    from kmref.subjects.loading import load_function, load_kernel, load_operation
    from kmref.testing import parametrize_with_laws

    try:
        facts["operation"] = load_operation(facts.get("operation", "gram"))
        function = load_function(config.option.subject)
        kernels = [load_kernel(text) for text in facts.pop("kernel", ())]
        config.stash[SUBJECT_ITEMS] = parametrize_with_laws(function, kernels, **facts)
    except (ValueError, TypeError) as error:
        raise pytest.UsageError(" ".join(str(error).split())) from None


def is_unwanted(path, config):
    """A run is about kmref or about the subject, never both."""
    return (path == SUBJECT_TEST) != (SUBJECT_ITEMS in config.stash)


def pytest_ignore_collect(collection_path, config):
    return (collection_path.is_file() and is_unwanted(collection_path, config)) or None


def pytest_generate_tests(metafunc):
    if metafunc.definition.path == SUBJECT_TEST and SUBJECT_ITEMS in metafunc.config.stash:
        metafunc.parametrize(*metafunc.config.stash[SUBJECT_ITEMS].args)


def pytest_collection_modifyitems(config, items):
    """A file named on the command line is collected whatever `pytest_ignore_collect` says."""

    def is_left_out(item):
        is_long = item.get_closest_marker("calibration") and not config.option.calibrate
        return is_long or is_unwanted(item.path, config)

    if unwanted := [item for item in items if is_left_out(item)]:
        config.hook.pytest_deselected(items=unwanted)
        items[:] = [item for item in items if not is_left_out(item)]
