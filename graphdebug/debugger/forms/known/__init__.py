"""Payloads that follow a framework's own convention.

Each module of this package with a `recognise(interrupt)` function is one convention. It returns a
form, or None for a payload that is not its own.
"""

import functools
import importlib
import pkgutil
from collections.abc import Callable

from graphdebug.core.checkpoints import Interrupt
from graphdebug.debugger.forms.model import Form


def known_form(interrupt: Interrupt) -> Form | None:
    for recognise in _conventions():
        form = recognise(interrupt)
        # A convention may add to a declared schema, but never replaces one.
        if form and (form.source == "declared" or not interrupt.schema):
            return form
    return None


@functools.cache
def _conventions() -> list[Callable[[Interrupt], Form | None]]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    modules = (importlib.import_module(f"{__name__}.{name}") for name in names)
    return [module.recognise for module in modules if hasattr(module, "recognise")]
