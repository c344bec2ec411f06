"""Matrices and points as people save them, and the digits that the saving kept."""
