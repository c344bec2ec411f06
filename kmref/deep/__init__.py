"""The bridges to deep learning: attention and the neural tangent kernel."""

from kmref.deep.infinite_width import NNGP, NTK

__all__ = ["NNGP", "NTK"]
