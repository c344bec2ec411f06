"""Kernel methods. Each is a function that returns a frozen fit."""
