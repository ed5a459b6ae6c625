"""Stores an exception as plain data, and makes it again."""

import inspect
import sys
from typing import Any

from graphdebug.core.values import Json
from graphdebug.engines.base import Unstorable
from graphdebug.engines.support.plain import plain
from graphdebug.engines.support.stored_classes import member_of


def encode_error(error: Exception, *, may_lose_fields: bool = False) -> Json:
    """Returns an exception as JSON. Raises Unstorable if it holds more than plain data.

    With `may_lose_fields`, such data is stored as it is shown, and a local class as its base.
    """
    parts = [list(error.args), vars(error)]
    kind = next(each for each in type(error).__mro__ if "<locals>" not in each.__qualname__)
    if not may_lose_fields and (plain(parts) != parts or kind is not type(error)):
        raise Unstorable(f"it raised {type(error).__name__}, which holds more than plain data")
    args, fields = plain(parts)
    return {"class": [kind.__module__, kind.__qualname__], "args": args, "fields": fields}


def rebuild_error(stored: Json) -> Exception:
    """Makes an exception without its constructor, since a recording may come from anyone."""
    module, name = stored["class"]
    kind: Any = sys.modules.get(module)
    for part in name.split("."):
        kind = member_of(kind, part)
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        raise Unstorable(f"it raised {name}, which this code has not imported")
    makers = (vars(each).get("__new__") for each in kind.__mro__)
    error: Exception = next(filter(inspect.isbuiltin, makers))(kind, *stored["args"])
    error.args = tuple(stored["args"])
    vars(error).update(stored["fields"])
    return error
