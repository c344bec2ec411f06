"""A progress bar for long jobs. It shows on a terminal only, and leaves nothing behind."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE = 0.5
_display = threading.Lock()


@contextmanager
def progress(title: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount done so far. Only the outermost job is shown."""
    if not (sys.stderr and sys.stderr.isatty() and _display.acquire(blocking=False)):
        yield lambda done: None
        return
    started = time.monotonic()
    bars: list[Callable[[float], None]] = []
    updating = threading.Lock()

    def update(done: float) -> None:
        with updating:
            if not bars and time.monotonic() - started > _PATIENCE:
                bars.append(_open_bar(stack, title, total))
            for bar in bars:
                bar(done)

    with ExitStack() as stack:
        stack.callback(_display.release)
        yield update


def _open_bar(stack: ExitStack, title: str, total: float) -> Callable[[float], None]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = stack.enter_context(bar).add_task(escape(title), total=total)
    bar.console.show_cursor()  # a crash in native code would leave it hidden
    return lambda done: bar.update(task, completed=done)
