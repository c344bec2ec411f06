"""Write a file whole or not at all, and never over an input."""

import errno
import os
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

Location: TypeAlias = str | os.PathLike[str]


@contextmanager
def replacing(path: Location) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, whose contents go to `path` if the block succeeds.

    A link is followed, and a file keeps its mode. What cannot be swapped for a new file without
    anyone noticing, such as a FIFO, a device or a file with a second name, is written into.
    """
    given = Path(path)
    target = Path(os.path.realpath(given))
    if given.exists() and not os.access(given, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(given))
    if given.exists() and not _swappable(given, target):
        with tempfile.TemporaryDirectory() as folder:
            yield (scratch := Path(folder, f"whole{given.suffix}"))
            mode = "ab" if _is_own_output(given) else "wb"
            with scratch.open("rb") as source, given.open(mode) as sink:
                shutil.copyfileobj(source, sink)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}{given.suffix}")
    try:
        scratch.touch()
    except OSError as error:  # name the user's file, not the scratch one
        raise OSError(error.errno, error.strerror, str(given)) from None
    try:
        if given.exists():
            shutil.copymode(target, scratch)
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def _swappable(given: Path, target: Path) -> bool:
    old = given.stat()
    ours = os.name != "posix" or (old.st_uid, old.st_gid) == (os.geteuid(), os.getegid())
    plain = stat.S_ISREG(old.st_mode) and old.st_nlink == 1 and not _is_own_output(given)
    return plain and ours and os.access(target.parent, os.W_OK)


def _is_own_output(path: Path) -> bool:
    """Whether it is where stdout or stderr go, as /dev/stdout is after `>> log`."""
    with suppress(OSError):
        return any(os.path.samestat(path.stat(), os.fstat(number)) for number in (1, 2))
    return False


def require_apart(output: Location | None, option: str, inputs: Iterable[Location]) -> None:
    """Raise ValueError if writing `output` would destroy one of `inputs`, under any name."""
    if output is None or not os.path.isfile(output):
        return
    for each in inputs:
        if os.path.isfile(each) and os.path.samefile(each, output):
            raise ValueError(f"{option} {output} would replace the input {each}; name another file")
