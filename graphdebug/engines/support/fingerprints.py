"""Tells whether a value has changed, also in place."""

import io
import pickle
from typing import Any


def fingerprint(value: Any) -> object:
    """Returns something that is equal only for equal content. It is never stored or loaded."""
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    pickler.fast = True  # Otherwise the bytes depend on which parts are the same object.
    try:
        pickler.dump(value)
    except Exception:
        return object()
    return file.getvalue()
