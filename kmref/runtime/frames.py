"""Tell the user's own code from kmref's, Python's and that of installed packages."""

import sysconfig
from pathlib import Path

_OTHERS = [str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib"))]


def is_users(path: Path) -> bool:
    return path.is_file() and not any(path.is_relative_to(root) for root in _OTHERS)
