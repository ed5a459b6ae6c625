"""LangGraph: credentials that are used after a pause.

The state gets only their last characters, which show whether the graph had the real value.
"""

import os
from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt


class Payment(TypedDict, total=False):
    held: str
    verdict: str
    endings: list[str]
    user: str


class Caller(TypedDict):
    user: str


def ask(state: Payment) -> Payment:
    return {"verdict": interrupt("Pay?")}


def pay_with_config(state: Payment, config: RunnableConfig, runtime: Runtime[Caller]) -> Payment:
    token = config["configurable"].get("auth_token") or config["configurable"]["api_key"]
    return {"endings": [token[-4:]], "user": runtime.context["user"]}


def sign_in(state: Payment) -> Payment:
    return {"held": os.environ["SHOP_TOKEN"]}


def use_written_key(state: Payment) -> Payment:
    return {"held": "sk-made-up-3c7a9e1f5b2d8046"}


def pay_with_state(state: Payment) -> Payment:
    return {"endings": [state["held"][-4:]]}


from_config = StateGraph(Payment, context_schema=Caller).add_sequence([ask, pay_with_config])
from_config.add_edge(START, "ask")

from_environment = StateGraph(Payment).add_sequence([sign_in, ask, pay_with_state])
from_environment.add_edge(START, "sign_in")

from_source = StateGraph(Payment).add_sequence([use_written_key, ask, pay_with_state])
from_source.add_edge(START, "use_written_key")
