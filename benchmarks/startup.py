"""Fresh processes: the imports and the command line, beside the scripts that they replace.

The memory of a child is not traced, so that column means nothing here.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import kmref
from benchmarks.harness import Row

EXAMPLE = Path(__file__).parents[1] / "examples" / "rbf.py"

# `import scipy` alone loads next to nothing, so the peer is the part that a Gram matrix needs.
SCIPY = "import scipy.spatial.distance"
FIRST_GRAM = "import kmref; kmref.RBF()([[0.0], [1.0]])"
THEIR_GRAM = "from sklearn.metrics.pairwise import rbf_kernel; rbf_kernel([[0.0], [1.0]])"
THEIR_AUDIT = """
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
assert np.allclose(np.load("K.npy"), rbf_kernel(np.load("X.npy"), gamma=0.5))
"""


def _python(folder: str, *words: str) -> bool:
    """pip compiles what it installs, so bytecode is kept, whatever this environment says."""
    environment = os.environ | {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *words]
    subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    return True


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:

        def script(text: str) -> partial[bool]:
            return partial(_python, folder, "-c", text)

        def command(*words: str) -> partial[bool]:
            return partial(_python, folder, "-m", "kmref", *words)

        X = np.random.default_rng(0).normal(size=(1000, 8))
        np.save(Path(folder, "X.npy"), X)
        np.save(Path(folder, "K.npy"), kmref.RBF()(X))
        scipy = {"importing SciPy": script(SCIPY)}
        yield Row("import kmref", script("import kmref"), scipy)
        yield Row("kmref --help", command("--help"), scipy)
        script(THEIR_GRAM)()  # compiles it: a peer that is slow at first gets no second turn
        theirs = {"a scikit-learn script": script(THEIR_GRAM)}
        yield Row("import, and a first RBF()(X)", script(FIRST_GRAM), scipy | theirs)
        audit = command("audit", "K.npy", "--points", "X.npy", "--kernel", "RBF()")
        yield Row("kmref audit, n = 1,000", audit, {"a scikit-learn script": script(THEIR_AUDIT)})
        check = command("check", f"{EXAMPLE}:direct", "--kernel", "rbf")
        yield Row("kmref check, gram, rbf", check, {})
