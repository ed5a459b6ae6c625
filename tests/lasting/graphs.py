"""Sources of graphs whose runs differ in their clocks, ids or order."""

DATED_CHAT = """
    from datetime import datetime
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph

    def talk(state):
        prompt = f"It is {datetime.now():%a %b %-d, %Y}. Refund within 30 days."
        model = ChatOpenAI(model="mock-model")
        return {"messages": model.invoke([("system", prompt), *state["messages"]])}

    graph = StateGraph(MessagesState).add_node(talk).add_edge(START, "talk")
"""

FAN_OUT = """
    import operator, random, time
    from typing import Annotated, TypedDict
    from langgraph.graph import START, StateGraph
    from langgraph.types import Send, interrupt

    class Out(TypedDict):
        parts: Annotated[list[str], operator.add]

    class Work(Out):
        n: int

    def draft(state):
        time.sleep(random.random() / 20)

    def finish(state):
        return {"parts": [f"part {state['n']}"]}

    def gate(state):
        interrupt("Publish? (yes/no)")

    worker = StateGraph(Work, output_schema=Out).add_sequence([draft, finish])
    graph = StateGraph(Out).add_node("work", worker.add_edge(START, "draft").compile())
    graph.add_node(gate).add_edge("work", "gate")
    graph.add_conditional_edges(START, lambda s: [Send("work", {"n": n}) for n in range(6)])
"""

TASKS = """
    import random, time
    from langgraph.func import entrypoint, task

    @task
    def price():
        time.sleep(random.random() / 20)

    @task
    def stock():
        time.sleep(random.random() / 20)

    @task
    def order():
        return "ordered"

    @entrypoint()
    def graph(given: dict):
        for future in [stock(), price(), stock(), price()]:
            future.result()
        return order().result()
"""

CHAT = """
    import operator
    from typing import Annotated
    from pydantic import BaseModel
    from graphdebug import START, Message, Model, StateGraph

    class State(BaseModel):
        messages: Annotated[list[Message], operator.add] = []

    graph = StateGraph(State)
    graph.add_llm_node("talk", model=Model(), instructions="Be brief.")
    graph.add_edge(START, "talk")
"""

RECEIPT = """
    import os, time, uuid
    from datetime import date
    from pydantic import BaseModel
    from graphdebug import START, StateGraph, interrupt

    class State(BaseModel):
        receipt: str = ""
        file: str = ""

    def pay(state):
        interrupt("Pay? (yes/no)")
        receipt = f"Paid 40 on {date.today():%d %B %Y}, as payment {uuid.uuid4()}. Thanks"
        return {"receipt": receipt, "file": os.path.abspath("receipts/last.txt")}

    graph = StateGraph(State).add_node("pay", pay).add_edge(START, "pay")
"""
