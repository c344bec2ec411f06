"""The peak memory of a call."""

import tracemalloc


def with_peak(call):
    """The result and the peak bytes of a second call. The first loads the compiled loops."""
    call()
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
