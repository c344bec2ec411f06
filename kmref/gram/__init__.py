"""Tools for Gram matrices."""
