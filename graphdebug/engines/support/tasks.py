"""Finds the asyncio task that is running. It doesn't import asyncio, which is slow to load."""

import sys
from typing import Any


def running_task() -> Any:
    """Returns this thread's running task, or None, also where no loop runs."""
    asyncio = sys.modules.get("asyncio")
    return asyncio and asyncio._get_running_loop() and asyncio.current_task()
