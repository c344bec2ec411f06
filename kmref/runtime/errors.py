"""The refusals. Each is a ValueError whose message names the cause and the way round it."""


class PrecisionError(ValueError):
    """The arithmetic cannot deliver this result."""


class SingularError(PrecisionError):
    """The system is proved to have no unique solution."""


class ConvergenceError(ValueError):
    """An iterative solver stopped short of its tolerance."""


class TooLargeError(ValueError, MemoryError):
    """The job does not fit in the memory that is available."""
