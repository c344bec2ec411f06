"""The room left under Linux's control groups, which Docker, Slurm and systemd use as limits."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

# For each file system: the limit, what is charged against it, and the prefix of the statistics
# that include the groups below. The charge includes them too, and so every sibling's memory.
_FILES = {
    "cgroup2": ("memory.max", "memory.current", ""),
    "cgroup": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []


def _groups(root: Path) -> Iterator[tuple[str, Path]]:
    """The folder of this process's memory group, and those of its ancestors."""
    places = {}
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, place = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            places["cgroup" if controllers else "cgroup2"] = PurePosixPath(place)
    for line in _lines(root / "proc/self/mountinfo"):
        fields = line.split()
        top, mount, kind = fields[3], root / fields[4].lstrip("/"), fields[fields.index("-") + 1]
        if kind in places and (kind == "cgroup2" or "memory" in fields[-1].split(",")):
            # A container may have only its own group mounted, and see the host's name for it.
            inside = places[kind].is_relative_to(top) and ".." not in places[kind].parts
            own = places[kind].relative_to(top) if inside else PurePosixPath()
            yield from ((kind, mount / folder) for folder in (own, *own.parents))


def rooms(root: Path = Path("/")) -> Iterator[int]:
    """The bytes left under each limit that applies. Cached files are dropped to make room."""
    for kind, folder in _groups(root):
        limit, charge, prefix = _FILES[kind]
        with suppress(OSError, ValueError):  # no such file, or a limit of "max"
            room = int((folder / limit).read_text()) - int((folder / charge).read_text())
            sizes = dict(map(str.split, _lines(folder / "memory.stat")))
            # Not "file" or "cache": they count shared memory, which cannot be dropped.
            cached = (f"{prefix}{state}_file" for state in ("active", "inactive"))
            yield room + sum(int(sizes.get(name, 0)) for name in cached)
