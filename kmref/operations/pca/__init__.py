"""The operation `pca`."""
