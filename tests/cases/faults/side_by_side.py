"""A node runs one subgraph on four threads. The order of their steps is a matter of timing."""

import random
import time
from typing import TypedDict

from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, StateGraph


class Page(TypedDict, total=False):
    text: str
    words: list


def fetch(page: Page):
    time.sleep(random.random() * 0.2)
    return {"text": page["text"].upper()}


def split(page: Page):
    return {"words": page["text"].split()}


reader = StateGraph(Page).add_sequence([fetch, split]).add_edge(START, "fetch").compile()


def read_all(page: Page):
    pages = RunnableLambda(reader.invoke).batch(
        [{"text": text} for text in ("a b", "c", "d e", "f")]
    )
    return {"words": [word for page in pages for word in page["words"]]}


graph = StateGraph(Page).add_node(read_all).add_edge(START, "read_all")
