"""The same as long_chat.py, on our runtime."""

import operator
import os
from typing import Annotated

from pydantic import BaseModel

from graphdebug import START, Message, Model, Run, StateGraph, interrupt

N = int(os.environ["N"])


class State(BaseModel):
    messages: Annotated[list[Message], operator.add] = []
    n: int = 0
    ok: str = ""


def user(state):
    return {"messages": [Message(type="human", content=f"go on {state.n}")], "n": state.n + 1}


graph = StateGraph(State).add_llm_node("chat", model=Model("pad")).add_node("user", user)
graph.add_node("ask", lambda state: {"ok": interrupt("ok?")})
graph.add_edge(START, "chat").add_edge("chat", "user")
graph.add_conditional_edges("user", lambda s: "chat" if s.n < N else "ask", ["chat", "ask"])

if __name__ == "__main__":
    run = Run(graph).start({"messages": [{"role": "user", "content": "hi"}]})
    print(len(run.answer("y").state.messages))
