"""The worker's one event loop. A client that a factory opened only works on the same loop."""

import asyncio
import functools


@functools.cache
def shared_loop() -> asyncio.AbstractEventLoop:
    return asyncio.new_event_loop()
