"""A replay file or a vector whose arguments are not as declared gives one clear line."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

import kmref
from kmref.arithmetic import dot
from kmref.cases.encoding import decode_case, decode_kernel, encode_case
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.checking.vectors import load_vectors
from kmref.cli import main
from kmref.laws import operations
from tests.sampling import first

DATA = Path(__file__).parent / "data"
WRONG_VALUES = ["RBF(1.0)", None, True, -1, [], [[]], [[[1.0]]], [1.0, [2.0]], {}, [["NaN"]]]


def first_case(operation):
    return next(operation.laws[0].cases(Scope(("rbf",))))


def replay_file(folder, operation, arguments, /, **members):
    saved = json.loads((DATA / "replay_v1.json").read_text()) | {"operation": operation.name}
    saved["failure"] = {"law": operation.laws[0].id, "case": {"arguments": arguments}}
    (path := folder / "case.json").write_text(json.dumps(saved | members))
    return path


def never_called(*arguments):
    pytest.fail("the subject was called")


every_operation = pytest.mark.parametrize("operation", operations().values(), ids=operations())


@every_operation
def test_each_argument_of_a_wrong_type_is_named(operation, tmp_path):
    good = encode_case(first_case(operation))["arguments"]
    assert kmref.replay(replay_file(tmp_path, operation, good), operation.own).failure is None
    for name, right in good.items():
        for value in WRONG_VALUES:
            if not (value is True and isinstance(right, bool)):
                path = replay_file(tmp_path, operation, good | {name: value})
                with pytest.raises(ValueError, match=rf"^cannot replay [^\n]*: (in )?{name}\b.*$"):
                    kmref.replay(path, never_called)


@every_operation
@pytest.mark.parametrize("dtype", first(1, ["float64", "float16"]))
def test_every_case_that_is_drawn_can_be_stored_and_read(operation, dtype):
    scope = Scope(("matern",), Precision(dtype), per_column=True, max_rows=12, integers=True)
    for law in operation.laws:
        for case in filter(None, (law.case(scope, 0, each, 0) for each in law.regimes)):
            stored = json.loads(json.dumps(encode_case(case)))
            operation.require_valid(back := decode_case(stored, operation.inputs))
            assert encode_case(back) == stored


@pytest.mark.parametrize(
    ("name", "changes", "phrase"),
    [
        ("ridge", {"y": [1.0]}, "y has n = 1, but X has n = 2"),
        ("ridge", {"Z": [[1.0]]}, "Z has d = 1, but X has d = 2"),
        ("ridge", {"kernel": {"kind": "RBF", "lengthscale": [1, 2, 3]}}, "points of 2 columns"),
        ("ridge", {"alpha": 1.0}, "no argument 'alpha'"),
        ("gp", {}, "noise_variance is missing"),
        ("pca", {"components": 2}, "fewer components than rows"),
        ("pca", {"components": 0.5}, "components must be a whole number"),
        ("svm", {"y": [0, 1], "C": 1, "tol": 1e-3}, "both −1 and 1"),
    ],
)
def test_arguments_that_do_not_fit_together(name, changes, phrase, tmp_path):
    pool = {"kernel": {"kind": "Linear"}, "X": [[1, 2], [3, 4]], "y": [1, -1], "Z": [[0, 1]]}
    operation = operations()[name]
    arguments = {k: v for k, v in (pool | {"ridge": 1}).items() if k in operation.arguments}
    with pytest.raises(ValueError, match=phrase):
        kmref.replay(replay_file(tmp_path, operation, arguments | changes), never_called)


@pytest.mark.parametrize(
    "member", ["operation", "tolerance", "seed", "kernels", "dtype", "failure"]
)
def test_each_member_of_a_wrong_type(member, tmp_path):
    gram = operations()["gram"]
    path = replay_file(
        tmp_path, gram, encode_case(first_case(gram))["arguments"], **{member: [[1]]}
    )
    with pytest.raises(ValueError, match=r"^cannot replay [^\n]*$"):
        kmref.replay(path, never_called)


def test_the_command_line_exits_with_2(tmp_path):
    path = replay_file(tmp_path, operations()["gram"], {"kernel": "RBF(1.0)", "X": [[1.0]]})
    result = CliRunner().invoke(main, ["replay", str(path), "kmref.exact:gram"])
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert 'kernel must be an object with a "kind"' in result.stderr


@pytest.mark.parametrize(
    ("changes", "phrase"),
    [
        ({"kernel": "rbf"}, "kernel must be an object"),
        ({"X": [1.0, 2.0]}, "X must have the axes n d"),
        ({"Z": [[1.0, 2.0]]}, r"K has the shape \(1, 5\), not \(1, 1\)"),
    ],
)
def test_a_vector_is_held_to_its_operation(changes, phrase, tmp_path):
    document = json.loads((DATA / "vectors_v1.json").read_text())
    document["vectors"][0]["arguments"] |= changes
    (path := tmp_path / "vectors.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=f"cannot read vector 0 of .*{phrase}"):
        load_vectors(path)


def test_a_users_kernel_opens_after_kmref_has_taken_its_name():
    @dataclass(frozen=True)
    class Brownian(kmref.Kernel):
        rate: float = 1.0

        @staticmethod
        def formula(x, z, rate):
            return rate * dot(x, z)

    assert decode_kernel({"kind": "Brownian", "rate": 2.0}) == Brownian(2.0)
    assert decode_kernel({"kind": "Brownian"}) == kmref.Brownian()
