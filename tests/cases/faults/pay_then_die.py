"""An approved tool pays. Then, as the variable END says, it raises, is killed or waits."""

import os
import time

from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.models.test import TestModel

agent = Agent(TestModel(), output_type=[str, DeferredToolRequests])


@agent.tool_plain(requires_approval=True)
def pay() -> str:
    with open("ledger.txt", "a") as ledger:
        ledger.write("paid 40\n")
    match os.environ.get("END"):
        case "raise":
            raise TimeoutError("no receipt")
        case "kill":
            time.sleep(0.5)
            os.kill(os.getpid(), 9)
        case "wait":
            time.sleep(20)
    return "paid"
