"""N prints with no line end. The state has the node's CPU time."""

import os
import time

from pydantic import BaseModel

from graphdebug import START, StateGraph


class State(BaseModel):
    seconds: float = 0


def talk(state):
    started = time.process_time()
    for _ in range(int(os.environ["N"])):
        print("token", end=" ")
    return {"seconds": time.process_time() - started}


graph = StateGraph(State).add_node("talk", talk).add_edge(START, "talk")
