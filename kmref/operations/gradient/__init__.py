"""The operation `gradient`."""
