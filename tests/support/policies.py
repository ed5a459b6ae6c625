"""Sets what really runs, for tests that drive a controller."""

import contextlib
from dataclasses import fields, replace

from graphdebug.debugger.options import Options
from graphdebug.debugger.replay.policy import Policy


def options_with(**settings) -> Options:
    """Returns a command's options. A keyword is a field of `Options`, or else of its `Policy`."""
    own = {each.name: settings.pop(each.name) for each in fields(Options) if each.name in settings}
    return Options(Policy(**settings), **own)


def set_policy(controller, **changes) -> None:
    controller.policy = replace(controller.policy, **changes)


@contextlib.contextmanager
def dry(controller):
    set_policy(controller, dry_run=True)
    try:
        yield
    finally:
        set_policy(controller, dry_run=None)
