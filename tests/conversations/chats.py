"""Stores conversations to look at."""

from pathlib import Path

from graphdebug.debugger.options import Overrides
from graphdebug.debugger.parsing.user_input import parse_user_input
from graphdebug.debugger.session.controller import Controller
from graphdebug.debugger.targets.launches import new_launch
from graphdebug.store.store import Store

SUPPORT_AGENT = str(Path(__file__).with_name("support_agent.py"))
GRAPHS = str(Path(__file__).with_name("graphs.py"))
NATIVE_ORDER = str(Path(__file__).with_name("native_order.py"))


async def store_chat(database, target, turns):
    """Sends each turn, and approves every question except in the last one."""
    launch = new_launch(target, Overrides())
    async with await Store.open(database) as store, Controller(store, launch) as controller:
        for left, text in enumerate(turns, 1 - len(turns)):
            await controller.start(parse_user_input(text))
            while (await controller.run()).reason == "paused" and left:
                await controller.answer(controller.waiting().id, parse_user_input("approve"))
