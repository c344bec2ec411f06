"""The operation `perceptron`."""
