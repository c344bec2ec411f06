"""Users' kernels, for tests."""

from dataclasses import dataclass

from kmref import Kernel, parameter


def kernel_of(body, value=1.5, **declared):
    """The kernel of a formula `body(x, z, a)`, with one parameter whose name says nothing."""

    @dataclass(frozen=True)
    class Mine(Kernel, **declared):
        a: float = parameter(value, per_column=True)

        @staticmethod
        def formula(x, z, a):
            return body(x, z, a)

    return Mine()
