"""The line protocol and the JSON form of cases, on good input and on any input."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import kmref
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.encoding import (
    decode,
    decode_case,
    decode_kernel,
    dumps,
    encode,
    encode_case,
    kernel_kinds,
)
from kmref.cases.families import Draw, expression
from kmref.cases.scope import Scope
from kmref.laws import Array, Count, Positive, Subject, operations
from kmref.subjects import protocol

many = settings(max_examples=8 * settings().max_examples)
doubles = arrays(np.float64, array_shapes(min_dims=0, max_dims=3, max_side=3))
words = st.text(max_size=3) | st.sampled_from(
    ["id", "outputs", "error", "kind", "left", "right", "lengthscale", "degree", "before", "NaN"]
)
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.just(10**400) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=8,
)


def same_bits(left, right):
    left, right = (np.where(np.isnan(array), np.nan, array) for array in (left, right))
    return left.shape == right.shape and left.tobytes() == right.tobytes()


def printf(value):
    """As C's %.17g writes it, with nan, inf, -0 and whole numbers bare."""
    return f"[{','.join(map(printf, value))}]" if isinstance(value, list) else f"{value:.17g}"


def answer_with(text):
    return protocol.read_answer(f'{{"id":3,"outputs":{{"K":{text}}}}}'.encode(), 3).outputs["K"]


@many
@given(doubles, st.sampled_from([dumps, json.dumps, printf]))
def test_an_answer_keeps_every_bit(array, write):
    assert same_bits(answer_with(write(array.tolist())), array)


def test_every_spelling_of_what_is_not_finite():
    got = answer_with('[-nan, NAN, null, "NaN", +Inf, inf, "Infinity", -INF, -Infinity, 1e999]')
    assert same_bits(got, [np.nan] * 4 + [np.inf] * 3 + [-np.inf] * 2 + [np.inf])


@many
@given(st.lists(st.text(max_size=2) | st.sampled_from(["nan", "-inf", "null", '"', "\\"])))
def test_the_words_of_an_error_are_left_alone(pieces):
    line = json.dumps({"id": 1, "error": "".join(pieces)}).encode()
    assert protocol.read_answer(line, 1).error == "".join(pieces)


@many
@given(st.binary() | values.map(lambda value: json.dumps(value).encode()))
def test_rubbish_is_a_value_error(line):
    for read in (protocol.read_greeting, lambda line: protocol.read_answer(line, 10**9)):
        with pytest.raises(ValueError):
            read(line)


@many
@given(doubles, st.data())
def test_a_line_that_is_cut_short_is_never_an_answer(array, data):
    line = dumps({"id": 1, "outputs": {"K": array}}).encode()
    with pytest.raises(ValueError):
        protocol.read_answer(line[: data.draw(st.integers(0, len(line) - 1))], 1)


@many
@given(values)
def test_any_output_is_an_array_or_a_value_error(value):
    with suppress(ValueError):
        assert answer_with(json.dumps(value)).dtype == np.float64


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ('{"outputs":{"K":1}}', '"id"'),
        ('{"id":2,"outputs":{"K":1}}', '"id"'),
        ('{"id":true,"outputs":{"K":1}}', '"id"'),
        ('{"id":1}', "needs one of"),
        ('{"id":1,"outputs":{}}', "needs one of"),
        ('{"id":1,"outputs":[[1]]}', "needs one of"),
        ('{"id":1,"outputs":{"K":1},"error":"both"}', "needs one of"),
        ('{"id":1,"outputs":{"K":[[1],[1,2]]}}', "differ in length"),
        ('{"id":1,"outputs":{"K":[true]}}', "expected a number"),
        ('{"id":1,"outputs":{"K":["1.5"]}}', "expected a number"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param("nan" + '"\\' * 500_000, "not JSON", id="quotes"),
    ],
)
def test_a_bad_answer_names_its_cause(line, phrase):
    with pytest.raises(ValueError, match=phrase):
        protocol.read_answer(line.encode(), 1)


def test_greetings():
    assert protocol.read_greeting(protocol.GREETING.encode()) == set()
    line = b'{"version": 1, "protocol": "kmref", "optional": ["Z"], "name": "mine"}\r'
    assert protocol.read_greeting(line) == {"Z"}
    with pytest.raises(ValueError, match="list of names"):
        protocol.read_greeting(line.replace(b'["Z"]', b'"Z"'))


def test_the_text_of_a_request_is_fixed():
    arguments = {"kernel": kmref.RBF(1.3), "X": np.array([[0.1], [-0.0]]), "Z": np.array([[1e-7]])}
    assert protocol.request(1, operations()["gram"], "float64", arguments) == (
        b'{"id":1,"operation":"gram","dtype":"float64","sizes":{"n":2,"d":1,"m":1},"arguments":'
        b'{"kernel":{"kind":"RBF","lengthscale":1.3},"X":[[0.1],[-0.0]],"Z":[[1e-07]]}}\n'
    )


def test_a_seed_is_no_size():
    arguments = {"kernel": kmref.RBF(), "X": np.ones((3, 2)), "features": 8, "seed": 2**31}
    fourier = operations()["fourier"]
    assert json.loads(protocol.request(1, fourier, "float64", arguments))["sizes"] == {
        "n": 3,
        "d": 2,
    }
    assert protocol.longest_answer(fourier, arguments) <= 2**29


@pytest.mark.parametrize("name", sorted(operations()))
def test_the_protocol_carries_every_operation(name):
    operation = operations()[name]
    law, calls = operation.laws[0], []

    def over_the_wire(*values):
        arguments = dict(zip(operation.arguments, values, strict=True))
        request = json.loads(protocol.request(1, operation, "float64", arguments))
        assert list(request["arguments"]) == list(operation.arguments)
        calls.append(arguments)
        line = dumps({"id": 1, "outputs": direct(decode_case(request, operation.inputs))}).encode()
        assert len(line) < protocol.longest_answer(operation, arguments)
        return protocol.read_answer(line, 1).outputs

    direct, remote = Subject(operation, operation.own), Subject(operation, over_the_wire)
    case = next(law.cases(Scope(("rbf",))))
    case = operation.inputs(**case.completed)
    got, wanted = remote(case), direct(case)
    assert calls and got.keys() == wanted.keys()
    assert all(same_bits(got[key], wanted[key]) for key in wanted)


@dataclass(frozen=True)
class Everything(Case):
    kernel: kmref.Kernel
    X: Annotated[np.ndarray, Array("*")]
    number: Annotated[float, Positive()]
    count: Annotated[int, Count()]
    flag: bool


@many
@given(doubles, st.floats())
def test_arrays_and_numbers_read_back(X, number):
    for value in (X, number):
        assert same_bits(decode(json.loads(json.dumps(encode(value), allow_nan=False))), value)


@many
@given(st.integers(0, 2**32), st.floats(1e-300, 1e300), st.integers(min_value=1), st.booleans())
def test_a_case_reads_back(seed, number, count, flag):
    kernel = expression(Draw(Dice.seeded(seed), columns=3 if flag else None))
    before = Everything(kernel, np.array([number]), number, count, flag)
    case = replace(before, regime="offset", layout="strided", before=before)
    back = decode_case(json.loads(json.dumps(encode_case(case), allow_nan=False)), Everything)
    assert (back.regime, back.layout) == ("offset", "strided")
    assert back.arguments == back.before.arguments == before.arguments
    assert list(map(type, back.arguments.values())) == list(map(type, before.arguments.values()))


@many
@given(values, st.sampled_from(sorted(kernel_kinds())), st.dictionaries(words, values, max_size=2))
def test_any_json_is_a_case_or_a_value_error(value, kind, fields):
    for candidate in (
        value,
        {"arguments": value},
        {"arguments": {"kernel": fields | {"kind": kind}}},
    ):
        with suppress(ValueError):
            assert isinstance(decode_case(candidate, Everything), Everything)


@pytest.mark.parametrize(
    ("value", "phrase"),
    [
        ({"lengthscale": 1}, "'kind' is missing"),
        ({"kind": "Gaussian"}, "unknown kind"),
        ({"kind": "Kernel"}, "unknown kind"),
        ({"kind": "RBF", "gamma": 1}, "not a valid RBF"),
        ({"kind": "RBF", "lengthscale": math.inf}, "lengthscale"),
        ({"kind": "RBF", "lengthscale": {"kind": "Linear"}}, "lengthscale"),
        ({"kind": "Sum", "left": 1, "right": 2}, "expected an object"),
    ],
)
def test_a_bad_kernel_names_its_cause(value, phrase):
    with pytest.raises(ValueError, match=phrase):
        decode_kernel(value)
