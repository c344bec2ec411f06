"""The operation `matvec`."""
