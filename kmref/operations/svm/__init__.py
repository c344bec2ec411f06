"""The operation `svm`."""
