"""The diagnostic log, which both processes append to the file that GRAPHDEBUG_LOG names.

It holds the kinds and sizes of messages, and the frames of internal errors. It never holds a
graph's values or an exception's text, so no credential can reach it.
"""

import logging
import os
import sys
import traceback

from graphdebug.core.errors import UsageError

LOG_VARIABLE = "GRAPHDEBUG_LOG"

# Not from getLogger(), so that a graph's own logging setup neither sees nor disables it.
log = logging.Logger("graphdebug", logging.CRITICAL)


def start_log(process: str) -> None:
    """Starts logging under the name `process`, if the variable is set. A second call is ignored."""
    path = os.environ.get(LOG_VARIABLE)
    if not path or log.handlers:
        return
    # A worker runs in another folder, and inherits the variable.
    path = os.environ[LOG_VARIABLE] = os.path.abspath(os.path.expanduser(path))
    try:
        file = open(path, "a", encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
    except OSError as error:
        raise UsageError(
            f"can't write the log to {path}: {error.strerror}. Set {LOG_VARIABLE} to another file"
        ) from None
    handler = logging.StreamHandler(file)
    handler.setFormatter(logging.Formatter(f"%(asctime)s {process}[%(process)d] %(message)s"))
    log.addHandler(handler)
    log.level = logging.DEBUG
    log.info("started with Python %s at %s", sys.version.split()[0], sys.executable)


def log_descriptors() -> list[int]:
    return [
        each.stream.fileno() for each in log.handlers if isinstance(each, logging.StreamHandler)
    ]


def log_internal_error(error: BaseException) -> str:
    """Logs where `error` was raised, and returns a sentence that points the user to the log."""
    frames = (
        f"\n  {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    )
    log.error("internal error: %s%s", type(error).__name__, "".join(frames))
    if log.handlers:
        return f"This is a bug in graphdebug. Report it with the log, {os.getenv(LOG_VARIABLE)}"
    return f"This is a bug in graphdebug. Run again with {LOG_VARIABLE}=FILE, and report that log"
