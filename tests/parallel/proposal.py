"""Twelve workers each write a section and ask for its approval. Pricing is lost if rejected."""

import re
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

TITLES = "Summary Scope Team Pricing Timeline Legal Security Support Risks Training Terms Contact"


def merge(old, new):
    return old + [section for section in new if section["text"]]


class Proposal(TypedDict):
    sections: Annotated[list[dict], merge]
    published: bool


class Sections(TypedDict):
    sections: list[dict]


class Work(Sections):
    title: str
    text: str


def draft(work):
    if work["title"] == "Pricing":
        return {"text": "It costs 900 a month."}
    return {"text": f"About {work['title']}. It takes 3 weeks."}


def review(work):
    text = work["text"]
    answer = interrupt({"section": work["title"], "text": text, "options": ["approve", "reject"]})
    if answer == "approve":
        return {"text": text}
    return {"text": re.sub(r"[^.]*\d[^.]*\.", "", text)}  # Drops each sentence with a figure.


def submit(work):
    return {"sections": [{"title": work["title"], "text": work["text"]}]}


worker = StateGraph(Work, output_schema=Sections).add_sequence([draft, review, submit])
graph = StateGraph(Proposal).add_node("write", worker.add_edge(START, "draft").compile())
graph.add_conditional_edges(START, lambda _: [Send("write", {"title": t}) for t in TITLES.split()])
graph.add_node("publish", lambda _: {"published": True}).add_edge("write", "publish")
