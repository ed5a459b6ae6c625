"""Shorthands for tests that drive a controller."""

import contextlib
from dataclasses import replace

from graphdebug.debugger.options import Options
from graphdebug.debugger.replay.policy import Policy


def options_with(**policy) -> Options:
    return Options(Policy(**policy))


def set_policy(controller, **changes) -> None:
    controller.policy = replace(controller.policy, **changes)


@contextlib.contextmanager
def dry(controller):
    set_policy(controller, dry_run=True)
    try:
        yield
    finally:
        set_policy(controller, dry_run=None)
