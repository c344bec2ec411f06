"""kmref's methods as scikit-learn estimators, for pipelines, cross-validation and searches.

Each takes a kmref kernel as its first argument, and keeps kmref's own fit as `fit_`. They need
scikit-learn 1.6 or later, which is imported with the first of them to be used.
"""

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    try:
        return _load(name)
    except ImportError as error:
        if (error.name or "").partition(".")[0] != "sklearn":
            raise
        needs = f"kmref.estimators.{name} needs scikit-learn 1.6 or later"
        raise ImportError(f'{needs}: pip install "scikit-learn>=1.6"', name="sklearn") from error
