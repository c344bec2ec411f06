"""The refusals. Each is a ValueError whose message names the cause and the way round it."""


class PrecisionError(ValueError):
    """The arithmetic cannot deliver this result: it overflows, or rounding has taken its digits.

    It is a `ValueError`. The message names the way round, such as a larger ridge or rescaled data.

    Example:
        >>> try:
        ...     kmref.ExpDot()([30.0])
        ... except kmref.PrecisionError as error:
        ...     print(error)
        ExpDot(gamma=1.0) overflows float64 on these points; rescale them
    """


class SingularError(PrecisionError):
    """The system is proved to have no unique solution, so no precision would help.

    It is a `PrecisionError`. Two equal points and no ridge are the usual cause.
    """


class ConvergenceError(ValueError):
    """An iterative solver stopped short of its tolerance.

    It is a `ValueError`, raised in place of an answer that has not converged.
    """


class TooLargeError(ValueError, MemoryError):
    """The job does not fit in the memory that is available.

    It is a `ValueError` and a `MemoryError`, raised before the memory is asked for. The message
    names a way round.
    """
