"""mypy accepts the examples in the docs, and rejects each of a few misuses."""

import re
import subprocess
import sys

import pytest

from docs import redraw

ROOT = redraw.DOCS.parent
PAGES = {
    f"page_{re.sub(r'[^a-zA-Z0-9]', '_', str(page.relative_to(ROOT)))}": blocks
    for page in [ROOT / "README.md", *sorted(redraw.DOCS.rglob("*.md"))]
    if (blocks := redraw.python_blocks(page))
}
# An example is a script: its functions have no annotations, and it may use a name twice.
SCRIPT = (
    "# mypy: allow-untyped-defs, allow-untyped-calls, allow-untyped-decorators, "
    "no-check-untyped-defs, allow-redefinition, allow-subclassing-any, "
    'disable-error-code="import-untyped,import-not-found"\n'
)
PREAMBLE = """import numpy as np
import pandas as pd
import kmref
from kmref.arithmetic import R, exp, sqdist
def mine(*arguments: object) -> object: ...
def formula(x: R, z: R) -> None:
"""
USES = [
    "kmref.RBF([1.0, 2.0])",
    "kmref.RBF(np.ones(3))",
    "kmref.Matern(1.5, pd.Series([1.0, 2.0]))",
    "2 * kmref.Polynomial(3) + kmref.RationalQuadratic(alpha=2)",
    "exp(-sqdist(x, z, 1) / 2)",
    "kmref.check(mine, kmref.RBF, operation='ridge', dtype='float32')",
    "kmref.check(mine, 'rbf', dtype=np.float32).verdict == 'right'",
]
MISUSES = [
    "exp(x, 'hello', 3)",
    "exp('hello')",
    "sqdist(x, z)",
    "kmref.Matern()",
    "kmref.RBF('wide')",
    "kmref.RBF(gamma=1.0)",
    "kmref.Polynomial(2.5)",
    "kmref.RBF() + 1",
    "kmref.RBF().lengthscale = 2.0",
    "kmref.check(mine, 'rbf', operation='rigde')",
    "kmref.check(mine, 'rbf', max_row=10)",
    "kmref.check(mine, 'rbf', dtype='float23')",
    "kmref.check(mine, 'rbf', dtype=np.int32)",
    "kmref.check(mine, 'rbf').verdict == 'rihgt'",
]


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """(file, line, message) from one run. It shares the cache of `mypy kmref`."""
    folder = tmp_path_factory.mktemp("typed")
    sources = {
        name: SCRIPT + "\n".join(block.lstrip("\n") for block in blocks)
        for name, blocks in PAGES.items()
    }
    # Inside a function that is generic in R, mypy checks no comparison for overlap.
    lines = sorted(USES + MISUSES, key=lambda line: "kmref." in line)
    sources["calls"] = PREAMBLE + "".join(f"{'    ' * ('kmref.' not in x)}{x}\n" for x in lines)
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source, "utf-8")
    command = [sys.executable, "-m", "mypy", "--no-pretty", *map(str, folder.iterdir())]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 1 and not done.stderr, done.stdout + done.stderr
    found = re.findall(r"(\w+)\.py:(\d+): error: (.*)", done.stdout)
    return [
        (name, sources[name].splitlines()[int(line) - 1].strip(), message)
        for name, line, message in found
        if name in sources
    ]


@pytest.mark.calibration
def test_the_examples_pass_and_just_the_misuses_fail(errors):
    in_docs = [": ".join(error) for error in errors if error[0] in PAGES]
    assert not in_docs, "\n".join(in_docs)
    assert {line for name, line, _ in errors if name == "calls"} == set(MISUSES)
