"""The operation `gram`."""
