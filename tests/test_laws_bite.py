"""Every law fails on a planted fault, and by its own measure rather than through a crash."""

import importlib
import importlib.util
import itertools

import hypothesis
import numpy as np
import pytest

import properties
from kmref.cases.scope import OWN_SCOPE
from kmref.checking.judging import judge
from kmref.laws import Subject, all_laws, operations
from properties.conftest import RUNS, runs
from tests.planted.operations import STAND_INS

LAWS = properties.laws()


def faults(topic):
    return importlib.import_module(f"tests.planted.{topic}").FAULTS


@pytest.fixture
def no_shrinking():
    """A law that is defined while this holds stops at its first failure."""
    hypothesis.settings.register_profile("as before", hypothesis.settings())
    phases = [hypothesis.Phase.explicit, hypothesis.Phase.generate]
    hypothesis.settings.register_profile(
        "first failure", hypothesis.settings(), phases=phases, report_multiple_bugs=False
    )
    hypothesis.settings.load_profile("first failure")
    yield
    hypothesis.settings.load_profile("as before")


def fresh_copy(name):
    """A module run again, so that it imports the planted fault."""
    spec = importlib.util.find_spec(name)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def parameters(law):
    """Each set of arguments that `pytest.mark.parametrize` gives a law, one name to a mark."""
    marks = dict(mark.args for mark in getattr(law, "pytestmark", ()))
    return [dict(zip(marks, row, strict=True)) for row in itertools.product(*marks.values())]


@pytest.mark.parametrize(("topic", "name"), [(t, name) for t in LAWS for name in LAWS[t]])
def test_a_law_of_the_mathematics_catches_its_fault(topic, name, monkeypatch, no_shrinking):
    assert hasattr(LAWS[topic][name], "hypothesis"), "a law is written under @given"
    faults(topic)[name].plant(monkeypatch)
    law = getattr(fresh_copy(f"properties.test_{topic}"), name)
    # The examples vary with Hypothesis's version. Allow for that.
    with pytest.raises(AssertionError):
        for run in runs(law, 8 * RUNS):
            for arguments in parameters(law):
                run(**arguments)


@pytest.mark.parametrize("topic", LAWS)
def test_each_law_of_a_topic_has_a_fault_and_no_fault_is_left_over(topic):
    assert faults(topic).keys() == LAWS[topic].keys()


def stale(operation):
    """kmref's own function behind a cache whose key is the identity of the arrays."""
    cache = {}

    def cached(*arguments):
        key = tuple(id(a) for a in arguments if hasattr(a, "shape"))
        if key not in cache:
            cache[key] = arguments, operation.own(*arguments)
        return cache[key][1]

    return cached


def swayed(operation, when):
    """kmref's own function, with outputs that grow with their place and with the first inputs."""

    def bent(output, sway):
        ramp = np.arange(np.size(output)).reshape(np.shape(output)) % 7
        return output * (1 + sway * (1 + ramp))

    def faulty(*arguments):
        arrays = [a for a in arguments if hasattr(a, "shape")]
        sway = sum(np.tanh(a.flat[0]) ** 2 for a in arrays) / 20 * any(map(when, arrays))
        found = operation.own(*arguments)
        if isinstance(found, dict):
            return {name: bent(output, sway) for name, output in found.items()}
        return bent(found, sway)

    return faulty


@pytest.mark.parametrize(
    ("operation", "law"),
    [pytest.param(each, law, id=law.id) for each in operations().values() for law in each.laws],
)
def test_a_law_of_an_operation_catches_its_fault(operation, law):
    def faulty(case):
        """That of a batch or an order is right on the plain call, or the truth would claim it."""
        sways = {
            "batch": lambda array: len(array) > 19,
            "permutation": lambda a: not any(np.array_equal(a, b) for b in case.arrays.values()),
            "linearity": lambda array: True,
        }
        if law in operation.relations:
            return swayed(operation, sways[law.id.partition(".")[2]])
        return stale(operation) if law is operation.sequence else STAND_INS[law.id]

    cases = law.cases(OWN_SCOPE)
    failures = (judge(law, Subject.own(operation, faulty(case)), case).failure for case in cases)
    assert any(f and f.verdict == "wrong" and f.kind == "value" for f in failures)


def test_ids_are_unique_and_no_fault_is_left_over():
    ids = [law.id for law in all_laws()]
    assert len(set(ids)) == len(ids)
    assert STAND_INS.keys() <= set(ids)
