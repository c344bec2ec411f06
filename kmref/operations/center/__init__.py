"""The operation `center`."""
