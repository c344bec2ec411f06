"""The laws of kernel methods, one file a topic. docs/laws.md lists them, and how to add one."""

import importlib
import pkgutil

from hypothesis import settings


def fewer(times):
    """The settings of a costly law, which tries so many times fewer examples than the others."""
    return settings(max_examples=settings().max_examples // times)


def laws():
    """The laws of each topic by name, in the order in which they are written."""
    found = {}
    for module in pkgutil.iter_modules(__path__):
        # These two run the laws of `kmref.check`, which `kmref.laws` lists.
        if module.name.startswith("test_") and module.name not in ("test_laws", "test_subject"):
            names = vars(importlib.import_module(f"{__name__}.{module.name}"))
            topic = module.name.removeprefix("test_")
            found[topic] = {name: law for name, law in names.items() if name.startswith("test_")}
    return found
