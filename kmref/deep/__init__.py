"""The bridges to deep learning: attention and the neural tangent kernel."""
