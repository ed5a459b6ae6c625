import logging

_trace = logging.Logger("trace")  # A log is no write.
_trace.addHandler(logging.FileHandler("trace"))


def ran(name: str, result=None):
    _trace.info(name)
    return result
