"""Secondread's statistics: arrays in, frozen results out. docs/methods.md has the methods.

`__init__.pyi` lists the names. Each is imported when first used, so that a command that needs
neither NumPy nor SciPy does not wait for them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def load_all() -> None:
    """Import everything now, as a server does before it takes requests."""
    for name in __all__:
        __getattr__(name)
