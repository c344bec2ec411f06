"""The operation `gp`."""
