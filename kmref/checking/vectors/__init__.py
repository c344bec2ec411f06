"""Cases with their true values and allowances, as JSON for projects that run no Python."""

from kmref.checking.vectors.drawing import draw_vectors
from kmref.checking.vectors.files import load_vectors, save_vectors, schema
from kmref.checking.vectors.vector import Expected, Vector

__all__ = ["Expected", "Vector", "draw_vectors", "load_vectors", "save_vectors", "schema"]
