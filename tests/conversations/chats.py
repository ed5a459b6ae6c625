"""Stores conversations to look at."""

from pathlib import Path

from tests.support.controllers import controller_with_database, typed

SUPPORT_AGENT = str(Path(__file__).with_name("support_agent.py"))
GRAPHS = str(Path(__file__).with_name("graphs.py"))
NATIVE_ORDER = str(Path(__file__).with_name("native_order.py"))


async def store_chat(database, target, turns):
    """Sends each turn, and approves every question except in the last one."""
    async with controller_with_database(database, target) as controller:
        for left, text in enumerate(turns, 1 - len(turns)):
            await controller.start(typed(text))
            while (await controller.run()).reason == "paused" and left:
                await controller.answer(controller.waiting().id, typed("approve"))
