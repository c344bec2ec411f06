"""The operation `diag`."""
