"""The operation `nystrom`."""
