"""The operation `fourier`."""
