"""A program in another process answers `input_derivatives` with nested lists."""

import sys

import pytest

import kmref
from kmref.cases.precision import Precision
from kmref.laws import operation_named
from kmref.subjects.process import ChildProcess

PROGRAM = """
import json, sys
print(json.dumps({"protocol": "kmref", "version": 1}), flush=True)
for line in sys.stdin:
    request = json.loads(line)
    kernel, X, Z = (request["arguments"][name] for name in ("kernel", "X", "Z"))
    reads = [float(a in kernel["columns"]) for a in range(len(X[0]))]
    G = [[[r * value for r, value in zip(reads, z)] for z in Z] for x in X]
    axes, factor = range(len(reads)), int(sys.argv[1])
    block = [[factor * reads[a] * (a == b) for b in axes] for a in axes]
    outputs = {"gradient": G, "hessian": [[block for z in Z] for x in X]}
    print(json.dumps({"id": request["id"], "outputs": outputs}), flush=True)
"""


def verdict(hessian):
    operation = operation_named("input_derivatives")
    with ChildProcess([sys.executable, "-c", PROGRAM, hessian], operation, Precision()) as child:
        kernel = kmref.Linear().on([2, 0])
        return kmref.check(child, kernel, operation=operation, dims=3, max_rows=8).verdict


@pytest.mark.calibration
def test_a_program_that_leaves_the_hessian_out_is_wrong():
    assert (verdict("1"), verdict("0")) == ("right", "wrong")
