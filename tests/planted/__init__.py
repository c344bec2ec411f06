"""For each law, a fault that it must catch.

Each module of this package has `FAULTS`, which maps the id of a law to a faulty stand-in for the
function of its operation.
"""

import importlib
import pkgutil


def faults():
    modules = pkgutil.iter_modules(__path__, f"{__name__}.")
    found = (importlib.import_module(module.name).FAULTS for module in modules)
    return {law_id: function for group in found for law_id, function in group.items()}
