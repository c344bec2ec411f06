"""The operation `ridge`."""
